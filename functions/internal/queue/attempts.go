package queue

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"github.com/dibsq/dibsq/functions/internal/db"
)

// attemptWindow is how long a receive with an attempt id can be repeated, in milliseconds.
const attemptWindow = 5 * 60 * 1000

// rememberAttempt stores what the receive got, as MessagesRestartLeasesIfUnchanged reads it.
func (r *receive) rememberAttempt(tx session, until int64) error {
	if len(r.rows) == 0 {
		return nil
	}
	held := make([][3]any, len(r.rows))
	for i, row := range r.rows {
		held[i] = [3]any{row.ID, hex.EncodeToString(row.Token), row.VisibleAt}
	}
	return tx.MemoSet(tx.ctx, db.MemoSetParams{
		StorageID: r.rows[0].StorageID, Name: attemptMemo + r.AttemptID, ExpiresAt: until, Answer: jsonText(held),
	})
}

// repeatAttempt delivers again what an earlier receive with this attempt id got, if
// all of it is still held and unchanged. Otherwise it leaves no rows.
func (r *receive) repeatAttempt(ctx context.Context) error {
	var memos map[string]db.MemosGetRow
	err := r.read(ctx, func(tx session) (err error) {
		memos, err = tx.memos(r.ref, attemptMemo+r.AttemptID)
		return err
	})
	memo, found := memos[attemptMemo+r.AttemptID]
	if err != nil || !found {
		return err
	}
	var held [][1]int64 // only the first element of each, which is the row's key
	if err := json.Unmarshal([]byte(memo.Answer), &held); err != nil {
		return fmt.Errorf("the memo of a receive: %w", err)
	}
	keys := make([]int64, len(held))
	for i := range held {
		keys[i] = held[i][0]
	}
	return r.write(ctx, func(tx session) (err error) {
		r.rows, err = tx.MessagesRestartLeasesIfUnchanged(tx.ctx, db.MessagesRestartLeasesIfUnchangedParams{
			Account: r.ref.Account, Queue: r.ref.Name, Now: tx.now, LeaseSeconds: r.Lease, Held: memo.Answer,
		})
		if err != nil {
			return err
		}
		sortAsListed(r.rows, keys)
		if r.rows, err = tx.withPayloads(r.rows); err != nil {
			return err
		}
		return r.rememberAttempt(tx, memo.ExpiresAt)
	})
}
