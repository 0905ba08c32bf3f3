package edge

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/hosts"
)

func aHangUpEndsALongPoll(t *testing.T, bundle hosts.Bundle) {
	w := start(t, bundle)
	q := w.MNS().NewQueue(t, "")
	opened := time.Now()
	poll, _ := dial(t, w, q.Request("GET", q.Messages("?waitseconds=30"), ""), 0)
	w.await(t, "the poll waits", func(i hosts.Insides) bool { return i.Waiting == 1 })

	// workerd notices a reset connection, but not one that is closed in order.
	require.NoError(t, poll.SetLinger(0))
	require.NoError(t, poll.Close())
	w.await(t, "the poll has ended", func(i hosts.Insides) bool { return i.Waiting == 0 })
	require.Less(t, time.Since(opened), 30*time.Second, "the poll ran out instead")
	q.Send(t, "for the next consumer")
	require.Equal(t, []string{"for the next consumer"}, q.Peek(t))
}
