package bench

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dibsq/dibsq/internal/apiv1"
	"github.com/dibsq/dibsq/test/internal/harness"
)

// emptyReceiver answers each push at once, after calling arrived.
func emptyReceiver(b *testing.B, arrived func()) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		arrived()
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(http.StatusNoContent)
	}))
	b.Cleanup(server.Close)
	return server.URL
}

func BenchmarkPushLatency(b *testing.B) {
	const sends = 500
	row := table(b, "from\tto the receiver's request, median\tp99")
	q, arrivals := startDibsq(b, newFile(b)).NewPushQueue(b, ""), make(chan time.Time, 1)
	q.PushTo(b, emptyReceiver(b, func() { arrivals <- time.Now() }))
	fromStart, fromReply := make([]time.Duration, sends), make([]time.Duration, sends)
	for i := range sends {
		started := time.Now()
		q.Send(b, strings.Repeat("x", messageBytes), "")
		replied := time.Now()
		arrived := <-arrivals
		fromStart[i], fromReply[i] = arrived.Sub(started), arrived.Sub(replied)
		// Each send should find the queue idle, as the first after a quiet spell does.
		time.Sleep(5 * time.Millisecond)
	}
	reply, start := summarize(fromReply, 1), summarize(fromStart, 1)
	row("the send's reply\t%s\t%s", ms(reply.median), ms(reply.p99))
	row("the send's start\t%s\t%s", ms(start.median), ms(start.p99))
}

// BenchmarkPushRate times a backlog of 1 KiB messages, from setting the push until the last request.
func BenchmarkPushRate(b *testing.B) {
	const backlog = 256 * apiv1.MaxBatch
	row := table(b, "concurrency\tmessages a second\tserver CPU for each")
	draft := `{"body": "` + strings.Repeat("x", messageBytes) + `"}`
	batch := `{"messages": [` + strings.Repeat(draft+",", apiv1.MaxBatch-1) + draft + `]}`
	for _, concurrency := range []int{4, 16, 64} {
		server := startDibsq(b, newFile(b))
		q := server.NewPushQueue(b, "")
		for range backlog / apiv1.MaxBatch {
			harness.API[any](b, q.Target, "POST", "/"+q.Name+"/batch", batch)
		}
		var count atomic.Int64
		done := make(chan struct{})
		url := emptyReceiver(b, func() {
			if count.Add(1) == backlog {
				close(done)
			}
		})
		started, before := time.Now(), cpuTime(b, server.Process)
		q.PushTo(b, url, `"concurrency": `+strconv.Itoa(concurrency))
		select {
		case <-done:
		case <-time.After(5 * time.Minute):
			b.Fatalf("only %d of %d messages were pushed", count.Load(), backlog)
		}
		row("%d\t%.0f\t%s", concurrency, backlog/time.Since(started).Seconds(), ms((cpuTime(b, server.Process)-before)/backlog))
		q.AwaitCount(b, 0)
		server.Stop()
	}
}

func BenchmarkPushIdle(b *testing.B) {
	const queues, watched = 1000, 20 * time.Second
	row := table(b, "idle push queues\tof a core\tmemory")
	server := startDibsq(b, newFile(b))
	url := emptyReceiver(b, func() { b.Error("an idle queue pushed") })
	for range queues {
		server.NewPushQueue(b, "").PushTo(b, url)
	}
	time.Sleep(2 * time.Second)
	before := cpuTime(b, server.Process)
	time.Sleep(watched)
	used := cpuTime(b, server.Process) - before
	row("%d\t%.2f%%\t%s", queues, 100*used.Seconds()/watched.Seconds(), mib(memory(b, server.Process, "VmRSS")))
}
