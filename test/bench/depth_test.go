package bench

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/harness"
)

const (
	million = 1_000_000
	deep    = "deep"
)

// backlog is stored messages, with their times in hours from now. Priority 1 puts them ahead of what is sent.
type backlog struct {
	name                                 string
	priority, visible, expires, receives int
	group                                string
}

var (
	waiting = backlog{"ready", 8, -1, 24, 0, ""}
	expired = backlog{"expired", 1, -2, -1, 0, ""}
	hidden  = []backlog{{"leased", 1, 1, 24, 1, ""}, {"delayed", 1, 1, 24, 0, ""}, {"behind one group", 1, 1, 24, 0, "blocked"}}
)

// store writes a new database directly, since sending a million takes minutes.
func (l backlog) store(b *testing.B, count int) string {
	file := newFile(b)
	server := startDibsq(b, file)
	require.NoError(b, connect(b, server.URL, deep).create())
	require.Zero(b, server.Stop())

	db, err := sql.Open("sqlite", file+"?_pragma=journal_mode(off)&_pragma=cache_size(-200000)")
	require.NoError(b, err)
	_, err = db.Exec(`
		WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?1)
		INSERT INTO messages_v2 (uuid, storage_id, priority, visible_at, expires_at, sent_at, receive_count, token, properties, body,
		                         group_id, waiting, sequence)
		SELECT x'00000000000080008000000000000000', (SELECT storage_id FROM queues_v2), ?3, ?2 + 3600000 * ?4 + i, ?2 + 3600000 * ?5 + i, ?2, ?6,
		       randomblob(16), x'', CAST(hex(zeroblob(?7 / 2)) AS BLOB),
		       nullif(?8, ''), ?8 <> '', CASE WHEN ?8 <> '' THEN i END
		FROM n`, count, time.Now().UnixMilli(), l.priority, l.visible, l.expires, l.receives, messageBytes, l.group)
	require.NoError(b, err)
	require.NoError(b, db.Close())
	return file
}

func discard(b *testing.B, server harness.Server, file string) {
	require.Zero(b, server.Stop())
	require.NoError(b, os.RemoveAll(filepath.Dir(file)))
}

func BenchmarkDepth(b *testing.B) {
	row := table(b, "stored\t\tcycles /s\tmedian\tp99\tof empty\tpeak memory\tstart to first reply")
	empty := startDibsq(b, newFile(b))
	for _, l := range append([]backlog{waiting}, append(hidden, expired)...) {
		file := l.store(b, million)
		started := time.Now()
		server := startDibsq(b, file)
		c := connect(b, server.URL, deep)
		require.NoError(b, c.create())
		startTime := time.Since(started)

		var loaded, bare []result
		for range rounds {
			loaded = append(loaded, cycles.run(b, server.URL, deep, manyClients, roundTime))
			bare = append(bare, cycles.run(b, empty.URL, deep, manyClients, roundTime))
		}
		row("%d\t%s\t%s\t%.2f\t%s\t%s", million, l.name, middle(loaded), middle(loaded).perSecond/middle(bare).perSecond,
			mib(memory(b, server.Process, "VmHWM")), ms(startTime))
		discard(b, server, file)
	}
}

// repeatedly calls step until the function that it returns is called, which tells how often it did.
func repeatedly(b *testing.B, step func() error) (stop func() int) {
	var stopped atomic.Bool
	count, failure := 0, make(chan error)
	go func() {
		var err error
		for ; err == nil && !stopped.Load(); count++ {
			err = step()
		}
		failure <- err
	}()
	return func() int {
		stopped.Store(true)
		require.NoError(b, <-failure)
		return count
	}
}

func (c *client) count() error { return c.do("GET", "", "", "comp", "metadata") }

func BenchmarkNeighbours(b *testing.B) {
	const lasting = 5 * time.Second
	row := table(b, "a queue of a million is\tin\tanother queue's updates /s\tmedian\tp99\tworst")
	file := waiting.store(b, million)
	server := startDibsq(b, file)
	c := connect(b, server.URL, deep)
	stop := repeatedly(b, c.count)
	other := updates.run(b, server.URL, "other", manyClients, lasting)
	row("counted\t%s\t%s\t%s", ms(lasting/time.Duration(stop())), other, ms(other.worst))

	// The load goes on while sweeps free the rows. Deleting a queue retires its storage in the same way.
	took := make(chan string, 1)
	time.AfterFunc(time.Second, func() {
		started := time.Now()
		if err := c.do("DELETE", "/messages", ""); err != nil {
			b.Error(err)
		}
		took <- ms(time.Since(started))
	})
	other = updates.run(b, server.URL, "other", manyClients, lasting)
	row("purged\t%s\t%s\t%s", <-took, other, ms(other.worst))
	discard(b, server, file)
}

func BenchmarkDisk(b *testing.B) {
	const readers, spell = 2, 5 * time.Second
	row := table(b, fmt.Sprintf("after\tcycles /s, with %d readers\tmedian\tp99\tfile\tlargest WAL", readers))
	file := waiting.store(b, million/10)
	server := startDibsq(b, file)
	for range readers {
		defer repeatedly(b, connect(b, server.URL, deep).count)()
	}
	for i := range 4 {
		var largest int64
		stop := repeatedly(b, func() error {
			time.Sleep(10 * time.Millisecond)
			info, err := os.Stat(file + "-wal")
			if err == nil {
				largest = max(largest, info.Size())
			}
			return err
		})
		load := cycles.run(b, server.URL, deep, manyClients, spell)
		stop()
		row("%s\t%s\t%s\t%s", time.Duration(i+1)*spell, load, mib(fileSize(b, file)), mib(largest))
	}
}
