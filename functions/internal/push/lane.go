package push

import (
	"context"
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

// lane is one queue's share of a runner. It exists only while the queue is being
// checked or has pushes in flight, and lanes never wait for each other.
type lane struct {
	ref queue.Ref

	// The runner's mutex guards the fields below.

	// concurrency is the setting as last read, or 0 if it must be read again.
	concurrency     int
	open, openBytes int
	// unsettled counts the pushes whose outcome is not stored yet, open or not.
	unsettled int
	// filling is set while a goroutine runs fill. Setting again makes that goroutine run one more round.
	filling, again bool
	hasSent        bool
}

func (l *lane) isFull() bool { return l.concurrency > 0 && l.open >= l.concurrency }

// check starts as many requests for a queue as are due and allowed. It drops
// the queue's cached concurrency and dormant mark first. It does not block.
func (r *runner) check(ref queue.Ref) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.dormant, ref)
	l := r.laneOf(ref)
	l.concurrency = 0
	r.startFilling(l)
}

// checkUnlessDormant is check for a queue that has gained a message.
func (r *runner) checkUnlessDormant(ref queue.Ref) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.dormant[ref] {
		r.startFilling(r.laneOf(ref))
	}
}

// laneOf and startFilling need the mutex held.
func (r *runner) laneOf(ref queue.Ref) *lane {
	l := r.lanes[ref]
	if l == nil {
		l = &lane{ref: ref}
		r.lanes[ref] = l
	}
	return l
}

func (r *runner) startFilling(l *lane) {
	if l.again = true; !l.filling && !l.isFull() && !r.stopped {
		l.filling = true
		r.goroutines.Go(func() { r.fill(l) })
	}
}

// fill leases and sends until the lane is full or nothing is due.
func (r *runner) fill(l *lane) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for l.again && !l.isFull() && r.running.Err() == nil {
		l.again = false
		open, bytes := l.open, max(sharedBytes-r.openBytes, ownBytes-l.openBytes)
		r.mu.Unlock()
		t, requests := r.leaseMore(l.ref, open, bytes)
		active := r.stateOf(t) == apiv1.PushActive
		r.mu.Lock()

		l.concurrency = int(t.Concurrency)
		if !active && !l.again {
			r.dormant[l.ref] = true
		}
		for _, request := range requests {
			r.count(l, 1, len(request.Body))
			l.unsettled++
			l.again, l.hasSent = true, true
			r.goroutines.Go(func() { r.push(l, request) })
		}
	}
	if l.filling = false; l.unsettled == 0 {
		delete(r.lanes, l.ref)
		if r.untilIdle && l.hasSent {
			r.nextLook.setWithin(0)
		}
	}
}

// leaseMore reads the queue's push afresh, so that a pause or a back-off from any server holds at once.
func (r *runner) leaseMore(ref queue.Ref, open, bytes int) (t target, requests []Request) {
	// A graceful stop does not cancel the receive, or a message that nobody got might be charged a receive.
	ctx, cancel := context.WithTimeout(r.requests, storeTimeout)
	defer cancel()
	t, due := r.reload(ctx, ref)
	if r.hasCome(due) {
		if !r.hasTimeFor(t) {
			return t, nil
		}
		requests, due = r.step(ctx, t, allowance{int(t.Concurrency) - open, bytes})
	}
	r.lookAt(due)
	return t, requests
}

// count adds to the requests and bytes in flight. The caller must hold the mutex.
func (r *runner) count(l *lane, requests, bytes int) {
	l.open += requests
	l.openBytes += bytes
	r.openBytes += bytes
}

// push sends a request, stores its outcome, and gives its place in the lane to the next.
func (r *runner) push(l *lane, request Request) {
	ticket, size := request.Ticket, len(request.Body)
	v := r.send(request)

	// After a success the next receive need not wait for the delete, and the two
	// can share a commit. After a failure it must wait, to see any back-off.
	leavesEarly := v.outcome == delivered
	if leavesEarly {
		r.mu.Lock()
		wasFull := l.isFull()
		if r.count(l, -1, -size); wasFull {
			r.startFilling(l)
		}
		r.mu.Unlock()
	}
	r.store(ticket, v)

	r.mu.Lock()
	defer r.mu.Unlock()
	if !leavesEarly {
		r.count(l, -1, -size)
	}
	l.unsettled--
	r.lastActive = time.Now()
	r.startFilling(l)
}
