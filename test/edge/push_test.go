package edge

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/harness"
	"github.com/dibsq/dibsq/test/internal/hosts"
)

// The suite's own tests of push run under workerd too. These add what is particular to Workers.

func pushesSurviveAKillAndThenCostNothing(t *testing.T, bundle hosts.Bundle) {
	data, receiver := t.TempDir(), harness.NewReceiver(t)
	w := startOn(t, bundle, data)
	q := w.NewPushQueue(t, `{"lease_seconds": 6}`)
	q.PushTo(t, receiver.URL)
	q.Send(t, "first", "order")
	q.Send(t, "second", "order")
	require.Equal(t, "first", receiver.Next(t).Body)
	w.host.Kill()

	// No client calls the new process, so only the stored alarm can resume the pushes.
	w = startOn(t, bundle, data)
	for _, want := range []string{"first", "second"} {
		push := receiver.Next(t)
		require.Equal(t, want, push.Body)
		push.Answer(204, "")
	}
	// With a long lease, no renewal adds to the rows that are counted below.
	q.Target = w.Target
	harness.API[any](t, q.Target, "PATCH", "/"+q.Name, `{"lease_seconds": 600}`)
	isIdle := func(i hosts.Insides) bool { return i.Messages == 0 && i.Alarm == 0 }
	before := w.await(t, "no alarm once all is delivered", isIdle)

	// The figures of a lone push are in docs/edge.md.
	q.Send(t, "alone", "")
	receiver.Next(t).Answer(204, "")
	after := w.await(t, "idle again", isIdle)
	require.EqualValues(t, 6, after.RowsWritten-before.RowsWritten)
	require.LessOrEqual(t, after.AlarmWrites-before.AlarmWrites, int64(3))
}

func pushesStayWithinThePlatformsLimits(t *testing.T, bundle hosts.Bundle) {
	w := start(t, bundle)
	hanging, working := harness.NewReceiver(t), harness.NewReceiver(t)
	stuck, busy := w.NewPushQueue(t, ""), w.NewPushQueue(t, "")
	for i := range 8 {
		stuck.Send(t, fmt.Sprint(i), "")
	}
	stuck.PushTo(t, hanging.URL, `"concurrency": 8`, `"timeout_seconds": 600`)
	for range 5 {
		hanging.Next(t)
	}

	const backlog = 100
	for i := range backlog {
		busy.Send(t, fmt.Sprint(i), "")
	}
	before := w.insides(t)
	busy.PushTo(t, working.URL)
	for range backlog {
		push := working.Next(t)
		require.Zero(t, working.Unread(), "only one of the six connections is free")
		push.Answer(204, "")
	}
	require.Zero(t, hanging.Unread(), "one queue never takes the sixth")
	busy.AwaitCount(t, 0)
	after := w.insides(t)
	require.Less(t, after.RowsWritten-before.RowsWritten, int64(4*backlog), "a push writes what a receive and a delete do")
	require.GreaterOrEqual(t, after.Alarms-before.Alarms, int64(2), "a run of the alarm makes at most 50 requests")
	require.Less(t, after.Alarms-before.Alarms, int64(backlog/4), "a backlog does not cost an alarm for each message")
}
