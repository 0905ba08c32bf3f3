// Package waitroom holds long polls for a host that can block a goroutine.
//
// When messages arrive it wakes one waiter for each. Other processes' sends are
// not announced, so one waiter of each queue also polls the store on a timer.
package waitroom

import (
	"container/list"
	"context"
	"math"
	"sync"
	"time"
)

const (
	firstPoll = 50 * time.Millisecond
	maxPoll   = time.Second
	// pollSpacing stretches the interval when many queues are watched, so that
	// all their polls together stay under 50 a second.
	pollSpacing = 20 * time.Millisecond
	// replyMargin is how long before its context's deadline a poll ends, so that it has time to reply.
	replyMargin = time.Second
)

// signal is why a waiter is woken.
type signal int

const (
	none signal = iota
	// message means that one message has become visible.
	message
	// probe means that messages may have become visible. A waiter that finds
	// some passes the probe to the next, until one finds nothing.
	probe
)

// Room holds the waiting long polls of every queue.
type Room struct {
	draining <-chan struct{}

	mu    sync.Mutex
	lines map[string]*line
}

// line holds the waiters of one queue, and the timer that they share.
type line struct {
	members int
	// idle holds each *waiter that has no signal, longest waiting first.
	idle    list.List
	timer   *time.Timer
	probeAt time.Time // zero when the timer is not running
	backoff time.Duration
}

type waiter struct {
	signals chan signal
	place   *list.Element // nil while it has a signal
}

// New returns an empty room. Once draining is closed, polls return without waiting.
func New(draining <-chan struct{}) *Room {
	return &Room{draining: draining, lines: map[string]*line{}}
}

// Wait implements functions.Waiter.
func (r *Room) Wait(ctx context.Context, queue string, attempt func() (limit, due time.Duration)) {
	started := time.Now()
	// The waiter joins before its first attempt, so that it cannot miss a send between the two.
	w := &waiter{signals: make(chan signal, 1)}
	l := r.join(queue, w)
	// acting is the signal that triggered the current attempt.
	acting := none
	defer func() { r.leave(queue, l, w, acting) }()

	for {
		limit, due := attempt()
		if limit <= 0 {
			if acting == message && ctx.Err() == nil {
				acting = none
			}
			return
		}
		acting = none
		r.probeIn(l, due)

		left := limit - time.Since(started)
		if deadline, ok := ctx.Deadline(); ok {
			left = min(left, time.Until(deadline)-replyMargin)
		}
		if acting = r.sleep(ctx, l, w, left); acting == none {
			return
		}
	}
}

// sleep returns the signal that woke the waiter, or none if its wait is over.
func (r *Room) sleep(ctx context.Context, l *line, w *waiter, limit time.Duration) signal {
	if limit <= 0 {
		return none
	}
	timeout := time.NewTimer(limit)
	defer timeout.Stop()
	select {
	case woken := <-w.signals:
		r.mu.Lock()
		defer r.mu.Unlock()
		if ctx.Err() != nil {
			l.wake(woken, 1)
			return none
		}
		// The waiter rejoins at the back while it tries to receive, so that the next message wakes another.
		w.place = l.idle.PushBack(w)
		return woken
	case <-timeout.C:
	case <-ctx.Done():
	case <-r.draining:
	}
	return none
}

// Ready implements functions.Waiter.
func (r *Room) Ready(queue string, count int, after time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch l := r.lines[queue]; {
	case l == nil || count <= 0:
	case after <= 0:
		l.backoff = firstPoll
		l.wake(message, count)
	default:
		r.setTimer(l, after)
	}
}

// WakeAll has one waiter of each queue look for messages. If it finds some the
// next waiter looks, and so on, so that every message that is due is delivered.
func (r *Room) WakeAll() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, l := range r.lines {
		l.wake(probe, 1)
	}
}

func (r *Room) join(queue string, w *waiter) *line {
	r.mu.Lock()
	defer r.mu.Unlock()
	l := r.lines[queue]
	if l == nil {
		l = &line{backoff: firstPoll}
		r.lines[queue] = l
	}
	l.members++
	w.place = l.idle.PushBack(w)
	return l
}

// leave removes a waiter, and passes any signal that it did not use to the next one.
func (r *Room) leave(queue string, l *line, w *waiter, acting signal) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if w.place != nil {
		l.idle.Remove(w.place)
	}
	if l.members--; l.members == 0 {
		delete(r.lines, queue)
		if l.timer != nil {
			l.timer.Stop()
		}
		return
	}
	select {
	case unread := <-w.signals:
		l.wake(unread, 1)
	default:
	}
	l.wake(acting, 1)
}

func (l *line) wake(why signal, count int) {
	for ; why != none && count > 0 && l.idle.Len() > 0; count-- {
		w := l.idle.Remove(l.idle.Front()).(*waiter)
		w.place = nil
		w.signals <- why
	}
}

// probeIn schedules the next probe after an empty attempt. due is the time until the next hidden message is visible.
func (r *Room) probeIn(l *line, due time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.setTimer(l, min(due, max(l.backoff, time.Duration(len(r.lines))*pollSpacing)))
}

// setTimer makes the line's next probe happen within after. An earlier probe is left as it is.
func (r *Room) setTimer(l *line, after time.Duration) {
	at := time.Now().Add(min(after, math.MaxInt32*time.Millisecond))
	if !l.probeAt.IsZero() && !at.Before(l.probeAt) {
		return
	}
	l.probeAt = at
	if l.timer != nil {
		l.timer.Reset(after)
		return
	}
	l.timer = time.AfterFunc(after, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		l.probeAt, l.backoff = time.Time{}, min(2*l.backoff, maxPoll)
		l.wake(probe, 1)
	})
}
