package queue

import (
	"cmp"
	"context"
	"database/sql"
	"errors"

	"github.com/dibsq/dibsq/functions/internal/db"
	"github.com/dibsq/dibsq/sql/store"
)

// swapAttempts bounds how often a swap is sent when the store's reply is lost.
const swapAttempts = 3

// swap holds the arguments of one extension's statement, and its outcome once that has run.
type swap struct {
	Extension
	rules *Rules
	next  Receipt
	body  []byte

	until   int64
	refusal error
	// doomed is set when the message has a verdict, and removed is what became of it.
	doomed  bool
	removed removal
}

func (s *Service) newSwap(e Extension) swap {
	w := swap{Extension: e, rules: s.ruled(), next: e.Receipt}
	if !w.rules.KeepReceipt || e.givesUp() {
		w.next = e.Receipt.successor(e)
	}
	if e.Body != nil {
		w.body = []byte(*e.Body)
	}
	return w
}

// runSwaps retries if the store's reply is lost. That is safe, because a row that holds
// the next token shows that the swap has already run. A swap that keeps its receipt leaves
// no such sign, so it is not retried: a second run could undo someone else's change.
func (s *Service) runSwaps(ctx context.Context, ref Ref, swaps []swap) error {
	var unknown error // the first failure, which may have left the swaps applied
	attempts := swapAttempts
	if s.ruled().KeepReceipt {
		attempts = 1
	}
	for range attempts {
		err := s.write(ctx, func(tx session) error {
			for i := range swaps {
				if err := swaps[i].run(tx, ref); err != nil {
					return err
				}
			}
			return nil
		})
		if err == nil {
			return s.reportSwaps(ref, swaps, unknown)
		}
		if unknown = cmp.Or(unknown, err); ctx.Err() != nil || errors.Is(err, store.ErrBusy) {
			break
		}
	}
	return unknown
}

func (s *Service) reportSwaps(ref Ref, swaps []swap, unknown error) (err error) {
	for _, w := range swaps {
		if w.refusal != nil {
			if refused, ok := errors.AsType[*RefusedError](w.refusal); ok {
				s.Swapped(string(refused.Reason))
			}
			// A refusal says that nothing changed, which is not known after a lost reply.
			err = unknown
			continue
		}
		s.Swapped("won")
		if s.report(w.removed); !w.doomed {
			s.announce(ref, 1, w.until)
		}
	}
	return err
}

func (w *swap) run(tx session, ref Ref) error {
	w.until, w.refusal = tx.now+1000*w.Seconds, nil
	asked, statement := w.rules.ofLease(tx.now, w.until), (*swap).setVisibility
	if w.givesUp() {
		asked, statement = w.rules.ofHolder(tx.now), (*swap).giveUp
	}
	asked.bodyBytes = int64(len(w.body))
	err := statement(w, tx, ref, asked)
	if errors.Is(err, sql.ErrNoRows) {
		return w.explainMiss(tx, ref, asked)
	}
	return err
}

func (w *swap) setVisibility(tx session, ref Ref, asked demands) error {
	_, err := tx.MessageSetVisibilityIfReceipt(tx.ctx, db.MessageSetVisibilityIfReceiptParams{
		Account: ref.Account, Queue: ref.Name, Now: tx.now, VisibleAt: w.until, Body: w.body,
		ID: w.Receipt.row, UUID: w.Receipt.message[:], ReceiveCount: w.Receipt.receiveCount, Token: w.Receipt.token[:], NextToken: w.next.token[:],
		HeldAfter: asked.heldAfter, LivesUntil: asked.livesUntil, ReceivedSince: asked.receivedSince, BodyBytes: asked.bodyBytes,
	})
	return err
}

func (w *swap) giveUp(tx session, ref Ref, asked demands) error {
	params := db.MessageGiveUpIfReceiptParams{
		Account: ref.Account, Queue: ref.Name, Now: tx.now, VisibleAt: w.until, Body: w.body,
		ID: w.Receipt.row, UUID: w.Receipt.message[:], ReceiveCount: w.Receipt.receiveCount, Token: w.Receipt.token[:], NextToken: w.next.token[:],
		HeldAfter: asked.heldAfter, BodyBytes: asked.bodyBytes,
		Rejected: flag(w.rejected), Refund: w.Receipt.receiveCount - w.next.receiveCount,
	}
	if w.Error != nil {
		params.LastError = new(errorText(*w.Error))
	}
	row, err := tx.MessageGiveUpIfReceipt(tx.ctx, params)
	if err != nil {
		return err
	}
	return w.finish(tx, ref, row)
}

// finish records the new lease. If the holder gave the message up and it now has a verdict, it is dead-lettered.
func (w *swap) finish(tx session, ref Ref, row db.MessageGiveUpIfReceiptRow) error {
	w.until = row.VisibleAt
	w.doomed = w.givesUp() && row.Verdict != nil && row.VisibleAt <= tx.now
	if !w.doomed {
		return nil
	}
	q, err := tx.queue(ref)
	if err == nil {
		w.removed, err = tx.deadLetter(ref, q.DeadLetterTarget(), []entry{{ID: w.next.row, Token: w.next.token[:], Sequence: row.Sequence}})
	}
	return err
}

// explainMiss tells why the statement changed nothing. If the row already holds the new token,
// an earlier try of this request succeeded and its reply was lost, so this one succeeds too.
func (w *swap) explainMiss(tx session, ref Ref, asked demands) error {
	row, err := tx.leaseOf(ref, w.Receipt)
	switch {
	case errors.Is(err, ErrNoQueue):
		w.refusal = err
		return nil
	case err != nil:
		return err
	case w.next != w.Receipt && w.next.isTokenOf(row) && *row.ExpiresAt > tx.now:
		return w.finish(tx, ref, db.MessageGiveUpIfReceiptRow{VisibleAt: *row.VisibleAt, Verdict: row.Verdict, Sequence: row.Sequence})
	}
	w.refusal, err = refusalOf(row, w.Receipt, asked, tx.now)
	return err
}
