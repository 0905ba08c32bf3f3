package queue

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dibsq/dibsq/functions/internal/db"
)

// DeleteOne removes the message of a receipt, or returns a *RefusedError.
func (s *Service) DeleteOne(ctx context.Context, ref Ref, receipt Receipt) error {
	var sequence *int64
	var refusal error
	err := s.write(ctx, func(tx session) (err error) {
		asked := s.ruled().ofHolder(tx.now)
		sequence, err = tx.MessageDeleteIfReceipt(tx.ctx, db.MessageDeleteIfReceiptParams{
			Account: ref.Account, Queue: ref.Name, Now: tx.now, HeldAfter: asked.heldAfter,
			ID: receipt.row, UUID: receipt.message[:], ReceiveCount: receipt.receiveCount, Token: receipt.token[:],
		})
		if errors.Is(err, sql.ErrNoRows) {
			refusal, err = tx.explain(ref, receipt, asked)
		}
		return err
	})
	if err == nil && sequence != nil {
		s.wake(ref, 1) // the next of its group is free
	}
	return cmp.Or(err, refusal)
}

// Delete is DeleteOne for a batch of receipts as a client sent them, in one statement.
// It returns an outcome for each, which is ErrMalformedReceipt for one that does not parse.
func (s *Service) Delete(ctx context.Context, ref Ref, texts ...string) ([]error, error) {
	outcomes := make([]error, len(texts))
	receipts := make([]Receipt, 0, len(texts))
	for i, text := range texts {
		var receipt Receipt
		if receipt, outcomes[i] = ParseReceipt(text); outcomes[i] == nil {
			receipts = append(receipts, receipt)
		}
	}
	if len(receipts) == 0 {
		return outcomes, nil
	}
	refusals, err := s.deleteAll(ctx, ref, receipts)
	if err != nil {
		return nil, err
	}
	for i := range outcomes {
		if outcomes[i] == nil {
			outcomes[i], refusals = refusals[0], refusals[1:]
		}
	}
	return outcomes, nil
}

func (s *Service) deleteAll(ctx context.Context, ref Ref, receipts []Receipt) ([]error, error) {
	if len(receipts) == 1 { // the plainer statement is faster
		err := s.DeleteOne(ctx, ref, receipts[0])
		if _, refused := errors.AsType[*RefusedError](err); refused || err == nil {
			return []error{err}, nil
		}
		return nil, err
	}
	entries := make([]string, len(receipts))
	for i, r := range receipts {
		entries[i] = fmt.Sprintf(`"%d":"%X%X%d"`, r.row, r.message[:], r.token[:], r.receiveCount)
	}
	list := "{" + strings.Join(entries, ",") + "}"

	outcomes := make([]error, len(receipts))
	freed := 0
	err := s.write(ctx, func(tx session) error {
		asked := s.ruled().ofHolder(tx.now)
		rows, err := tx.MessagesDeleteIfReceipt(tx.ctx, db.MessagesDeleteIfReceiptParams{
			Account: ref.Account, Queue: ref.Name, Receipts: list, Now: tx.now, HeldAfter: asked.heldAfter,
		})
		if err != nil {
			return err
		}
		for i, receipt := range receipts {
			at := slices.IndexFunc(rows, func(row db.MessagesDeleteIfReceiptRow) bool {
				return row.ID == receipt.row && newReceipt(row.ID, row.UUID, row.ReceiveCount, row.Token) == receipt
			})
			if at >= 0 {
				freed += int(flag(rows[at].Sequence != nil))
				rows = slices.Delete(rows, at, at+1) // a receipt that is listed twice wins once
				continue
			}
			if outcomes[i], err = tx.explain(ref, receipt, asked); err != nil {
				return err
			}
			if errors.Is(outcomes[i], ErrNoQueue) {
				return ErrNoQueue
			}
		}
		return nil
	})
	if err == nil {
		s.wake(ref, freed)
	}
	return outcomes, err
}
