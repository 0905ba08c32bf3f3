package push

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/dibsq/dibsq/functions/internal/queue"
	"github.com/dibsq/dibsq/internal/apiv1"
)

// minLeaseSeconds leaves room to renew a lease over a slow store, whatever the queue's own lease is.
const minLeaseSeconds = 3

// target is a snapshot of a queue's push, as read from the store.
type target struct {
	ref queue.Ref
	settings
	status       status
	leaseSeconds int64
	// visibleAt is when the queue's first message is visible, or zero if it has none.
	visibleAt time.Time
}

// status is what all servers know of a receiver's health. Its JSON form is
// stored. A write merges in only the fields that it has, so that noting a
// failure cannot undo another request's back-off. Times are Unix milliseconds.
type status struct {
	// Outages counts the back-offs of the whole queue since the receiver last took a request.
	Outages     *int64 `json:"outages,omitempty"`
	RetryAt     *int64 `json:"retry_at,omitempty"`
	LastError   string `json:"last_error,omitempty"`
	LastErrorAt *int64 `json:"last_error_at,omitempty"`
}

func timeOf(unixMilli *int64) time.Time {
	if unixMilli == nil {
		return time.Time{}
	}
	return time.UnixMilli(*unixMilli).UTC()
}

func targetOf(p queue.Push) (target, error) {
	t := target{ref: p.Ref, leaseSeconds: max(p.LeaseSeconds, minLeaseSeconds), visibleAt: p.DueAt}
	err := json.Unmarshal(p.Settings, &t.settings)
	if err == nil && len(p.Status) > 0 {
		err = json.Unmarshal(p.Status, &t.status)
	}
	if err != nil {
		return target{}, fmt.Errorf("the stored push of %s: %w", p.Ref, err)
	}
	return t, nil
}

func (d *Dispatcher) load(ctx context.Context, ref queue.Ref) (target, error) {
	// Sweeps wake the queues of every account in the database, also of one that this server has no keys to sign for.
	if d.Accounts.Account(ref.Account) == nil {
		return target{}, queue.ErrNoPush
	}
	p, err := d.Queues.GetPush(ctx, ref)
	if err != nil {
		return target{}, err
	}
	return targetOf(p)
}

// list returns the pushes that one of the core's listings finds. With push turned off it does not use the store.
func (d *Dispatcher) list(ctx context.Context, listing func(context.Context) ([]queue.Push, error)) ([]target, error) {
	if len(d.Allow) == 0 {
		return nil, nil
	}
	pushes, err := listing(ctx)
	if err != nil {
		return nil, err
	}
	var targets []target
	for _, p := range pushes {
		// The database may hold accounts that this server has no keys to sign for.
		if d.Accounts.Account(p.Ref.Account) == nil {
			continue
		}
		t, err := targetOf(p)
		if err != nil {
			return nil, err
		}
		targets = append(targets, t)
	}
	return targets, nil
}

// save stores settings. It also ends a back-off, since whoever changes them wants to see the effect.
func (d *Dispatcher) save(ctx context.Context, ref queue.Ref, s settings) error {
	document, err := json.Marshal(s)
	if err != nil {
		return err
	}
	if err := d.Queues.SetPush(ctx, ref, document); err != nil {
		return err
	}
	return d.note(ctx, ref, status{Outages: new(int64), RetryAt: new(int64)})
}

// note merges a change into the stored status.
func (d *Dispatcher) note(ctx context.Context, ref queue.Ref, change status) error {
	document, err := json.Marshal(change)
	if err != nil {
		return err
	}
	if err := d.Queues.SetPushStatus(ctx, ref, document); !isGone(err) {
		return err
	}
	return nil
}

func (d *Dispatcher) stateOf(t target) string {
	switch {
	case t.Paused:
		return apiv1.PushPaused
	case d.Allow.check(t.URL) != nil:
		return apiv1.PushNotAllowed
	case timeOf(t.status.RetryAt).After(d.Queues.Now()):
		return apiv1.PushBackingOff
	}
	return apiv1.PushActive
}

func (d *Dispatcher) statusOf(t target) apiv1.PushStatus {
	s := apiv1.PushStatus{State: d.stateOf(t), LastError: t.status.LastError, LastErrorAt: timeOf(t.status.LastErrorAt)}
	switch s.State {
	case apiv1.PushBackingOff:
		s.RetryAt = timeOf(t.status.RetryAt)
	case apiv1.PushNotAllowed:
		s.LastError, s.LastErrorAt = d.Allow.check(t.URL).Error(), time.Time{}
	}
	return s
}

// dueAt returns when the queue next has something to push, or zero for never.
// Every delivery passes through here, and so through the allow-list.
func (d *Dispatcher) dueAt(t target) time.Time {
	if state := d.stateOf(t); t.visibleAt.IsZero() || state == apiv1.PushPaused || state == apiv1.PushNotAllowed {
		return time.Time{}
	}
	if retryAt := timeOf(t.status.RetryAt); retryAt.After(t.visibleAt) {
		return retryAt
	}
	return t.visibleAt
}
