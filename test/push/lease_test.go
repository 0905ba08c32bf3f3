package push

import (
	"context"
	"errors"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/functions"
	"github.com/dibsq/dibsq/sql/sqlite"
	"github.com/dibsq/dibsq/sql/store"
	"github.com/dibsq/dibsq/test/internal/harness"
)

// faultyStore can lose the replies to writes that it has made, or refuse all writes.
type faultyStore struct {
	store.Store
	repliesToLose atomic.Int64
	down          atomic.Bool
}

func (s *faultyStore) Write(ctx context.Context, fn func(context.Context, store.DBTX) error) error {
	if s.down.Load() {
		return errors.New("the store is down")
	}
	err := s.Store.Write(ctx, fn)
	if s.repliesToLose.Add(-1) >= 0 {
		return errors.New("the store's reply was lost")
	}
	return err
}

// openPush returns a push that is open, from a handler in this process on the real clock.
func openPush(t *testing.T) (*faultyStore, harness.PushQueue, *harness.Receiver, *harness.Pushed) {
	file, err := sqlite.Open(t.Context(), newDatabase(t))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, file.Close()) })
	db := &faultyStore{Store: file}
	handler, err := functions.New(harness.Config(t), db)
	require.NoError(t, err)
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	harness.Run(t, handler)

	q, receiver := harness.At(t, server.URL).NewPushQueue(t, withShortLease), harness.NewReceiver(t)
	q.PushTo(t, receiver.URL, `"timeout_seconds": 600`, `"concurrency": 1`)
	q.Send(t, "job", "")
	return db, q, receiver, receiver.Next(t)
}

func TestAPushIsAbortedWhenItsLeaseCannotBeRenewed(t *testing.T) {
	db, _, receiver, p := openPush(t)
	db.down.Store(true)
	p.AwaitEnd(t)
	db.down.Store(false)
	again := receiver.Next(t)
	require.Equal(t, "2", again.Header.Get("dibsq-receive-count"))
	again.Answer(200, "")
}

func TestAPushIsAbortedWhenItsLeaseIsTaken(t *testing.T) {
	_, q, receiver, p := openPush(t)
	harness.API[any](t, q.Target, "POST", "/"+q.Name+"/messages/"+p.Header.Get("webhook-id")+"/release?force=true", "")
	p.AwaitEnd(t)
	receiver.Next(t).Answer(200, "")
	q.AwaitCount(t, 0)
}

func TestAPushSurvivesLostRepliesOfTheStore(t *testing.T) {
	db, q, receiver, p := openPush(t)
	first := q.Messages(t)[0].VisibleAt
	// This is more failures than the core's own retries cover, so the dispatcher has to retry too.
	db.repliesToLose.Store(4)
	harness.Poll(t, db.repliesToLose.Load, func(left int64) bool { return left < 0 })
	require.True(t, q.Messages(t)[0].VisibleAt.After(first.Add(time.Second)))

	db.repliesToLose.Store(1)
	p.Answer(200, "")
	q.AwaitCount(t, 0)
	require.Zero(t, receiver.Unread())
}
