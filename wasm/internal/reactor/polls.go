package reactor

import (
	"context"
	"database/sql/driver"
	"math"
	"time"
)

// polls is a functions.Waiter that leaves the waiting to the host, since a
// module cannot sleep. It records what the host needs to know about one call.
type polls struct {
	// wait is an empty poll's queue, limit and due time, or else nulls.
	wait [3]driver.Value
	// ready holds a queue, a count and a delay for each announcement.
	ready []driver.Value
}

func (p *polls) Wait(_ context.Context, queue string, attempt func() (limit, due time.Duration)) {
	if limit, due := attempt(); limit > 0 {
		p.wait = [3]driver.Value{queue, milliseconds(limit), milliseconds(due)}
	}
}

func (p *polls) Ready(queue string, count int, after time.Duration) {
	if count > 0 {
		p.ready = append(p.ready, queue, int64(count), milliseconds(after))
	}
}

// milliseconds rounds up, so that the host does not come back too early.
func milliseconds(d time.Duration) int64 {
	return int64(math.Ceil(float64(d) / float64(time.Millisecond)))
}
