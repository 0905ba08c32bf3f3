package queue

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/dibsq/dibsq/functions/internal/db"
)

const (
	// sweepRows bounds a statement that removes rows, to a few milliseconds of the writer.
	sweepRows = 256
	// sweepMemos is larger, since memos are small and every send may leave one.
	sweepMemos = 1024
	// sweepReviews is how many queues' reviews advance in one round.
	sweepReviews = 16
	// trickleRest, in milliseconds, lets a steady trickle of expiries be swept in batches.
	trickleRest = 1000
)

// Swept is what a round of clean-up learned.
type Swept struct {
	// Next is when there will next be some to do, which may be now, or the zero time if there is none.
	Next time.Time
	// HasPushes tells whether any queue has push, which saves a host a statement of its own.
	HasPushes bool
}

// Sweep is SweepRound for a host that only needs to know when to come back.
func (s *Service) Sweep(ctx context.Context) (time.Time, error) {
	swept, err := s.SweepRound(ctx)
	return swept.Next, err
}

// SweepRound does one bounded step of each kind of clean-up that is due.
func (s *Service) SweepRound(ctx context.Context) (Swept, error) {
	var work db.SweepGetWorkRow
	var now int64
	err := s.read(ctx, func(tx session) (err error) {
		now = tx.now
		work, err = tx.SweepGetWork(tx.ctx)
		return err
	})
	if err != nil {
		return Swept{}, err
	}

	next := int64(never)
	// runIfDue runs one step of a chore that is due at a time, or 0 for never. If the
	// step leaves more to do, the next round is due now, and otherwise after rest.
	runIfDue := func(at, rest int64, step func(context.Context) (more bool, err error)) {
		if at != 0 && at <= now {
			more, stepErr := step(ctx)
			at, err = now+rest*flag(!more), errors.Join(err, stepErr)
		}
		next = min(next, cmp.Or(at, never))
	}
	runIfDue(work.VerdictAt, 0, s.inWrite(session.sweepVerdicts))
	runIfDue(work.ExpiryAt, trickleRest, s.inWrite(session.sweepExpired))
	runIfDue(work.MemoAt, trickleRest, s.inWrite(session.sweepMemos))
	runIfDue(now*work.HasOrphans, 0, s.inWrite(session.sweepOrphans))
	runIfDue(now*work.HasReviews, 0, s.inWrite(session.sweepReviews))
	runIfDue(work.MoveAt, 0, s.sweepMoveTasks)

	swept := Swept{HasPushes: work.HasPushes != 0}
	if err == nil && next < never {
		swept.Next = time.UnixMilli(next)
	}
	return swept, err
}

// inWrite makes a step of a chore one write, and reports what it removed.
func (s *Service) inWrite(chore func(session) ([]removal, bool, error)) func(context.Context) (bool, error) {
	return func(ctx context.Context) (more bool, err error) {
		var removals []removal
		err = s.write(ctx, func(tx session) (err error) {
			removals, more, err = chore(tx)
			return err
		})
		if err != nil {
			return false, err
		}
		for _, r := range removals {
			s.report(r)
		}
		return more, nil
	}
}

func (tx session) sweepExpired() (removals []removal, more bool, err error) {
	due, err := tx.QueuesListDueForSweep(tx.ctx, db.QueuesListDueForSweepParams{Now: tx.now, Count: sweepRows})
	if err != nil {
		return nil, false, err
	}
	queues := make(map[int64]Ref, len(due))
	for _, q := range due {
		queues[q.StorageID] = Ref{q.Account, q.Name}
	}
	if removals, err = tx.deleteExpired(queues, sweepRows); err != nil {
		return nil, false, err
	}
	expired := 0
	for _, r := range removals {
		expired += r.expired
	}
	// While the batches are full, the same queues are still due and their rows need no rewriting.
	if expired < sweepRows {
		err = tx.QueuesSetNextSweep(tx.ctx, jsonText(slices.Sorted(maps.Keys(queues))))
	}
	return removals, expired == sweepRows || len(due) == sweepRows, err
}

