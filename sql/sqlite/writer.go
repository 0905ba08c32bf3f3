package sqlite

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dibsq/dibsq/sql/store"
)

const (
	// maxWaiting bounds the memory that a flood of writers can hold.
	maxWaiting = 4096
	// maxBatchTime closes a batch that keeps growing, so that its first caller gets a reply.
	maxBatchTime = 10 * time.Millisecond
)

var errClosed = errors.New("the database is closed")

// write is one call to Store.Write.
type write struct {
	ctx context.Context
	fn  func(context.Context, store.DBTX) error
	// taken is set by the first of the writer, which then answers on done, and
	// a caller that gives up.
	taken atomic.Bool
	err   error
	done  chan struct{}
}

// writer runs the writes that are waiting in one transaction. It has no timer:
// writes gather while the commit before them is synced.
type writer struct {
	conn    *connection
	waiting chan *write
	stopped chan struct{}
	// turn is held for a batch, or for a checkpoint between two.
	turn    sync.Mutex
	observe atomic.Pointer[func(int, time.Duration)]

	closing sync.RWMutex // keeps close from racing a send on waiting
	closed  bool
}

func openWriter(ctx context.Context, uri string) (*writer, error) {
	conn, err := connect(ctx, uri)
	if err != nil {
		return nil, err
	}
	w := &writer{conn: conn, waiting: make(chan *write, maxWaiting), stopped: make(chan struct{})}
	go func() {
		defer close(w.stopped)
		for first := range w.waiting {
			w.commitBatch(first)
		}
	}()
	return w, nil
}

func (w *writer) submit(ctx context.Context, fn func(context.Context, store.DBTX) error) error {
	call := &write{ctx: ctx, fn: fn, done: make(chan struct{})}
	if err := w.enqueue(call); err != nil {
		return err
	}
	select {
	case <-call.done:
	case <-ctx.Done():
		if call.taken.CompareAndSwap(false, true) {
			return ctx.Err()
		}
		<-call.done
	}
	return call.err
}

func (w *writer) enqueue(call *write) error {
	w.closing.RLock()
	defer w.closing.RUnlock()
	if w.closed {
		return errClosed
	}
	select {
	case w.waiting <- call:
		return nil
	default:
		return fmt.Errorf("%w: %d writes are waiting", store.ErrBusy, maxWaiting)
	}
}

// next returns a write that is already waiting, or nil.
func (w *writer) next() *write {
	if len(w.waiting) == 0 {
		// Requests that are being parsed get a turn, and so share this sync.
		runtime.Gosched()
	}
	select {
	case call := <-w.waiting:
		return call
	default:
		return nil
	}
}

// checkpoint folds the WAL into the file and empties it, as far as readers allow.
func (w *writer) checkpoint() {
	w.turn.Lock()
	defer w.turn.Unlock()
	_ = w.conn.exec("PRAGMA wal_checkpoint(TRUNCATE)") // if it fails, the WAL still holds everything
}

func (w *writer) migrateStep(ctx context.Context) (left int64, err error) {
	w.turn.Lock()
	defer w.turn.Unlock()
	return w.conn.migrateStep(ctx)
}

func (w *writer) commitBatch(first *write) {
	w.turn.Lock()
	defer w.turn.Unlock()
	if err := w.conn.begin(context.Background()); err != nil {
		w.refuseWaiting(first, err)
		return
	}
	var batch []*write
	started := time.Now()
	for call := first; call != nil; call = w.next() {
		if call.ctx.Err() == nil && call.taken.CompareAndSwap(false, true) {
			batch = append(batch, call)
			call.err = w.run(call)
		}
		if w.conn.rolledBack || time.Since(started) > maxBatchTime {
			break
		}
	}
	// A refusal waits for the commit too: it may rest on a write of this batch.
	err := w.conn.commit()
	if errors.Is(err, errRolledBack) {
		// As text, so that no other caller takes the last one's error for its own.
		err = fmt.Errorf("%w: %s", err, fmt.Sprint(batch[len(batch)-1].err))
	}
	if observe := w.observe.Load(); observe != nil && err == nil {
		(*observe)(len(batch), time.Since(started))
	}
	for _, call := range batch {
		if err != nil {
			call.err = err
		}
		close(call.done)
	}
}

// run keeps a panic in one callback from ending the writer and the process.
func (w *writer) run(call *write) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic in a write: %v\n%s", p, debug.Stack())
		}
	}()
	return call.fn(context.Background(), w.conn.statements)
}

// refuseWaiting answers everyone who waited for a transaction that did not begin.
func (w *writer) refuseWaiting(first *write, err error) {
	for call, left := first, len(w.waiting); call != nil; call, left = w.next(), left-1 {
		if call.taken.CompareAndSwap(false, true) {
			call.err = err
			close(call.done)
		}
		if left == 0 {
			return
		}
	}
}

func (w *writer) close() error {
	w.closing.Lock()
	defer w.closing.Unlock()
	if w.closed {
		return nil
	}
	w.closed = true
	close(w.waiting)
	<-w.stopped
	w.turn.Lock()
	defer w.turn.Unlock()
	return w.conn.close()
}
