package queue

import (
	"cmp"
	"slices"

	"github.com/dibsq/dibsq/functions/internal/db"
)

// maxExamined bounds the rows that one page of a walk reads, whatever it finds.
const maxExamined = 1000

// walk goes through a queue's live messages a page at a time, reading no bodies.
type walk struct {
	ref    Ref
	filter Filter
	at     cursor
	// ended is set once there is nothing after at.
	ended    bool
	examined int

	storageID int64 // 0 until it is needed
}

// stop is a message that a walk has met, and the place just after it.
type stop struct {
	key   int64
	after cursor
}

// newWalk starts at a cursor, or at the beginning if it is empty.
func newWalk(ref Ref, f Filter, text string) (*walk, error) {
	start := cursor{}
	switch {
	case f.Group != "":
		start = cursor{leg: byGroup, group: f.Group}
	case f.Ordered:
		start.leg = byExpiry
	case f.State == Waiting:
		start.lane = waitingLane
	}
	if text == "" {
		return &walk{ref: ref, filter: f, at: start}, nil
	}
	at, err := parseCursor(text)
	if err != nil || at.leg != start.leg && (start.leg != byExpiry || at.leg != byGroup) || f.Group != "" && at.group != f.Group {
		return nil, errCursor
	}
	return &walk{ref: ref, filter: f, at: at}, nil
}

// next returns up to count messages that pass the filter's state. It may return none before the walk has ended.
func (w *walk) next(tx session, count int) (stops []stop, err error) {
	w.at.startedAt = cmp.Or(w.at.startedAt, tx.now)
	// One more than is wanted tells whether there is a next page.
	for step := count + 1; w.examined < maxExamined && !w.ended; step = min(2*step+64, maxExamined-w.examined) {
		entries, err := w.step(tx, int64(step))
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			wanted := w.wants(e, tx.now)
			if wanted && len(stops) == count {
				return stops, nil
			}
			if w.at, w.examined = w.at.past(e), w.examined+1; wanted {
				stops = append(stops, stop{e.ID, w.at})
			}
		}
		switch {
		case len(entries) == step:
			w.skipOtherStates(tx.now)
		case w.at.leg == byExpiry:
			w.at = cursor{leg: byGroup, startedAt: w.at.startedAt}
		default:
			w.ended = true
		}
	}
	return stops, nil
}

func (w *walk) wants(e entry, now int64) bool {
	return e.ExpiresAt > now && (w.filter.State == "" || e.state(now) == w.filter.State) && (w.at.leg != byExpiry || e.GroupID == nil)
}

// skipOtherStates jumps over the rest of a run in delivery order that cannot hold the wanted state.
func (w *walk) skipOtherStates(now int64) {
	switch state := w.filter.State; {
	case w.at.leg != inOrder:
	case (state == Ready || state == Delayed) && w.at.lane >= waitingLane:
		w.ended = true
	case state == Ready && w.at.at > now:
		w.at.at, w.at.row = maxRowKey, maxRowKey
	case (state == Leased || state == Delayed) && w.at.at <= now:
		w.at.at, w.at.row = now, maxRowKey
	}
}

// cursor is where the next page starts, or empty at the end.
func (w *walk) cursor() string {
	if w.ended {
		return ""
	}
	return w.at.String()
}

// step lists the count entries after the walk's place.
func (w *walk) step(tx session, count int64) ([]entry, error) {
	if w.at.leg == inOrder {
		return w.stepInOrder(tx, count)
	}
	if w.storageID == 0 {
		q, err := tx.QueueGet(tx.ctx, db.QueueGetParams{Account: w.ref.Account, Queue: w.ref.Name})
		if err != nil {
			return nil, orNoQueue(err)
		}
		w.storageID = q.StorageID
	}
	if w.at.leg == byExpiry {
		return tx.byExpiry(w.storageID, w.at.at, w.at.row, count)
	}
	rows, err := tx.MessagesWalkByGroup(tx.ctx, db.MessagesWalkByGroupParams{
		StorageID: w.storageID, GroupID: &w.at.group, Sequence: &w.at.at, LaterGroups: flag(w.filter.Group == ""), Count: count,
	})
	entries := make([]entry, len(rows))
	for i, row := range rows {
		entries[i] = entry(row)
	}
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(*a.GroupID, *b.GroupID), cmp.Compare(*a.Sequence, *b.Sequence))
	})
	return entries, err
}

func (w *walk) stepInOrder(tx session, count int64) ([]entry, error) {
	rows, err := tx.MessagesWalkInOrder(tx.ctx, db.MessagesWalkInOrderParams{
		Account: w.ref.Account, Queue: w.ref.Name, Count: count,
		Waiting: w.at.lane / waitingLane, Priority: w.at.lane % waitingLane, VisibleAt: w.at.at, ID: w.at.row,
	})
	if err == nil && len(rows) == 0 && w.examined == 0 {
		_, err = tx.queue(w.ref)
	}
	entries := make([]entry, len(rows))
	for i, row := range rows {
		entries[i] = entry{ID: row.ID, Waiting: row.Waiting, Priority: row.Priority, VisibleAt: row.VisibleAt, ExpiresAt: row.ExpiresAt, ReceiveCount: row.ReceiveCount}
	}
	return entries, err
}

// byExpiry lists the count entries of a storage that come after an expiry and a key.
func (tx session) byExpiry(storageID, expiresAt, key, count int64) ([]entry, error) {
	rows, err := tx.MessagesWalkByExpiry(tx.ctx, db.MessagesWalkByExpiryParams{StorageID: storageID, ExpiresAt: expiresAt, ID: key, Count: count})
	entries := make([]entry, len(rows))
	for i, row := range rows {
		entries[i] = entry(row)
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.ExpiresAt, b.ExpiresAt), cmp.Compare(a.ID, b.ID)) })
	return entries, err
}

// rowsAt reads the messages at the stops, in their order, without large payloads.
func (tx session) rowsAt(ref Ref, stops []stop) ([]db.Message, error) {
	keys := make([]int64, len(stops))
	for i, s := range stops {
		keys[i] = s.key
	}
	return tx.messagesByKey(ref, keys)
}
