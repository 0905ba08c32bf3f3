package harness

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/dibsq/dibsq/sql/sqlite"
	"github.com/dibsq/dibsq/sql/store"
)

// headStart is the time that a long poll is given to reach a server in another process.
const headStart = 200 * time.Millisecond

// Poll starts a long poll on a queue that has nothing to deliver. If its reply
// holds a message that became visible afterwards, the poll must have waited.
//
// For a handler from New, Poll returns once the handler has looked at the queue. Any other
// target gets a head start, and a poll that is slower than that finds its message at once.
func (g *Target) Poll(request *http.Request) <-chan Reply {
	looked := make(chan struct{}, 1)
	if g.watched != nil {
		g.watched.listener.Store(&looked)
	} else {
		time.AfterFunc(headStart, func() { signal(looked) })
	}
	replies := make(chan Reply, 1)
	go func() {
		reply, _ := Try(request) // a failure shows as status 0
		replies <- reply
		signal(looked)
	}()
	<-looked
	return replies
}

func signal(listener chan<- struct{}) {
	select {
	case listener <- struct{}{}:
	default:
	}
}

// watchedStore signals its listener after each read and write.
type watchedStore struct {
	*sqlite.Store
	listener atomic.Pointer[chan struct{}]
}

func (s *watchedStore) Read(ctx context.Context, fn func(context.Context, store.DBTX) error) error {
	defer s.notify()
	return s.Store.Read(ctx, fn)
}

func (s *watchedStore) Write(ctx context.Context, fn func(context.Context, store.DBTX) error) error {
	defer s.notify()
	return s.Store.Write(ctx, fn)
}

func (s *watchedStore) notify() {
	if listener := s.listener.Load(); listener != nil {
		signal(*listener)
	}
}
