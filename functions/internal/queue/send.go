package queue

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/dibsq/dibsq/functions/internal/db"
)

// Sent is the outcome of one draft: the message, or why it was not stored.
type Sent struct {
	Held
	Err error
}

// sending is a draft that has no outcome yet.
type sending struct {
	Draft
	id       uuid.UUID
	dedupKey string
	outcome  *Sent
}

// Send stores, in one statement, each draft that the queue admits. The outcomes
// are in the order of the drafts.
func (s *Service) Send(ctx context.Context, ref Ref, drafts ...Draft) ([]Sent, error) {
	limits := &s.ruled().Limits
	sent := make([]Sent, len(drafts))
	pending := make([]sending, 0, len(drafts))
	var size int64
	for i, d := range drafts {
		if sent[i].Err = d.check(limits); sent[i].Err == nil && d.Size() > limits.MessageBytes {
			sent[i].Err = &TooLargeError{Limit: limits.MessageBytes}
		}
		if sent[i].Err == nil {
			sent[i].Message = Message{
				Body: d.Body, Properties: d.Properties, Priority: valueOr(d.Priority, defaultPriority), Group: d.Group, DedupID: d.DedupID,
			}
			pending, size = append(pending, sending{d, newStoredID(), d.dedupKey(i), &sent[i]}), size+d.Size()
		}
	}
	if len(pending) == 0 {
		return sent, nil
	}
	// The statement is made ready here, since the store's turn is the scarce resource.
	insert := insertion(ref, pending)
	if err := s.grow(ctx, size, func(tx session) error { return tx.send(ref, pending, insert) }); err != nil {
		return nil, err
	}
	for _, outcome := range sent {
		if outcome.Err == nil && !outcome.Duplicate {
			s.announce(ref, 1, outcome.VisibleAt.UnixMilli())
		}
	}
	return sent, nil
}

// SendOne is Send for a single draft.
func (s *Service) SendOne(ctx context.Context, ref Ref, draft Draft) (Held, error) {
	sent, err := s.Send(ctx, ref, draft)
	if err != nil {
		return Held{}, err
	}
	return sent[0].Held, sent[0].Err
}

// sendRounds bounds how often drafts are offered again because what kept them out
// has gone: the memo of a duplicate expired, or the queue changed between two statements.
const sendRounds = 3

// send gives each pending draft its outcome.
func (tx session) send(ref Ref, pending []sending, insert func(session) ([]db.MessagesInsertRow, error)) error {
	for range sendRounds + len(pending) {
		stored, err := insert(tx)
		if err != nil {
			return err
		}
		pending = slices.DeleteFunc(pending, func(p sending) bool {
			at := slices.IndexFunc(stored, func(row db.MessagesInsertRow) bool { return uuid.UUID(row.UUID) == p.id })
			if at >= 0 {
				p.outcome.record(stored[at], tx.now)
			}
			return at >= 0
		})
		if pending, err = tx.explainUnsent(ref, pending); err != nil || len(pending) == 0 {
			return err
		}
		insert = insertion(ref, pending)
	}
	return errors.New("the queue kept changing during the request")
}

func (h *Held) record(row db.MessagesInsertRow, now int64) {
	h.ID, h.Sequence, h.Receipt = messageID(row.ID, uuid.UUID(row.UUID)), orZero(row.Sequence), newReceipt(row.ID, row.UUID, 0, row.Token)
	h.SentAt, h.VisibleAt, h.ExpiresAt = time.UnixMilli(now), time.UnixMilli(row.VisibleAt), time.UnixMilli(row.ExpiresAt)
}

// insertion returns the statement that stores the drafts. One draft gets a plainer and faster one than a batch.
func insertion(ref Ref, pending []sending) func(session) ([]db.MessagesInsertRow, error) {
	if len(pending) > 1 {
		batch := batchOf(ref, pending)
		return func(tx session) ([]db.MessagesInsertRow, error) {
			batch.Now = tx.now
			return tx.MessagesInsert(tx.ctx, batch)
		}
	}
	p := pending[0]
	single := db.MessageInsertParams{
		Account: ref.Account, Queue: ref.Name, UUID: p.id[:], Token: make([]byte, 16),
		Priority: valueOr(p.Priority, defaultPriority), Delay: p.Delay, TTL: p.TTL, MayExpireHidden: flag(p.MayExpireHidden),
		GroupID: nullable(p.Group), DedupKey: nullable(p.dedupKey),
		Size: p.Size(), Properties: appendProperties(nil, p.Properties), Body: []byte(p.Body),
	}
	rand.Read(single.Token)
	return func(tx session) ([]db.MessagesInsertRow, error) {
		single.Now = tx.now
		row, err := tx.MessageInsert(tx.ctx, single)
		if errors.Is(err, sql.ErrNoRows) {
			return nil, nil
		}
		return []db.MessagesInsertRow{db.MessagesInsertRow(row)}, err
	}
}

// batchOf leaves out a draft that duplicates an earlier one of the batch, since the statement cannot see that.
func batchOf(ref Ref, pending []sending) db.MessagesInsertParams {
	type sendRow struct {
		draftRow
		Size            int64  `json:"size"`
		Delay           *int64 `json:"delay,omitempty"`
		TTL             *int64 `json:"ttl,omitempty"`
		MayExpireHidden bool   `json:"may_expire_hidden,omitempty"`
		DedupKey        string `json:"dedup_key,omitempty"`
	}
	var size int64
	for _, p := range pending {
		size += p.Size()
	}
	rows, texts := make([]sendRow, 0, len(pending)), newContent(size)
	for i, p := range pending {
		if p.dedupKey == "" || !slices.ContainsFunc(rows, func(earlier sendRow) bool { return earlier.DedupKey == p.dedupKey }) {
			rows = append(rows, sendRow{texts.add(p.Draft, p.id, i), p.Size(), p.Delay, p.TTL, p.MayExpireHidden, p.dedupKey})
		}
	}
	return db.MessagesInsertParams{Account: ref.Account, Queue: ref.Name, Drafts: jsonText(rows), Content: texts}
}

// explainUnsent gives an outcome to the drafts that were not stored, and returns those that nothing now keeps out.
func (tx session) explainUnsent(ref Ref, unsent []sending) (unexplained []sending, err error) {
	var keys []string
	for _, p := range unsent {
		if p.dedupKey != "" {
			keys = append(keys, p.dedupKey)
		}
	}
	memos, err := tx.memos(ref, keys...)
	if err != nil {
		return nil, err
	}
	var q *Queue
	for _, p := range unsent {
		if memo, duplicate := memos[p.dedupKey]; duplicate {
			if err := p.outcome.repeat(memo.Answer); err != nil {
				return nil, err
			}
			continue
		}
		if q == nil {
			found, err := tx.queue(ref)
			if err != nil {
				return nil, err
			}
			q = &found
		}
		if p.outcome.Err = p.refusalBy(q.Settings); p.outcome.Err == nil {
			unexplained = append(unexplained, p)
		}
	}
	return unexplained, nil
}

// refusalBy tells why a queue with these settings does not admit the draft, or is nil if it does.
func (d Draft) refusalBy(settings Settings) error {
	switch {
	case d.Size() > settings.MaxMessageBytes:
		return &TooLargeError{Limit: settings.MaxMessageBytes}
	case !d.MayExpireHidden && valueOr(d.Delay, settings.Delay) >= valueOr(d.TTL, settings.Retention):
		return ErrExpiresHidden
	}
	return nil
}
