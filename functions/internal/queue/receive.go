package queue

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/dibsq/dibsq/functions/internal/db"
	"github.com/dibsq/dibsq/sql/store"
)

// maxClearings bounds the batches of dead messages that one attempt clears away, so that it answers promptly.
const maxClearings = 16

// Request asks for up to Count messages. A nil Lease or Wait is taken from the queue's settings.
type Request struct {
	Count int64
	Lease *int64
	Wait  *int64
	// MaxBytes, unless 0, bounds the size of the messages together. One is always let through.
	MaxBytes int64
	// AttemptID, unless empty, makes a repeat of this request get the same messages and receipts.
	AttemptID string
}

// receive is one request on its way through a queue.
type receive struct {
	*Service
	ref Ref
	Request
	wanted portion

	rows []db.Message
	// head is the last look, and dueAt when to try again if there are no rows.
	head  head
	dueAt int64
}

// Receive leases messages from the head of a queue. If there are none it waits,
// through the Waiter, and returns as soon as there are any.
func (s *Service) Receive(ctx context.Context, ref Ref, request Request) ([]Held, error) {
	limits := s.ruled()
	err := cmp.Or(
		limits.Batch.Check(&request.Count), limits.Lease.Check(request.Lease), limits.Wait.Check(request.Wait),
		checkLabel("the attempt id", request.AttemptID))
	if err != nil {
		return nil, err
	}
	r := &receive{Service: s, ref: ref, Request: request}
	if r.AttemptID != "" {
		if err := r.repeatAttempt(ctx); err != nil || len(r.rows) > 0 {
			return r.delivered(err)
		}
	}
	attempt := func() (limit, due time.Duration) {
		if err = r.attempt(ctx); err != nil || len(r.rows) > 0 {
			return 0, 0
		}
		limit = time.Duration(valueOr(r.Wait, min(r.head.waitSeconds, limits.Wait.Max))) * time.Second
		if r.dueAt == 0 {
			return limit, math.MaxInt64
		}
		return limit, s.until(r.dueAt)
	}
	if r.Wait != nil && *r.Wait == 0 {
		attempt()
	} else {
		s.Waiter.Wait(ctx, ref.String(), attempt)
	}
	return r.delivered(err)
}

func (r *receive) delivered(err error) ([]Held, error) {
	if err != nil || len(r.rows) == 0 {
		return nil, err
	}
	r.announce(r.ref, len(r.rows), r.rows[0].VisibleAt)
	held := make([]Held, len(r.rows))
	for i, row := range r.rows {
		held[i].Receipt = newReceipt(row.ID, row.UUID, row.ReceiveCount, row.Token)
		// Its lease may be over by now, but it is delivered as leased.
		if held[i].Message, err = messageFrom(row, row.VisibleAt-1); err != nil {
			return nil, err
		}
	}
	return held, nil
}

// attempt leaves no rows only if the queue has nothing to deliver, or has more
// dead messages at its head than one request should clear away.
func (r *receive) attempt(ctx context.Context) error {
	r.wanted = portion{r.Request.Count, min(r.byteBudget(r.Request.Count), cmp.Or(r.MaxBytes, math.MaxInt32))}
	r.head = head{}
	look := func(tx session) error { return r.look(tx) }
	looked := !r.stocked.has(r.ref)
	if looked {
		if err := r.read(ctx, look); err != nil || r.isIdle() {
			return err
		}
	}
	// Each round is a write of its own, so that clearing a long run does not hold up other queues.
	for clearings, done := 0, false; !done; looked = true {
		if r.head.blocked() {
			if clearings++; clearings > maxClearings {
				r.dueAt = r.Now().UnixMilli()
				break
			}
		}
		var removed removal
		err := r.write(ctx, func(tx session) (err error) {
			removed, done, err = r.round(tx, looked)
			return err
		})
		if errors.Is(err, store.ErrBusy) && !looked && r.read(ctx, look) == nil && r.isIdle() {
			break // the hint was wrong, and an empty answer needs no writer
		}
		if err != nil {
			r.rows = nil
			return err
		}
		r.report(removed)
		done = done || r.isIdle()
	}
	r.stocked.set(r.ref, len(r.rows) > 0)
	return nil
}

