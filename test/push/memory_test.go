package push

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/internal/apiv1"
	"github.com/dibsq/dibsq/test/internal/harness"
)

func TestLargeMessagesToAHangingReceiverAreBoundedAndStopNoOtherQueue(t *testing.T) {
	const sent, fitting = 36, 32
	db, receiver := newDatabase(t), harness.NewReceiver(t)
	server := harness.Serve(t, db)
	large, other := server.NewPushQueue(t, `{"max_message_bytes": 1048576}`), server.NewPushQueue(t, "")
	for range sent {
		large.Send(t, strings.Repeat("x", 1<<20), "")
	}
	large.PushTo(t, receiver.URL, `"concurrency": 256`, `"timeout_seconds": 600`)
	var hanging []*harness.Pushed
	for range fitting {
		hanging = append(hanging, receiver.Next(t))
	}

	other.PushTo(t, receiver.URL)
	other.Send(t, "small", "")
	p := receiver.Next(t)
	require.Equal(t, other.Name, p.Header.Get("dibsq-queue"))
	p.Answer(200, "")
	other.AwaitCount(t, 0)
	require.EqualValues(t, fitting, harness.API[apiv1.Queue](t, server.Target, "GET", "/"+large.Name, "").Counts.Leased)

	for _, p := range hanging {
		p.Answer(200, "")
	}
	for range sent - fitting {
		receiver.Next(t).Answer(200, "")
	}
	large.AwaitCount(t, 0)
}
