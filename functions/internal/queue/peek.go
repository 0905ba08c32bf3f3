package queue

import (
	"context"
	"slices"

	"github.com/dibsq/dibsq/functions/internal/db"
)

// Peek returns the messages that a receive would, and leases none. Like a receive, it clears away the dead ones that it meets.
func (s *Service) Peek(ctx context.Context, ref Ref, count int64) ([]Message, error) {
	if err := s.ruled().Batch.Check(&count); err != nil {
		return nil, err
	}
	wanted := portion{count, s.byteBudget(count)}
	var messages []Message
	var blocked bool
	err := s.read(ctx, func(tx session) (err error) {
		messages, blocked, err = tx.peek(ref, wanted)
		return err
	})
	for clearings := 0; err == nil && blocked && clearings < maxClearings; clearings++ {
		var removed removal
		err = s.write(ctx, func(tx session) error {
			h, err := tx.look(ref, sweepRows)
			if err != nil {
				return err
			}
			if removed, err = tx.clear(ref, h); err != nil {
				return err
			}
			if h.longRun {
				messages, err = tx.peekPastExpired(ref, h, wanted)
				blocked = false
				return err
			}
			messages, blocked, err = tx.peek(ref, wanted)
			return err
		})
		if err == nil {
			s.report(removed)
		}
	}
	return messages, err
}

// peek returns the live messages at the head, and whether there are dead ones among them.
func (tx session) peek(ref Ref, wanted portion) (messages []Message, blocked bool, err error) {
	found, err := tx.MessagesPeek(tx.ctx, db.MessagesPeekParams{Account: ref.Account, Queue: ref.Name, Now: tx.now, Count: wanted.count})
	if err != nil {
		return nil, false, err
	}
	if len(found) == 0 {
		h, err := tx.look(ref, 1)
		return nil, h.blocked(), err
	}
	var rows []db.Message
	for _, row := range found {
		if m := row.Message; m.ExpiresAt > tx.now && !entryOf(m).isUsedUp(row.MaxReceives) {
			rows = append(rows, m)
		}
	}
	slices.SortFunc(rows, func(a, b db.Message) int { return inDeliveryOrder(entryOf(a), entryOf(b)) })
	messages, err = tx.whole(wanted.ofRows(rows))
	return messages, len(rows) < len(found), err
}

func (tx session) peekPastExpired(ref Ref, h head, wanted portion) ([]Message, error) {
	chosen, _, err := tx.pastExpired(h, wanted)
	if err != nil {
		return nil, err
	}
	rows, err := tx.messagesByKey(ref, keysOf(chosen))
	if err != nil {
		return nil, err
	}
	return tx.whole(rows)
}

func (p portion) ofRows(rows []db.Message) []db.Message {
	entries := make([]entry, len(rows))
	for i, row := range rows {
		entries[i] = entryOf(row)
	}
	return rows[:len(p.of(entries))]
}

// whole returns the messages of rows, with their payloads.
func (tx session) whole(rows []db.Message) ([]Message, error) {
	rows, err := tx.withPayloads(rows)
	if err != nil {
		return nil, err
	}
	return messagesFrom(rows, tx.now)
}
