package jobs

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/dibsq/dibsq/internal/apiclient"
	"github.com/dibsq/dibsq/internal/apiv1"
)

// lease is the hold on one message.
type lease struct {
	*Worker
	receipt string
	// ends is on our monotonic clock, counted from when the request was first
	// sent. The server started counting later, so the lease is sure to last until then.
	ends time.Time
	// pending is a swap whose outcome is not known. Until it is, neither is the receipt.
	pending *swap
}

type swap struct {
	key     string
	hideFor time.Duration
	sent    time.Time
}

// renewIn leaves two thirds of the lease to ride out a failure in.
func (l *lease) renewIn() time.Duration { return time.Until(l.ends) - l.Lease*2/3 }

// hide keeps trying to hide the message for a time, until ctx ends or the lease is lost.
func (l *lease) hide(ctx context.Context, d time.Duration) error {
	if err := l.resolve(ctx); err != nil {
		return err
	}
	l.pending = &swap{key: rand.Text(), hideFor: d, sent: time.Now()}
	return l.resolve(ctx)
}

// resolve repeats the pending swap under its one key, which yields the same
// receipt whether or not an earlier try got through.
func (l *lease) resolve(ctx context.Context) error {
	if l.pending == nil {
		return nil
	}
	ask := apiv1.Extend{Receipt: l.receipt, LeaseSeconds: new(seconds(l.pending.hideFor))}
	return l.persist(ctx, func(ctx context.Context) error {
		granted, err := l.API.Extend(ctx, l.Queue, ask, l.pending.key)
		if err == nil {
			l.receipt, l.ends, l.pending = granted.Receipt, l.pending.sent.Add(l.pending.hideFor), nil
		}
		return err
	})
}

// delete takes a message that is gone for deleted: the reply to an earlier try may have been lost.
func (l *lease) delete(ctx context.Context) error {
	if err := l.resolve(ctx); err != nil {
		return err
	}
	unsure := false
	return l.persist(ctx, func(ctx context.Context) error {
		err := l.API.Delete(ctx, l.Queue, l.receipt)
		if unsure && apiclient.Code(err) == apiv1.CodeReceiptRefused {
			return nil
		}
		unsure = true
		return err
	})
}

// persist repeats a call until it succeeds, the lease is lost or ctx ends. A try
// is given up early enough for another to fit in the lease, and each gets longer
// than the last, so that a slow server is heard too.
func (l *lease) persist(ctx context.Context, call func(context.Context) error) error {
	for patience := min(l.Lease/5, 10*time.Second); ; {
		try, cancel := context.WithTimeout(ctx, patience)
		err := call(try)
		if try.Err() != nil {
			patience *= 2
		}
		cancel()
		if err == nil || isLost(err) || !sleep(ctx, min(l.Lease/40, time.Second)) {
			return err
		}
	}
}

func isLost(err error) bool {
	return apiclient.Code(err) == apiv1.CodeReceiptRefused || apiclient.Code(err) == apiv1.CodeNoQueue
}

// keep renews the lease until ctx ends or it is lost, and reports each new end.
func (l *lease) keep(ctx context.Context, renewed chan<- time.Time) error {
	for sleep(ctx, l.renewIn()) {
		if err := l.hide(ctx, l.Lease); err != nil {
			return err
		}
		select {
		case renewed <- l.ends:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