func (tx session) sweepMemos() ([]removal, bool, error) {
	deleted, err := tx.MemosDeleteExpired(tx.ctx, db.MemosDeleteExpiredParams{Now: tx.now, Count: sweepMemos})
	return nil, len(deleted) == sweepMemos, err
}

func (tx session) sweepOrphans() ([]removal, bool, error) {
	for _, step := range []func(context.Context, int64) error{tx.MessagesDeleteOrphaned, tx.MemosDeleteOrphaned, tx.OrphansDeleteIfEmpty} {
		if err := step(tx.ctx, sweepRows); err != nil {
			return nil, false, err
		}
	}
	return nil, true, nil
}

// sweepVerdicts moves the messages whose last lease has lapsed. It withdraws the verdicts
// that no longer hold, since the limit was raised or the message has expired or been purged.
func (tx session) sweepVerdicts() (removals []removal, more bool, err error) {
	rows, err := tx.MessagesListDueVerdicts(tx.ctx, db.MessagesListDueVerdictsParams{Now: tx.now, Count: sweepRows})
	if err != nil {
		return nil, false, err
	}
	type route struct {
		from   Ref
		target string
	}
	usedUp := map[route][]entry{}
	var withdrawn []int64
	for _, row := range rows {
		e := entry{ID: row.ID, Token: row.Token, ReceiveCount: row.ReceiveCount, Verdict: row.Verdict, Sequence: row.Sequence}
		if row.Name == nil || row.ExpiresAt <= tx.now || !e.isUsedUp(*row.MaxReceives) {
			withdrawn = append(withdrawn, row.ID)
			continue
		}
		r := route{Ref{*row.Account, *row.Name}, deadLetterTarget(*row.Name, *row.DeadLetterQueue)}
		usedUp[r] = append(usedUp[r], e)
	}
	for r, entries := range usedUp {
		removed, err := tx.deadLetter(r.from, r.target, entries)
		if err != nil {
			return nil, false, err
		}
		removals = append(removals, removed)
	}
	return removals, true, tx.reviseVerdicts(withdrawn)
}

// sweepReviews gives a verdict to messages that were received before their queue's limit was set or lowered.
func (tx session) sweepReviews() ([]removal, bool, error) {
	reviews, err := tx.ReviewsList(tx.ctx, sweepReviews)
	for _, review := range reviews {
		if err := tx.advanceReview(review); err != nil {
			return nil, false, err
		}
	}
	return nil, true, err
}

func (tx session) advanceReview(review db.ReviewsListRow) (err error) {
	at, _ := parseCursor(review.Bookmark) // an empty bookmark is the start
	at.leg = byExpiry
	var entries []entry
	if review.MaxReceives > 0 {
		if entries, err = tx.byExpiry(review.StorageID, at.at, at.row, sweepRows); err != nil {
			return err
		}
	}
	var usedUp []int64
	for _, e := range entries {
		if at = at.past(e); e.Verdict == nil && e.isUsedUp(review.MaxReceives) {
			usedUp = append(usedUp, e.ID)
		}
	}
	if err := tx.reviseVerdicts(usedUp); err != nil {
		return err
	}
	if len(entries) < sweepRows {
		return tx.ReviewDelete(tx.ctx, db.ReviewDeleteParams(review))
	}
	return tx.ReviewAdvance(tx.ctx, db.ReviewAdvanceParams{
		StorageID: review.StorageID, Bookmark: review.Bookmark, MaxReceives: review.MaxReceives, NextBookmark: at.String(),
	})
}

func (tx session) reviseVerdicts(keys []int64) error {
	if len(keys) == 0 {
		return nil
	}
	return tx.MessagesReviseVerdicts(tx.ctx, db.MessagesReviseVerdictsParams{Now: tx.now, IDs: jsonText(keys)})
}
