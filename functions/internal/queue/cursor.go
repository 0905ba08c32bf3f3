package queue

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
)

// leg is the index that a walk is following.
type leg int

const (
	// inOrder is delivery order, with the messages that wait in a group last.
	inOrder leg = iota
	// byExpiry, for plain messages, and then byGroup meet each message once, whatever happens to its lease.
	byExpiry
	byGroup
)

// waitingLane is added to the priority of a waiting message in a cursor, which so keeps the form that format 1 gave it.
const waitingLane = 100

// cursor is a place in a walk through a queue.
type cursor struct {
	leg leg
	// inOrder uses lane, at and row; byExpiry at and row; byGroup group, and at for the sequence.
	lane, at, row int64
	group         string
	// startedAt is when the walk began.
	startedAt int64
}

func (c cursor) String() string {
	first := strconv.FormatInt(c.lane, 10)
	switch c.leg {
	case byExpiry:
		first = "e"
	case byGroup:
		first = "g" + base64.RawURLEncoding.EncodeToString([]byte(c.group))
	}
	return fmt.Sprintf("%s.%d.%d.%d", first, c.at, c.row, c.startedAt)
}

var errCursor = InvalidError("the cursor is not one that an earlier reply gave")

// parseCursor reads what String wrote. Any other text fails to be written back the same.
func parseCursor(text string) (c cursor, err error) {
	first, rest, _ := strings.Cut(text, ".")
	switch {
	case first == "e":
		c.leg = byExpiry
	case strings.HasPrefix(first, "g"):
		group, _ := base64.RawURLEncoding.DecodeString(first[1:])
		c.leg, c.group = byGroup, string(group)
	default:
		c.lane, _ = strconv.ParseInt(first, 10, 64)
	}
	_, _ = fmt.Sscanf(rest, "%d.%d.%d", &c.at, &c.row, &c.startedAt)
	if c.String() != text || CheckGroup(c.group) != nil ||
		min(c.lane, c.at, c.row, c.startedAt) < 0 || max(c.lane, c.at, c.row, c.startedAt) > maxRowKey {
		return cursor{}, errCursor
	}
	return c, nil
}

// past returns the cursor that comes just after an entry of c's leg.
func (c cursor) past(e entry) cursor {
	switch c.leg {
	case inOrder:
		c.lane, c.at, c.row = e.Waiting*waitingLane+e.Priority, e.VisibleAt, e.ID
	case byExpiry:
		c.at, c.row = e.ExpiresAt, e.ID
	case byGroup:
		c.group, c.at, c.row = *e.GroupID, *e.Sequence, 0
	}
	return c
}
