package main

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/dibsq/dibsq/sql/store"
)

const (
	// An instance sweeps when its last sweep said that there would be work, but
	// within these bounds, since other instances add work that it does not hear of.
	minSweepInterval = 10 * time.Second
	maxSweepInterval = time.Minute
	// sweepTimeout is the longest that a sweep can delay the reply that it runs beside.
	sweepTimeout = 2 * time.Second
)

// sweeper sweeps while an invocation is running, because an instance is frozen between invocations.
type sweeper struct {
	sweep  func(context.Context) (next time.Time, err error)
	logger *slog.Logger
	due    time.Time
}

// beside runs work, and meanwhile sweeps if a sweep is due. While there is a
// backlog, every invocation sweeps at least once, and goes on until its work is done.
func (s *sweeper) beside(ctx context.Context, work func()) {
	if time.Now().Before(s.due) {
		work()
		return
	}
	working, done := context.WithCancel(ctx)
	swept := make(chan struct{})
	go func() {
		defer close(swept)
		for backlog := true; backlog; {
			backlog = s.round(ctx) && working.Err() == nil
		}
	}()
	work()
	done()
	<-swept
}

// round sweeps once, and reports whether it left a backlog.
func (s *sweeper) round(ctx context.Context) (backlog bool) {
	ctx, cancel := context.WithTimeout(ctx, sweepTimeout)
	defer cancel()
	next, err := s.sweep(ctx)
	if err != nil && !errors.Is(err, store.ErrUpgrading) {
		s.logger.Error("sweep failed", "error", err)
	}
	rest := maxSweepInterval
	if !next.IsZero() {
		rest = min(time.Until(next), rest)
	}
	if rest <= 0 {
		return true
	}
	// Round(0) selects the wall clock, which is known to run while the instance is frozen.
	s.due = time.Now().Round(0).Add(max(rest, minSweepInterval))
	return false
}
