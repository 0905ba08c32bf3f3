package push

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/dibsq/dibsq/functions/internal/queue"
)

// deleteAttempts bounds how often a delete is sent to a failing store. Giving
// up means that a message that was handled is delivered again.
const deleteAttempts = 3

// Finish stores the outcome of a request.
func (d *Dispatcher) Finish(ctx context.Context, t *Ticket, reply Reply) error {
	return d.settle(ctx, t, judge(t, reply))
}

func (d *Dispatcher) settle(ctx context.Context, t *Ticket, v verdict) error {
	// The back-off is stored first. Otherwise the messages that are handed back would be pushed again at once.
	failure := d.noteHealth(ctx, t, v)

	var done []string
	for _, h := range t.Holds {
		if v.outcomeOf(h.ID) == delivered {
			done = append(done, h.Receipt)
			continue
		}
		if err := d.giveUp(ctx, t, h, v); err == nil || isRefusal(err) || isGone(err) {
			d.count(t, v.outcome, err)
		} else {
			failure = cmp.Or(failure, err)
		}
	}
	if len(done) > 0 {
		failure = cmp.Or(failure, d.delete(ctx, t, done))
	}
	return failure
}

// noteHealth records what a verdict says about the receiver.
// It writes nothing while the receiver stays healthy.
func (d *Dispatcher) noteHealth(ctx context.Context, t *Ticket, v verdict) error {
	var change status
	now := d.Queues.Now()
	if v.reason != "" {
		change.LastError, change.LastErrorAt = v.lastError(), new(now.UnixMilli())
	}
	switch {
	case v.outcome == deferred && v.reason != "":
		// The wait is at least a second, so that a receiver that is down is not called in a tight loop.
		wait := time.Duration(cmp.Or(v.retryAfter, t.Backoff.secondsAfter(t.Outages+1), 1)) * time.Second
		change.Outages, change.RetryAt = new(t.Outages+1), new(now.Add(wait).UnixMilli())
		d.Logger.Warn("push is backing off", "account", t.Queue.Account, "queue", t.Queue.Name, "error", v.reason, "retry_in", wait)
	case v.outcome != deferred && t.Outages > 0:
		change.Outages = new(int64)
		d.Logger.Info("push has resumed", "account", t.Queue.Account, "queue", t.Queue.Name)
	}
	if change == (status{}) {
		return nil
	}
	return d.note(ctx, t.Queue, change)
}

// giveUp ends the lease on a message that was not delivered.
func (d *Dispatcher) giveUp(ctx context.Context, t *Ticket, h hold, v verdict) error {
	receipt, err := queue.ParseReceipt(h.Receipt)
	if err != nil {
		return err
	}
	if v.outcome == deferred {
		_, err := d.Queues.Extend(ctx, t.Queue, queue.Extension{Receipt: receipt, Unused: true})
		return err
	}
	logger := d.Logger.With("account", t.Queue.Account, "queue", t.Queue.Name, "id", h.ID, "receive_count", h.ReceiveCount)
	if v.outcome == rejected {
		logger.Warn("push rejected", "error", v.reason)
		_, err := d.Queues.Reject(ctx, t.Queue, receipt, v.lastError(), nil)
		return err
	}
	logger.Warn("push failed", "error", v.reason)
	_, err = d.Queues.Extend(ctx, t.Queue, queue.Extension{
		Receipt: receipt, Seconds: t.Backoff.secondsAfter(h.ReceiveCount), Error: new(v.lastError()),
	})
	return err
}

func (d *Dispatcher) delete(ctx context.Context, t *Ticket, receipts []string) (err error) {
	for range deleteAttempts {
		var refusals []error
		if refusals, err = d.Queues.Delete(ctx, t.Queue, receipts...); err == nil {
			for _, refusal := range refusals {
				d.count(t, delivered, refusal)
			}
			return nil
		}
		if errors.Is(err, queue.ErrNoQueue) {
			return nil
		}
	}
	return err
}

// count reports one message's outcome. refusal is the core's error from storing that outcome.
// A message that is gone does not count as lost, because an earlier try may have worked.
func (d *Dispatcher) count(t *Ticket, o outcome, refusal error) {
	if refusal != nil && !isGone(refusal) {
		o = lost
		d.Logger.Warn("push lost its lease", "account", t.Queue.Account, "queue", t.Queue.Name, "error", refusal)
	}
	if d.Observe != nil {
		d.Observe(t.Queue.Account, t.Queue.Name, string(o), 1)
	}
}
