package queue

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"strconv"
	"time"

	"github.com/dibsq/dibsq/functions/internal/db"
)

// Imported is a message from an export. Of its Draft, only the content, the priority, the group and the origin count.
type Imported struct {
	Draft
	// A zero SentAt or VisibleAt is now, and a zero ExpiresAt comes from the queue's retention.
	SentAt, VisibleAt, ExpiresAt time.Time
	LastError                    string
	DeadLetter                   *DeadLetter
}

var (
	importBatchRange = Range{"the number of messages", 0, 100}
	importFirstRange = Range{"the number of the first message", 0, maxRowKey}
	importTimeRange  = Range{"a time in Unix milliseconds", 1, never}
)

// Import stores the messages of an export called source that are numbered from
// first, but only if exactly that many of it have been stored in the queue before.
// Either way it returns the number to go on from, so a repeated import stores
// nothing twice. The queue's own limits do not apply, since they may have been
// lowered after the messages were sent. A purge forgets the count.
func (s *Service) Import(ctx context.Context, ref Ref, source string, first int64, messages []Imported) (next int64, stored int, err error) {
	if source == "" {
		return 0, 0, InvalidError("an import needs the name of its source")
	}
	err = cmp.Or(checkLabel("the source", source), importFirstRange.Check(&first), importBatchRange.Check(new(int64(len(messages)))))
	if err != nil {
		return 0, 0, err
	}
	// content is never empty, since any part of an empty blob is NULL.
	rows, content := make([]importRow, len(messages)), []byte{0}
	for i, m := range messages {
		if rows[i], err = m.row(&content, i); err != nil {
			return 0, 0, fmt.Errorf("message %d: %w", i, err)
		}
	}
	batch := db.MessagesImportIfNextParams{
		Account: ref.Account, Queue: ref.Name, Mark: importMemo + source, First: first, Drafts: jsonText(rows), Content: content,
	}
	var visibleAt []int64
	err = s.grow(ctx, int64(len(content)), func(tx session) (err error) {
		batch.Now = tx.now
		visibleAt, err = tx.MessagesImportIfNext(tx.ctx, batch)
		if next = first + int64(len(visibleAt)); err == nil && len(visibleAt) == 0 {
			next, err = tx.imported(ref, batch.Mark)
		}
		return err
	})
	if err != nil {
		return 0, 0, err
	}
	s.announceAll(ref, visibleAt)
	return next, len(visibleAt), nil
}

// imported returns how many messages of an import have been stored.
func (tx session) imported(ref Ref, mark string) (int64, error) {
	memos, err := tx.memos(ref, mark)
	if memo, begun := memos[mark]; begun {
		return strconv.ParseInt(memo.Answer, 10, 64)
	}
	if err == nil {
		_, err = tx.queue(ref)
	}
	return 0, err
}

// importRow is a message as MessagesImportIfNext reads it.
type importRow struct {
	UUID     string `json:"uuid"`
	Priority int64  `json:"priority"`
	Group    string `json:"group,omitempty"`
	// Rank rises through the batch from 1, and is left out of a plain message.
	Rank int `json:"rank,omitempty"`
	// These say where the properties and the body lie in the batch's content. SQL counts bytes from 1.
	At              int `json:"at"`
	PropertiesBytes int `json:"properties_bytes"`
	BodyAt          int `json:"body_at"`
	BodyBytes       int `json:"body_bytes"`

	SentAt           *int64 `json:"sent_at,omitempty"`
	VisibleAt        *int64 `json:"visible_at,omitempty"`
	ExpiresAt        *int64 `json:"expires_at,omitempty"`
	LastError        string `json:"last_error,omitempty"`
	Origin           string `json:"origin,omitempty"`
	DeadReason       string `json:"dead_reason,omitempty"`
	DeadAt           *int64 `json:"dead_at,omitempty"`
	DeadReceiveCount *int64 `json:"dead_receive_count,omitempty"`
}

// row checks the message that has a place in its batch, and appends its properties and body to content.
func (m Imported) row(content *[]byte, place int) (importRow, error) {
	faults := []error{m.check(&Widest)}
	milliseconds := func(t time.Time) *int64 {
		if t.IsZero() {
			return nil
		}
		at := min(t.UnixMilli(), never)
		faults = append(faults, importTimeRange.Check(&at))
		return &at
	}
	row := importRow{
		SentAt: milliseconds(m.SentAt), VisibleAt: milliseconds(m.VisibleAt), ExpiresAt: milliseconds(m.ExpiresAt),
		LastError: errorText(m.LastError), Origin: m.Origin,
	}
	if m.Origin != "" {
		faults = append(faults, CheckName(m.Origin))
	}
	if dead := m.DeadLetter; dead != nil {
		row.DeadReason, row.DeadAt, row.DeadReceiveCount = dead.Reason, milliseconds(dead.At), &dead.ReceiveCount
		if dead.Reason != reasonMaxReceives && dead.Reason != reasonRejected || dead.ReceiveCount < 0 || dead.ReceiveCount > maxRowKey {
			faults = append(faults, InvalidError("a dead letter's reason is max-receives or rejected, and its receive count is not negative"))
		}
	}
	if m.Size() > MaxMessageBytes+uncheckedBodyBytes {
		faults = append(faults, &TooLargeError{Limit: MaxMessageBytes})
	}
	if err := cmp.Or(faults...); err != nil {
		return importRow{}, err
	}
	id := newStoredID()
	row.UUID, row.Priority, row.Group = hex.EncodeToString(id[:]), valueOr(m.Priority, defaultPriority), m.Group
	if m.Group != "" {
		row.Rank = place + 1
	}
	row.At = len(*content) + 1
	*content = appendProperties(*content, m.Properties)
	row.BodyAt, row.BodyBytes = len(*content)+1, len(m.Body)
	row.PropertiesBytes = row.BodyAt - row.At
	*content = append(*content, m.Body...)
	return row, nil
}
