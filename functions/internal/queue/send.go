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
	// mayExpireHidden comes from the rules, so it is the same throughout a batch.
	mayExpireHidden bool
	outcome         *Sent
}

// Send stores, in one statement, each draft that the queue admits. The outcomes
// are in the order of the drafts.
func (s *Service) Send(ctx context.Context, ref Ref, drafts ...Draft) ([]Sent, error) {
	rules := s.ruled()
	limits := &rules.Limits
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
			pending, size = append(pending, sending{d, newStoredID(), d.dedupKey(i), rules.MayExpireHidden, &sent[i]}), size+d.Weight()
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
	visibleAt := make([]int64, 0, len(sent))
	for _, outcome := range sent {
		if outcome.Err == nil && !outcome.Duplicate {
			visibleAt = append(visibleAt, outcome.VisibleAt.UnixMilli())
		}
	}
	s.announceAll(ref, visibleAt)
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
		Priority: valueOr(p.Priority, defaultPriority), Delay: p.Delay, TTL: p.TTL, MayExpireHidden: flag(p.mayExpireHidden),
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

// extras is what MessagesInsert needs to know of a draft that is more than a body.
type extras struct {
	Priority        *int64 `json:"priority,omitempty"`
	Delay           *int64 `json:"delay,omitempty"`
	TTL             *int64 `json:"ttl,omitempty"`
	Group           string `json:"group,omitempty"`
	DedupKey        string `json:"dedup_key,omitempty"`
	PropertiesBytes int    `json:"properties_bytes,omitempty"`
	Size            int64  `json:"size,omitempty"`
}

// batchOf leaves out a draft that duplicates an earlier one of the batch, since the statement cannot see that.
func batchOf(ref Ref, pending []sending) db.MessagesInsertParams {
	var size int64
	for _, p := range pending {
		size += int64(len(p.id)) + p.Weight()
	}
	content := make([]byte, 0, size)
	var starts, bodySizes []int
	var allExtras []*extras
	for i, p := range pending {
		if p.dedupKey != "" && slices.ContainsFunc(pending[:i], func(earlier sending) bool { return earlier.dedupKey == p.dedupKey }) {
			continue
		}
		start := len(content)
		content = appendProperties(append(content, p.id[:]...), p.Properties)
		more := extras{Priority: p.Priority, Delay: p.Delay, TTL: p.TTL, Group: p.Group, DedupKey: p.dedupKey}
		if more.PropertiesBytes = len(content) - start - len(p.id); more.PropertiesBytes > 0 {
			more.Size = p.Size()
		}
		content = append(content, p.Body...)
		// SQL counts bytes from 1.
		starts, bodySizes, allExtras = append(starts, start+1), append(bodySizes, len(p.Body)), append(allExtras, nullable(more))
	}
	return db.MessagesInsertParams{
		Account: ref.Account, Queue: ref.Name, Count: int64(len(starts)), DefaultPriority: defaultPriority,
		MayExpireHidden: flag(pending[0].mayExpireHidden),
		Content:         content, Starts: jsonText(starts), BodySizes: jsonText(bodySizes), Extras: jsonText(allExtras),
	}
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
func (d sending) refusalBy(settings Settings) error {
	switch {
	case d.Size() > settings.MaxMessageBytes:
		return &TooLargeError{Limit: settings.MaxMessageBytes}
	case !d.mayExpireHidden && valueOr(d.Delay, settings.Delay) >= valueOr(d.TTL, settings.Retention):
		return ErrExpiresHidden
	}
	return nil
}
