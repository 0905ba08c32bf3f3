package queue

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode"

	"github.com/dibsq/dibsq/functions/internal/db"
)

const (
	// maxSearched bounds the messages whose bodies one page searches.
	maxSearched      = 256
	maxContainsBytes = 1 << 10
)

// Filter narrows a walk through a queue. The zero Filter passes every message.
type Filter struct {
	State State
	// Group also gives the walk that group's order.
	Group string
	// Contains is plain text that the body holds, in any letter case.
	Contains string
	// Ordered walks the plain messages and then each group in its order. Unlike delivery
	// order, it meets every message that stays in the queue exactly once.
	Ordered bool
}

// Page is one step of a walk. It reads a bounded number of rows, so it may be empty and still have a next.
type Page struct {
	Messages []Message
	// Next is the cursor to go on with, or empty at the end.
	Next string
	// Examined counts the rows that the page has passed.
	Examined int
}

// Search returns up to count of a queue's messages after a cursor, hidden ones too, and changes
// nothing. In delivery order, a message whose lease changes between two pages may appear in both or in neither.
func (s *Service) Search(ctx context.Context, ref Ref, f Filter, after string, count int64) (page Page, err error) {
	if len(f.Contains) > maxContainsBytes {
		return Page{}, InvalidError("the text to search for is longer than 1024 bytes")
	}
	if err := cmp.Or(PageRange.Check(&count), CheckGroup(f.Group), checkText("the text to search for", f.Contains)); err != nil {
		return Page{}, err
	}
	w, err := newWalk(ref, f, after)
	if err != nil {
		return Page{}, err
	}
	read := portion{count, s.byteBudget(count)}
	if f.Contains != "" {
		read.count = maxSearched
	}
	var stops []stop
	var rows []db.Message
	var now int64
	// endAt makes a row the last of the page, although the walk has gone further.
	endAt := func(row db.Message) {
		at := slices.IndexFunc(stops, func(s stop) bool { return s.key == row.ID })
		w.at, w.ended, w.examined = stops[at].after, false, w.examined-len(stops[at+1:])
		stops = stops[:at+1]
	}
	err = s.read(ctx, func(tx session) (err error) {
		now = tx.now
		if stops, err = w.next(tx, int(read.count)); err != nil {
			return err
		}
		if rows, err = tx.rowsAt(ref, stops); err != nil {
			return err
		}
		if fitting := read.ofRows(rows); len(fitting) < len(rows) {
			rows = fitting
			endAt(rows[len(rows)-1])
		}
		rows, err = tx.withPayloads(rows)
		return err
	})
	if err != nil {
		return Page{}, err
	}
	// A row was read a moment after the walk met it, and may have changed since.
	wanted := foldCase(f.Contains)
	rows = slices.DeleteFunc(rows, func(row db.Message) bool {
		return f.State != "" && entryOf(row).state(now) != f.State || f.Group != "" && orZero(row.GroupID) != f.Group ||
			wanted != "" && !strings.Contains(foldCase(string(row.Body)), wanted)
	})
	if int64(len(rows)) > count {
		rows = rows[:count]
		endAt(rows[count-1])
	}
	messages, err := messagesFrom(rows, now)
	return Page{Messages: messages, Next: w.cursor(), Examined: w.examined}, err
}

// foldCase goes through the upper case, so that letters with two lower cases, such as sigma, match.
func foldCase(text string) string {
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, text)
}