// round clears what the last look found in the way, and tries to claim. Unless that is done, it looks again.
func (r *receive) round(tx session, looked bool) (removed removal, done bool, err error) {
	if removed, err = tx.clear(r.ref, r.head); err != nil {
		return removal{}, false, err
	}
	switch {
	case r.head.longRun:
		var chosen []entry
		if chosen, r.dueAt, err = tx.pastExpired(r.head, r.wanted); err != nil || len(chosen) == 0 {
			return removed, true, err
		}
		err = r.claimChosen(tx, chosen)
	case !looked || len(r.head.live) > 0:
		err = r.claimHead(tx)
	}
	if err != nil {
		return removal{}, false, err
	}
	if len(r.rows) == 0 {
		return removed, false, r.look(tx)
	}
	if r.rows, err = tx.withPayloads(r.rows); err == nil && r.AttemptID != "" {
		err = r.rememberAttempt(tx, tx.now+attemptWindow)
	}
	return removed, true, err
}

func (r *receive) look(tx session) (err error) {
	// Seeing past the wanted messages tells whether a claim is worth trying straight after dead ones have been cleared.
	count := r.Request.Count + 1
	if len(r.head.usedUp) > 0 {
		count = sweepRows // there may be many more, so list a whole batch to move
	}
	r.head, err = tx.look(r.ref, count)
	r.dueAt = r.head.dueAt
	// A batch is claimed only if it fits the budget, and a single message whatever its size.
	if live := r.head.live; len(live) > 0 && !r.head.blocked() {
		if fitting := r.wanted.of(live); len(fitting) < len(live) || live[0].Bytes > r.wanted.bytes {
			r.wanted.count = int64(len(fitting))
		}
	}
	return err
}

// isIdle reports whether the last look found nothing to deliver or to clear. A remote
// statement runs well after its clock was read, and misses what has fallen due in between.
func (r *receive) isIdle() bool {
	return len(r.head.live) == 0 && !r.head.blocked() && (r.dueAt == 0 || r.until(r.dueAt) > 0)
}

func (r *receive) claimHead(tx session) (err error) {
	if r.wanted.count == 1 {
		row, err := tx.MessageClaimHead(tx.ctx, db.MessageClaimHeadParams{Account: r.ref.Account, Queue: r.ref.Name, Now: tx.now, LeaseSeconds: r.Lease})
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		}
		r.rows = []db.Message{row}
		return err
	}
	if r.ruled().GroupRuns {
		// If another process wins the race for these, the plain claim below still takes one of each group.
		if err := r.claimGroupRuns(tx); err != nil || len(r.rows) > 0 {
			return err
		}
	}
	r.rows, err = tx.MessagesClaimHead(tx.ctx, db.MessagesClaimHeadParams{
		Account: r.ref.Account, Queue: r.ref.Name, Now: tx.now, LeaseSeconds: r.Lease, Count: r.wanted.count, MaxBytes: r.wanted.bytes,
	})
	// RETURNING keeps no order.
	slices.SortFunc(r.rows, func(a, b db.Message) int {
		return cmp.Or(cmp.Compare(a.Priority, b.Priority), cmp.Compare(*a.ReadyAt, *b.ReadyAt), cmp.Compare(a.ID, b.ID))
	})
	return err
}

func (r *receive) claimGroupRuns(tx session) error {
	h, err := tx.look(r.ref, r.wanted.count)
	if err != nil || h.blocked() || len(h.live) == 0 {
		return err
	}
	chosen, err := tx.groupRuns(h, r.wanted)
	if err != nil {
		return err
	}
	return r.claimChosen(tx, chosen)
}

func (r *receive) claimChosen(tx session, chosen []entry) (err error) {
	r.rows, err = tx.MessagesClaimIfUnchanged(tx.ctx, db.MessagesClaimIfUnchangedParams{
		Account: r.ref.Account, Queue: r.ref.Name, Now: tx.now, LeaseSeconds: r.Lease, Chosen: tokenList(chosen),
	})
	sortAsListed(r.rows, keysOf(chosen))
	return err
}

func keysOf(entries []entry) []int64 {
	keys := make([]int64, len(entries))
	for i, e := range entries {
		keys[i] = e.ID
	}
	return keys
}

func sortAsListed(rows []db.Message, keys []int64) {
	slices.SortFunc(rows, func(a, b db.Message) int { return slices.Index(keys, a.ID) - slices.Index(keys, b.ID) })
}
