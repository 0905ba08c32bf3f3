package edge

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/internal/apiv1"
	"github.com/dibsq/dibsq/test/internal/harness"
	"github.com/dibsq/dibsq/test/internal/hosts"
)

func aHangUpEndsALongPoll(t *testing.T, bundle hosts.Bundle) {
	w := start(t, bundle)
	q := w.MNS().NewQueue(t, "")
	opened := time.Now()
	poll, _ := dial(t, w, q.Request("GET", q.Messages("?waitseconds=30"), ""), 0)
	w.await(t, "the poll waits", func(i hosts.Insides) bool { return i.Waiting == 1 })

	// workerd notices a reset connection, but not one that is closed normally.
	require.NoError(t, poll.SetLinger(0))
	require.NoError(t, poll.Close())
	w.await(t, "the poll has ended", func(i hosts.Insides) bool { return i.Waiting == 0 })
	require.Less(t, time.Since(opened), 30*time.Second, "the poll ran out instead")
	q.Send(t, "for the next consumer")
	require.Equal(t, []string{"for the next consumer"}, q.Peek(t))
}

// workerd misses a normal close, so `dibsq work` must wait for its poll to end before it exits.
func aStoppedWorkerLeavesNoPollBehind(t *testing.T, bundle hosts.Bundle) {
	w := start(t, bundle)
	harness.API[any](t, w.Target, "PUT", "/jobs", `{"max_receives": 1}`)
	env := []string{"DIBSQ_URL=" + w.URL, "DIBSQ_ACCOUNT=" + w.Account().Name, "DIBSQ_KEY=" + w.Account().Keys[0]}
	consumer := harness.Start(t, harness.Command(env, harness.Binary(t), "work", "jobs", "--", "true"))
	w.await(t, "the worker polls", func(i hosts.Insides) bool { return i.Waiting == 1 })

	require.NoError(t, consumer.Cmd.Process.Signal(syscall.SIGTERM))
	consumer.Await(t, "signal again")
	harness.API[any](t, w.Target, "POST", "/jobs/messages", `{"body": "never run"}`)
	require.Zero(t, consumer.Wait())

	messages := harness.API[apiv1.Messages](t, w.Target, "GET", "/jobs/messages", "").Messages
	require.Len(t, messages, 1)
	require.EqualValues(t, "ready", messages[0].State)
	require.Zero(t, messages[0].ReceiveCount)
}
