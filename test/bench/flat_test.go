package bench

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/functions"
	"github.com/dibsq/dibsq/internal/apiv1"
	"github.com/dibsq/dibsq/sql/sqlite"
	"github.com/dibsq/dibsq/test/internal/harness"
)

// BenchmarkFlat times the calls whose cost must not grow with a queue. The handler is in this process, so that nothing sweeps.
func BenchmarkFlat(b *testing.B) {
	row := table(b, "\tat 10,000\tat 1,000,000\tratio")
	shallow, deepest := flatCosts(b, 10_000), flatCosts(b, million)
	for i, name := range []string{"a count", "a late page of a browse", "a look-up by id", "a page of a search", "the first receive behind the expired"} {
		row("%s\t%s\t%s\t%.2f", name, ms(shallow[i]), ms(deepest[i]), deepest[i].Seconds()/shallow[i].Seconds())
	}
}

func flatCosts(b *testing.B, count int) (costs []time.Duration) {
	file := waiting.store(b, count)
	db, err := sqlite.Open(b.Context(), file)
	require.NoError(b, err)
	clock := harness.NewClock()
	target, _ := harness.Embed(b, db, clock)
	c := connect(b, target.URL, deep)
	timed := func(times int, method, path string) {
		costs = append(costs, medianOf(times, func() time.Duration {
			started := time.Now()
			require.NoError(b, c.json(method, path, ""))
			return time.Since(started)
		}))
	}
	first := harness.API[apiv1.Messages](b, target, "GET", "/"+deep+"/messages?limit=1", "").Messages[0]
	late := fmt.Sprintf("/messages?cursor=8.%d.0.1", first.VisibleAt.UnixMilli()+int64(count)-100)
	timed(21, "GET", "")
	timed(21, "GET", late)
	timed(21, "GET", "/messages/"+c.between(`"id":"`, `"`)[0])
	timed(21, "GET", "/messages?contains=needle")

	clock.Advance(48 * time.Hour)
	require.NoError(b, c.json("POST", "/messages", `{"body":"live"}`))
	timed(1, "POST", "/receive")
	require.Equal(b, []string{"live"}, c.between(`"body":"`, `"`))
	require.NoError(b, db.Close())
	require.NoError(b, os.Remove(file))
	return costs
}

// BenchmarkSweeps has every lease of many queues lapse at once, on its last receive.
func BenchmarkSweeps(b *testing.B) {
	const queues = 10_000
	row := table(b, "queues\tdead letters /s")
	db, err := sqlite.Open(b.Context(), newFile(b))
	require.NoError(b, err)
	defer db.Close()
	clock := harness.NewClock()
	target, handler := harness.Embed(b, db, clock)
	c := connect(b, target.URL, "")
	for i := range queues {
		c.name = fmt.Sprint("queue-", i)
		require.NoError(b, steps(
			func() error { return c.json("PUT", "", `{"max_receives":1}`) },
			func() error { return c.json("POST", "/messages", `{"body":"`+messageText+`"}`) },
			func() error { return c.json("POST", "/receive", "") }))
	}
	clock.Advance(time.Minute)
	started := time.Now()
	for next := clock.Now(); next.Equal(clock.Now()); {
		next, err = handler.Sweep(b.Context())
		require.NoError(b, err)
	}
	took := time.Since(started)
	counts, err := handler.Counts(b.Context(), functions.DevAccount().Name)
	require.NoError(b, err)
	moved := 0
	for _, q := range counts {
		if q.Ready > 0 && strings.HasSuffix(q.Queue, "-poison") {
			moved++
		}
	}
	require.Equal(b, queues, moved)
	row("%d\t%.0f", queues, queues/took.Seconds())
}
