// Package logs keeps a slow, full or closed log from stopping the server.
package logs

import (
	"bytes"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxBacklog is about a second of request records at full load.
	maxBacklog = 4 << 20
	// pause follows each write, so that a busy server logs many lines in one system call.
	pause = 5 * time.Millisecond
	// closeTimeout is how long a log that nobody reads can delay the process's exit.
	closeTimeout = 2 * time.Second
)

// Writer passes whole lines to another writer from a goroutine of its own. It
// never blocks and never fails: lines that cannot be written are dropped and counted.
type Writer struct {
	out     io.Writer
	dropped atomic.Int64

	mu      sync.Mutex
	backlog []byte
	resumed func(dropped int64)

	wake            chan struct{}
	closing, closed chan struct{}
}

// NewWriter starts a Writer, which must be closed.
func NewWriter(out io.Writer) *Writer {
	w := &Writer{out: out, wake: make(chan struct{}, 1), closing: make(chan struct{}), closed: make(chan struct{})}
	go w.run()
	return w
}

// OnResume sets a function that is called when writing works again after lines
// were dropped. It may write to w, to leave a note of the gap in the log itself.
func (w *Writer) OnResume(resumed func(dropped int64)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.resumed = resumed
}

// Dropped returns how many lines have been dropped.
func (w *Writer) Dropped() int64 { return w.dropped.Load() }

// Write queues lines, or drops them if the backlog is full.
func (w *Writer) Write(lines []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.backlog) >= maxBacklog {
		w.drop(lines)
		return len(lines), nil
	}
	w.backlog = append(w.backlog, lines...)
	select {
	case w.wake <- struct{}{}:
	default:
	}
	return len(lines), nil
}

// Close writes what is left, unless that takes too long.
func (w *Writer) Close() {
	close(w.closing)
	select {
	case <-w.closed:
	case <-time.After(closeTimeout):
	}
}

func (w *Writer) drop(lines []byte) { w.dropped.Add(int64(bytes.Count(lines, []byte("\n")))) }

func (w *Writer) run() {
	defer close(w.closed)
	var batch []byte
	var reported int64
	for {
		select {
		case <-w.wake:
		case <-w.closing:
			if len(w.wake) == 0 {
				return
			}
			<-w.wake
		}
		w.mu.Lock()
		batch, w.backlog = w.backlog, batch[:0]
		resumed := w.resumed
		w.mu.Unlock()
		if len(batch) == 0 {
			continue
		}

		written, err := w.out.Write(batch)
		w.drop(batch[written:])
		// The note is written with the next batch, so it needs room in the backlog.
		if dropped := w.Dropped(); err == nil && dropped > reported && resumed != nil && w.hasRoom() {
			resumed(dropped - reported)
			reported = dropped
		}
		if cap(batch) >= maxBacklog/4 {
			batch = nil // Give back the memory that a stall took.
		}
		time.Sleep(pause)
	}
}

func (w *Writer) hasRoom() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.backlog) < maxBacklog/2
}
