package queue

import (
	"cmp"
	"math"
	"slices"

	"github.com/dibsq/dibsq/functions/internal/db"
)

const (
	// The worst that a dialect makes of a message: "&" becomes "&amp;", and each
	// property and the message itself gets its elements.
	maxEscapeGrowth = 5
	maxMarkupBytes  = 8 << 10
	// maxBatchBytes bounds the memory of a batch or a page. It holds 32 messages of 64 KiB.
	maxBatchBytes = 5 << 19
)

// byteBudget is how many stored bytes a reply of count messages can take.
func (s *Service) byteBudget(count int64) int64 {
	if s.MaxReplyBytes == 0 {
		return maxBatchBytes
	}
	return min(maxBatchBytes, (s.MaxReplyBytes-count*maxMarkupBytes)/maxEscapeGrowth)
}

// portion is how much one reply may hold.
type portion struct {
	count, bytes int64
}

// of returns the first entries that fit, and always one if there is any.
func (p portion) of(entries []entry) []entry {
	var bytes int64
	for i, e := range entries {
		if bytes += e.Bytes; int64(i) == p.count || i > 0 && bytes > p.bytes {
			return entries[:i]
		}
	}
	return entries
}

func inDeliveryOrder(a, b entry) int {
	return cmp.Or(cmp.Compare(a.Priority, b.Priority), cmp.Compare(a.VisibleAt, b.VisibleAt), cmp.Compare(a.ID, b.ID))
}

// head is what a look found at the front of a queue.
type head struct {
	storageID, waitSeconds, maxReceives int64
	deadLetterQueue                     string
	// dueAt is when a message may next be delivered, and 0 if the queue has none.
	dueAt int64

	// live and usedUp are the visible messages, in delivery order.
	live, usedUp []entry
	// expired is set if an expired message is visible, or may be what a group waits for.
	expired bool
	// longRun is set with expired if there are more of them than one batch would clear.
	longRun bool
}

// blocked reports whether dead messages must be cleared away before a claim can succeed.
func (h head) blocked() bool { return h.expired || len(h.usedUp) > 0 }

// look describes the first count visible messages of a queue.
func (tx session) look(ref Ref, count int64) (head, error) {
	rows, err := tx.QueueGetHead(tx.ctx, db.QueueGetHeadParams{Account: ref.Account, Queue: ref.Name, Now: tx.now, Count: count, Batch: sweepRows})
	if err != nil || len(rows) == 0 {
		return head{}, cmp.Or(err, ErrNoQueue)
	}
	q := rows[0]
	h := head{storageID: q.StorageID, waitSeconds: q.WaitSeconds, maxReceives: q.MaxReceives, deadLetterQueue: q.DeadLetterQueue, dueAt: q.DueAt}
	if q.FreesAt != 0 {
		h.dueAt, h.expired = min(h.dueAt, q.FreesAt), q.FreesAt <= tx.now
	}
	for _, row := range rows {
		if row.ID == nil {
			break
		}
		e := entry{
			ID: *row.ID, Token: row.Token, Priority: *row.Priority, VisibleAt: *row.VisibleAt, ExpiresAt: *row.ExpiresAt,
			ReceiveCount: *row.ReceiveCount, Verdict: row.Verdict, GroupID: row.GroupID, Sequence: row.Sequence, Bytes: row.Bytes,
		}
		switch {
		case e.ExpiresAt <= tx.now:
			h.expired = true
		case e.isUsedUp(h.maxReceives):
			h.usedUp = append(h.usedUp, e)
		default:
			h.live = append(h.live, e)
		}
	}
	h.longRun = h.expired && q.LongRun != 0
	slices.SortFunc(h.live, inDeliveryOrder)
	return h, nil
}

// longRunRows is a request's part in clearing a long run. It is small, so that live
// messages do not wait for the run, and sweeps do the rest.
const longRunRows = 4

// clear removes a batch of the dead messages that a look found, for good, so that no later receive pays for them.
func (tx session) clear(ref Ref, h head) (removed removal, err error) {
	removed.from = ref
	if len(h.usedUp) > 0 {
		if removed, err = tx.deadLetter(ref, deadLetterTarget(ref.Name, h.deadLetterQueue), h.usedUp); err != nil {
			return removal{}, err
		}
	}
	if h.expired {
		count := int64(sweepRows)
		if h.longRun {
			count = longRunRows
		}
		expiries, err := tx.deleteExpired(map[int64]Ref{h.storageID: ref}, count)
		if err != nil {
			return removal{}, err
		}
		for _, e := range expiries {
			removed.expired, removed.freed = e.expired, removed.freed+e.freed
		}
	}
	return removed, nil
}

// The search behind a run of expired messages starts small, and gives up after about 10,000 hidden ones.
var searchSteps = []int64{32, 512, 2048, 2048, 2048, 2048, 2048}

// searchRest is how long a poll waits before it tries again after a search that gave up, in milliseconds.
const searchRest = 100

// pastExpired finds deliverable messages when a long run of expired ones lies at
// the head. It walks the live messages in order of expiry, which for equal times
// to live is the order of their sends. If it finds none, dueAt is when to try again.
func (tx session) pastExpired(h head, wanted portion) (found []entry, dueAt int64, err error) {
	dueAt = math.MaxInt64
	after := entry{ExpiresAt: tx.now, ID: maxRowKey}
	for _, count := range searchSteps {
		entries, err := tx.byExpiry(h.storageID, after.ExpiresAt, after.ID, count)
		if err != nil {
			return nil, 0, err
		}
		for _, e := range entries {
			switch after = e; {
			case e.Waiting != 0 || e.isUsedUp(h.maxReceives):
				dueAt = min(dueAt, tx.now+searchRest) // clearing the run may free or move it
			case e.VisibleAt > tx.now:
				dueAt = min(dueAt, e.VisibleAt)
			default:
				found = append(found, e)
			}
		}
		if int64(len(entries)) < count {
			break
		}
		if dueAt = min(dueAt, tx.now+searchRest); int64(len(found)) >= wanted.count {
			break
		}
	}
	slices.SortFunc(found, inDeliveryOrder)
	if dueAt == math.MaxInt64 {
		dueAt = 0
	}
	return wanted.of(found), dueAt, nil
}

// groupRuns chooses all it can of the first live message's group, up to a member
// that is hidden or dead, and then goes on to the next message and its group.
func (tx session) groupRuns(h head, wanted portion) ([]entry, error) {
	var groups []string
	for _, first := range wanted.of(h.live) {
		if first.GroupID != nil {
			groups = append(groups, *first.GroupID)
		}
	}
	rows, err := tx.MessagesListGroupRuns(tx.ctx, db.MessagesListGroupRunsParams{StorageID: h.storageID, GroupIDs: jsonText(groups), Count: wanted.count})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(rows, func(a, b db.MessagesListGroupRunsRow) int { return cmp.Compare(*a.Sequence, *b.Sequence) })
	var chosen []entry
	for _, first := range wanted.of(h.live) {
		chosen = append(chosen, first)
		for _, row := range rows {
			next := entry(row)
			if first.GroupID == nil || *next.GroupID != *first.GroupID || *next.Sequence <= *first.Sequence {
				continue
			}
			if next.VisibleAt > tx.now || next.ExpiresAt <= tx.now || next.isUsedUp(h.maxReceives) {
				break
			}
			chosen = append(chosen, next)
		}
	}
	return wanted.of(chosen), nil
}
