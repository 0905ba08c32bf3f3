package push

import (
	"context"
	"errors"
	"time"

	"github.com/dibsq/dibsq/functions/internal/queue"
	"github.com/dibsq/dibsq/internal/apiv1"
)

// Open requests hold their bodies in memory. All lanes draw on sharedBytes. Once
// that is used up each may still have ownBytes open, so that receivers that
// hang on large messages cannot stop another queue.
const (
	sharedBytes = 32 << 20
	ownBytes    = 256 << 10
)

var errNotRenewed = errors.New("its lease could not be renewed in time")

// lane is one queue's share of a runner. It exists only while the queue is being
// checked or has requests open, and lanes never wait for each other.
type lane struct {
	ref queue.Ref
	// The runner's mutex guards the rest.
	open, openBytes int
	// filling is set while a goroutine runs fill, and again asks that goroutine for one more round.
	filling, again bool
	hasSent        bool
}

// check starts as many requests for a queue as are due and allowed. It does not block.
func (r *runner) check(ref queue.Ref) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.checkLocked(ref)
}

func (r *runner) checkUnlessDormant(ref queue.Ref) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.dormant[ref] {
		r.checkLocked(ref)
	}
}

func (r *runner) checkLocked(ref queue.Ref) {
	if r.stopped {
		return
	}
	l := r.lanes[ref]
	if l == nil {
		l = &lane{ref: ref}
		r.lanes[ref] = l
	}
	delete(r.dormant, ref)
	if l.again = true; !l.filling {
		l.filling = true
		r.goroutines.Go(func() { r.fill(l) })
	}
}

// fill leases and sends until the lane is full or nothing is due.
func (r *runner) fill(l *lane) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for l.again && r.running.Err() == nil {
		l.again = false
		open, bytes := l.open, max(sharedBytes-r.openBytes, ownBytes-l.openBytes)
		r.mu.Unlock()
		requests, active := r.leaseMore(l.ref, open, bytes)
		r.mu.Lock()

		if !active && !l.again {
			r.dormant[l.ref] = true
		}
		for _, request := range requests {
			size := len(request.Body)
			r.count(l, 1, size)
			l.again, l.hasSent = true, true
			r.goroutines.Go(func() {
				r.deliver(request)
				r.release(l, size)
			})
		}
	}
	if l.filling = false; l.open == 0 {
		delete(r.lanes, l.ref)
		if r.untilIdle && l.hasSent {
			r.nextLook.setWithin(0)
		}
	}
}

// leaseMore reads the queue's push afresh, so that a pause or a back-off from any server holds at once.
func (r *runner) leaseMore(ref queue.Ref, open, bytes int) (requests []Request, active bool) {
	// Stopping does not cancel a receive, which might then count against a message that nobody got.
	ctx, cancel := context.WithTimeout(r.requests, storeTimeout)
	defer cancel()
	t, due := r.reload(ctx, ref)
	if r.hasCome(due) {
		if !r.hasTimeFor(t) {
			return nil, true
		}
		requests, due = r.step(ctx, t, allowance{int(t.Concurrency) - open, bytes})
	}
	r.lookAt(due)
	return requests, r.stateOf(t) == apiv1.PushActive
}

// count adds to what is open. The caller holds the mutex.
func (r *runner) count(l *lane, requests, bytes int) {
	l.open += requests
	l.openBytes += bytes
	r.openBytes += bytes
}

func (r *runner) release(l *lane, size int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.count(l, -1, -size)
	r.lastActive = time.Now()
	r.checkLocked(l.ref)
}

// deliver sends one request, keeps its lease while it is open, and stores its outcome.
func (r *runner) deliver(request Request) {
	ticket := request.Ticket
	open, abort := context.WithCancelCause(r.requests)
	replied := make(chan Reply, 1)
	go func() {
		replied <- r.client.post(open, request)
		abort(nil)
	}()
	r.keepLease(open, abort, ticket)
	reply := <-replied

	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.requests), storeTimeout)
	defer cancel()
	v := judge(ticket, reply)
	if v.outcome != delivered && reply.Error != "" && errors.Is(context.Cause(open), errStopping) {
		// This is no failure of the message or of the receiver.
		v = verdict{outcome: deferred}
	}
	if err := r.settle(ctx, ticket, v); err != nil {
		r.Logger.Error("push could not store its outcome, so the message returns when its lease lapses",
			"account", ticket.Queue.Account, "queue", ticket.Queue.Name, "error", err)
	}
}

// keepLease renews a ticket until its request ends. It aborts the request before the lease can pass to someone else.
func (r *runner) keepLease(open context.Context, abort context.CancelCauseFunc, ticket *Ticket) {
	renewIn, abortIn := r.Timing(ticket)
	renew, fence := time.NewTimer(renewIn), time.AfterFunc(abortIn, func() { abort(errNotRenewed) })
	defer renew.Stop()
	defer fence.Stop()
	for {
		select {
		case <-open.Done():
			return
		case <-renew.C:
		}
		// A try is given up early enough for another to fit in the lease.
		ctx, cancel := context.WithTimeout(open, ticket.lease()/3)
		err := r.Renew(ctx, ticket)
		cancel()
		if err != nil {
			abort(err)
			return
		}
		renewIn, abortIn = r.Timing(ticket)
		renew.Reset(renewIn)
		fence.Reset(abortIn)
	}
}
