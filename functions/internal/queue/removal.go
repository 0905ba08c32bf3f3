package queue

import (
	"cmp"
	"maps"
	"slices"

	"github.com/dibsq/dibsq/functions/internal/db"
)

// removal is what one write took out of a queue without a consumer deleting it.
type removal struct {
	from                  Ref
	expired, deadLettered int
	// freed counts the grouped ones among them, each of which may have freed the next of its group.
	freed  int
	target string
}

// report is called once the removal is durable.
func (s *Service) report(r removal) {
	s.wake(Ref{r.from.Account, r.target}, r.deadLettered)
	s.wake(r.from, r.freed)
	if r.expired > 0 || r.deadLettered > 0 {
		s.Removed(r.from, r.expired, r.deadLettered)
	}
}

// deleteExpired deletes up to count expired messages in all from queues, which are by storage id.
func (tx session) deleteExpired(queues map[int64]Ref, count int64) ([]removal, error) {
	rows, err := tx.MessagesDeleteExpired(tx.ctx, db.MessagesDeleteExpiredParams{
		StorageIDs: jsonText(slices.Sorted(maps.Keys(queues))), Now: tx.now, Count: count,
	})
	removals := map[int64]removal{}
	for _, row := range rows {
		r := removals[row.StorageID]
		r.from, r.expired, r.freed = queues[row.StorageID], r.expired+1, r.freed+int(flag(row.Sequence != nil))
		removals[row.StorageID] = r
	}
	return slices.Collect(maps.Values(removals)), err
}

// deadLetter moves used-up messages to target, which it creates if it is missing.
func (tx session) deadLetter(ref Ref, target string, usedUp []entry) (r removal, err error) {
	r = removal{from: ref, target: target}
	if r.deadLettered, r.freed, err = tx.move(ref, target, usedUp, moveOptions{dead: true}); err == nil && r.deadLettered == 0 {
		if _, _, err = tx.create(Ref{ref.Account, target}, DefaultSettings, Labels{}); err == nil {
			r.deadLettered, r.freed, err = tx.move(ref, target, usedUp, moveOptions{dead: true})
		}
	}
	return r, err
}

type moveOptions struct {
	// dead makes dead letters of the messages. Otherwise they arrive as if sent anew.
	dead bool
	// whole moves none of them unless it can move all.
	whole bool
}

// move moves those of the entries that are visible and unchanged to target. It
// returns how many that were, and how many of them were grouped.
func (tx session) move(ref Ref, target string, entries []entry, how moveOptions) (moved, grouped int, err error) {
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(orZero(a.Sequence), orZero(b.Sequence)) })
	sequences, err := tx.MessagesMoveIfUnchanged(tx.ctx, db.MessagesMoveIfUnchangedParams{
		Account: ref.Account, Queue: ref.Name, Target: target, Now: tx.now, Chosen: tokenList(entries),
		Dead: flag(how.dead), Whole: flag(how.whole),
	})
	for _, sequence := range sequences {
		grouped += int(flag(sequence != nil))
	}
	return len(sequences), grouped, err
}
