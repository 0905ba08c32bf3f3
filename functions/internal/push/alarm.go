package push

import (
	"context"
	"sync"
	"time"
)

// alarm is a timer that many goroutines may set, and that rings at the earliest time asked for.
type alarm struct {
	timer *time.Timer

	mu sync.Mutex
	at time.Time // zero while the alarm is not set
}

func newAlarm() *alarm {
	a := &alarm{timer: time.NewTimer(time.Hour)}
	a.timer.Stop()
	return a
}

// setWithin makes the alarm ring after d at the latest.
func (a *alarm) setWithin(d time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if at := time.Now().Add(d); a.at.IsZero() || at.Before(a.at) {
		a.at = at
		a.timer.Reset(d)
	}
}

// wait reports whether the alarm rang before ctx ended.
func (a *alarm) wait(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-a.timer.C:
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.at = time.Time{}
	return true
}
