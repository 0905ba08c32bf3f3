package queue

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/dibsq/dibsq/functions/internal/db"
)

// The names of a queue's memos start with their kind. The schema knows importMemo too.
const (
	dedupMemo   = "id:"
	requestMemo = "request:"
	attemptMemo = "attempt:"
	importMemo  = "import:"
)

// scopeEnd parts a deduplication id from the group that it is limited to. Neither can hold it.
const scopeEnd = "\x1f"

// dedupKey names the memo that a repeat of this send will find, or is empty if there is to be none.
// place is the draft's place in its batch, which tells two equal messages of one request apart.
func (d Draft) dedupKey(place int) string {
	switch {
	case d.DedupID != "" && d.DedupInGroup:
		return dedupMemo + d.DedupID + scopeEnd + d.Group
	case d.DedupID != "":
		return dedupMemo + d.DedupID
	case d.RequestID == "":
		return ""
	}
	digest := sha256.New()
	digest.Write([]byte(jsonText([]any{d.RequestID, place, d.Group, d.Priority, d.Delay, d.TTL, d.Properties})))
	digest.Write([]byte(d.Body))
	return requestMemo + hex.EncodeToString(digest.Sum(nil)[:16])
}

// dedupIDIn returns the id that the sender chose, if a key holds one.
func dedupIDIn(key string) string {
	scoped, chosen := strings.CutPrefix(key, dedupMemo)
	if !chosen {
		return ""
	}
	id, _, _ := strings.Cut(scoped, scopeEnd)
	return id
}

// memos returns the queue's valid memos that have one of the names, by name.
func (tx session) memos(ref Ref, names ...string) (map[string]db.MemosGetRow, error) {
	if len(names) == 0 {
		return nil, nil
	}
	rows, err := tx.MemosGet(tx.ctx, db.MemosGetParams{Account: ref.Account, Queue: ref.Name, Names: jsonText(names), Now: tx.now})
	memos := make(map[string]db.MemosGetRow, len(rows))
	for _, row := range rows {
		memos[row.Name] = row
	}
	return memos, err
}

// repeat makes h the answer to a duplicate, from the memo that the first send left.
func (h *Held) repeat(answer string) error {
	var row, sentAt, visibleAt, expiresAt int64
	var stored uuid.UUID
	if err := json.Unmarshal([]byte(answer), &[]any{&row, &stored, &h.Sequence, &sentAt, &visibleAt, &expiresAt}); err != nil {
		return fmt.Errorf("the memo of a send: %w", err)
	}
	h.ID, h.Duplicate = messageID(row, stored), true
	h.SentAt, h.VisibleAt, h.ExpiresAt = time.UnixMilli(sentAt), time.UnixMilli(visibleAt), time.UnixMilli(expiresAt)
	return nil
}
