package push

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/dibsq/dibsq/functions/internal/queue"
)

const (
	// One call of Start stops leasing once it has this many requests, or bytes of them.
	maxStartRequests = 64
	maxStartBytes    = 8 << 20
	// retryDelay is the wait after a receive that failed, or that found nothing although a message seemed due.
	retryDelay = time.Second
)

// contender is a queue that may start more requests.
type contender struct {
	target
	open int
	due  time.Time
}

// Start leases what is due, and returns up to limit requests to send. open counts
// the requests that the host already has open, by queue. next is when to call
// again, or zero if only a new message or a finished request brings more work.
func (d *Dispatcher) Start(ctx context.Context, open map[string]int, limit int) (requests []Request, next time.Time, err error) {
	targets, err := d.list(ctx, d.Queues.DuePushes)
	if err != nil {
		return nil, time.Time{}, err
	}
	var contenders []contender
	enter := func(c contender) {
		if d.hasCome(c.due) {
			contenders = append(contenders, c)
		} else {
			next = earliest(next, c.due)
		}
	}
	for _, t := range targets {
		if count := open[t.ref.String()]; count < int(t.Concurrency) {
			enter(contender{t, count, d.dueAt(t)})
		}
	}

	limit = min(limit, maxStartRequests)
	for size := 0; len(contenders) > 0 && len(requests) < limit && size < maxStartBytes; {
		// The queue with the fewest open requests goes first, so that a slow receiver cannot take every turn.
		slices.SortFunc(contenders, func(a, b contender) int { return cmp.Or(cmp.Compare(a.open, b.open), a.due.Compare(b.due)) })
		c, share := contenders[0], max(1, (limit-len(requests))/len(contenders))
		contenders = contenders[1:]

		leased, due := d.step(ctx, c.target, allowance{min(share, int(c.Concurrency)-c.open), maxStartBytes - size})
		if len(leased) == 0 {
			next = earliest(next, due)
			continue
		}
		requests, c.open = append(requests, leased...), c.open+len(leased)
		for _, r := range leased {
			size += len(r.Body)
		}
		if c.open < int(c.Concurrency) {
			c.target, c.due = d.reload(ctx, c.ref)
			enter(c)
		}
	}
	for _, c := range contenders {
		next = earliest(next, c.due)
	}
	return requests, next, nil
}

// Next returns when a push is next due, or zero, and whether any queue has a push.
func (d *Dispatcher) Next(ctx context.Context) (next time.Time, used bool, err error) {
	targets, err := d.list(ctx, d.Queues.Pushes)
	for _, t := range targets {
		next = earliest(next, d.dueAt(t))
	}
	return next, len(targets) > 0, err
}

// step leases requests from a queue that is due. If the queue yields none, it returns when to try again.
func (d *Dispatcher) step(ctx context.Context, t target, room allowance) (requests []Request, next time.Time) {
	if room.requests <= 0 || room.bytes <= 0 {
		return nil, time.Time{}
	}
	requests, err := d.lease(ctx, t, room)
	if err != nil || len(requests) > 0 {
		return requests, d.retryAt(t.ref, err)
	}
	// Another consumer was faster, or the messages were expired or used up.
	if _, next = d.reload(ctx, t.ref); d.hasCome(next) {
		next = d.Queues.Now().Add(retryDelay)
	}
	return nil, next
}

// reload reads a queue's push, and returns when it is next due. If the push is gone or cannot be read, it is not due now.
func (d *Dispatcher) reload(ctx context.Context, ref queue.Ref) (target, time.Time) {
	t, err := d.load(ctx, ref)
	if err != nil {
		return target{}, d.retryAt(ref, err)
	}
	return t, d.dueAt(t)
}

// retryAt logs a failure of the store, and returns when to try again. For anything else it returns zero.
func (d *Dispatcher) retryAt(ref queue.Ref, err error) time.Time {
	if err == nil || isGone(err) {
		return time.Time{}
	}
	d.Logger.Error("push could not receive", "account", ref.Account, "queue", ref.Name, "error", err)
	return d.Queues.Now().Add(retryDelay)
}

// hasCome reports whether a time has been reached. The zero time stands for never.
func (d *Dispatcher) hasCome(at time.Time) bool { return !at.IsZero() && !at.After(d.Queues.Now()) }

// earliest returns the earlier of two times, where the zero time stands for never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
