package push

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/dibsq/dibsq/functions/internal/queue"
	"github.com/dibsq/dibsq/internal/apiv1"
	"github.com/dibsq/dibsq/sql/store"
)

const (
	// lookInterval is how often a runner polls the store for queues that have something to
	// push. That finds other servers' sends. Sends to this server wake the runner at once.
	lookInterval = time.Second
	// linger is how long RunUntilIdle waits, with no request open, for a message that is about to fall due.
	linger = 10 * time.Second
	// stopGrace is how long open requests get to finish when a runner stops. It
	// leaves time to hand back the rest within the 10 seconds of `docker stop`.
	stopGrace = 8 * time.Second
	// deadlineMargin is kept back from a deadline, to store the outcome of the last request.
	deadlineMargin = 10 * time.Second
	storeTimeout   = 10 * time.Second
)

var (
	errRunning  = errors.New("the handler is already running")
	errStopping = errors.New("the server is stopping")
)

// runner drives a Dispatcher with goroutines, for hosts that can block.
type runner struct {
	*Dispatcher
	// post is a function so that only Run refers to net/http's transport. The
	// linker then leaves it, and all of TLS, out of the WASI modules.
	post func(context.Context, Request) Reply
	// running is cancelled when no more requests should
	// start. requests is cancelled to abort those in flight.
	running, requests context.Context
	// untilIdle is set for RunUntilIdle.
	untilIdle bool
	nextLook  *alarm
	// notAllowed holds the queues that have already been logged as outside the allow-list.
	notAllowed map[queue.Ref]bool
	goroutines sync.WaitGroup

	mu    sync.Mutex
	lanes map[queue.Ref]*lane
	// dormant holds queues that had no active push when last checked, so that
	// their sends cost no read. Each look empties it.
	dormant    map[queue.Ref]bool
	openBytes  int
	lastActive time.Time
	stopped    bool
}

// Run delivers pushes until ctx ends.
func (d *Dispatcher) Run(ctx context.Context) error { return d.run(ctx, false) }

// RunUntilIdle delivers pushes until none is open or about to fall due.
func (d *Dispatcher) RunUntilIdle(ctx context.Context) error { return d.run(ctx, true) }

func (d *Dispatcher) run(ctx context.Context, untilIdle bool) error {
	requests, abort := context.WithCancelCause(context.WithoutCancel(ctx))
	defer abort(nil)
	client := newClient()
	defer client.CloseIdleConnections()
	r := &runner{
		Dispatcher: d, post: client.post, running: ctx, requests: requests, untilIdle: untilIdle, nextLook: newAlarm(),
		lanes: map[queue.Ref]*lane{}, dormant: map[queue.Ref]bool{}, lastActive: time.Now(),
	}
	if !d.runner.CompareAndSwap(nil, r) {
		return errRunning
	}
	defer d.runner.Store(nil)

	err := r.watch()
	r.mu.Lock()
	r.stopped = true
	r.mu.Unlock()
	defer time.AfterFunc(stopGrace, func() { abort(errStopping) }).Stop()
	r.goroutines.Wait()
	return err
}

// watch looks for due queues until it is time to stop.
func (r *runner) watch() error {
	for {
		started := time.Now()
		due, next, err := r.look()
		if r.running.Err() != nil {
			return nil
		}
		if r.untilIdle && r.hasNothingToWaitFor(next) {
			return err
		}
		if err != nil && !errors.Is(err, store.ErrUpgrading) {
			r.Logger.Error("push could not list its queues", "error", err)
		}
		for _, ref := range due {
			r.check(ref)
		}
		r.nextLook.setWithin(lookInterval)
		// When retries fall due every millisecond, this pause batches them.
		time.Sleep(min(4*time.Since(started), lookInterval/10))
		if !r.nextLook.wait(r.running) {
			return nil
		}
	}
}

// look returns the queues that are due now, and the earliest time at which any is due.
func (r *runner) look() (due []queue.Ref, next time.Time, err error) {
	r.mu.Lock()
	clear(r.dormant)
	r.mu.Unlock()

	ctx, cancel := context.WithTimeout(r.running, storeTimeout)
	defer cancel()
	targets, err := r.list(ctx, r.Queues.DuePushes)
	if err != nil {
		return nil, time.Time{}, err
	}
	notAllowed := map[queue.Ref]bool{}
	for _, t := range targets {
		switch at := r.dueAt(t); {
		case r.stateOf(t) == apiv1.PushNotAllowed:
			if notAllowed[t.ref] = true; !r.notAllowed[t.ref] {
				r.Logger.Warn("push is not allowed", "account", t.ref.Account, "queue", t.ref.Name, "error", r.Allow.check(t.URL))
			}
		case !r.hasTimeFor(t):
		case r.hasCome(at):
			due, next = append(due, t.ref), earliest(next, at)
		default:
			next = earliest(next, at)
			r.lookAt(at)
		}
	}
	r.notAllowed = notAllowed
	return due, next, nil
}

// lookAt schedules a call of look for a time on the handler's clock. The zero time is a no-op.
func (r *runner) lookAt(at time.Time) {
	if !at.IsZero() {
		r.nextLook.setWithin(min(at.Sub(r.Queues.Now()), lookInterval))
	}
}

// hasTimeFor reports whether a request of that queue could use its whole time limit before RunUntilIdle's deadline.
func (r *runner) hasTimeFor(t target) bool {
	deadline, ok := r.running.Deadline()
	return !r.untilIdle || !ok || time.Until(deadline) >= t.timeout()+deadlineMargin
}

// hasNothingToWaitFor reports whether RunUntilIdle can return. The wait counts
// from this runner's last request, so it does not stay for another runner's work.
func (r *runner) hasNothingToWaitFor(next time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch idle := time.Since(r.lastActive); {
	case len(r.lanes) > 0:
		return false
	case r.hasCome(next):
		// Receives keep failing or coming back empty. The next invocation can try again.
		return idle > 2*linger
	default:
		return next.IsZero() || idle+next.Sub(r.Queues.Now()) > linger
	}
}
