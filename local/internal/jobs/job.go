package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/dibsq/dibsq/internal/apiv1"
)

const (
	// maxGrace is the longest that a command has between being asked to stop and being killed.
	maxGrace = 5 * time.Second
	// deleteTimeout outlasts most leases, since a receipt works until its message is received again.
	deleteTimeout = time.Minute
)

var (
	errNotRenewed  = errors.New("stopped, because its lease could not be renewed in time")
	errTimeLimit   = errors.New("stopped at its time limit")
	errInterrupted = errors.New("stopped, because the worker was interrupted")
)

// handle runs one message's job, and then deletes or releases the message.
func (w *Worker) handle(running context.Context, m apiv1.Message, asked time.Time) {
	l := &lease{Worker: w, receipt: m.Receipt, ends: asked.Add(w.Lease)}
	started := time.Now()
	err := w.run(running, m, l)
	logger := w.Logger.With("id", m.ID, "receive_count", m.ReceiveCount, "took", time.Since(started).Round(time.Millisecond))

	if err == nil {
		ctx, cancel := outlasting(running, deleteTimeout)
		defer cancel()
		if err := l.delete(ctx); err != nil {
			logger.Error("job done, but its message was not deleted, and it may run again", "error", err)
			return
		}
		logger.Info("job done")
		return
	}
	if isLost(err) {
		logger.Warn("job stopped, because its lease was lost", "error", err)
		return
	}
	retryIn := w.backoff(m.ReceiveCount)
	// Trying for longer than a lease gains nothing: the message is visible by then.
	ctx, cancel := outlasting(running, w.Lease)
	defer cancel()
	if releaseErr := l.hide(ctx, retryIn); releaseErr != nil {
		logger.Warn("job failed, and comes back when its lease lapses", "error", err, "release_error", releaseErr)
		return
	}
	logger.Warn("job failed", "error", err, "retry_in", retryIn)
}

// outlasting ends after limit, or a little after running does: an interrupted
// worker still reports on its jobs if it can.
func outlasting(running context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(running), limit)
	stop := context.AfterFunc(running, func() {
		sleep(ctx, 2*maxGrace)
		cancel()
	})
	return ctx, func() { stop(); cancel() }
}

func (w *Worker) backoff(receiveCount int64) time.Duration {
	delay := w.Backoff
	for ; receiveCount > 1 && 0 < delay && delay < w.MaxBackoff; receiveCount-- {
		delay *= 2
	}
	return min(delay, w.MaxBackoff)
}

func (w *Worker) run(running context.Context, m apiv1.Message, l *lease) error {
	// After a long poll it is not known when the lease began, so it is renewed first.
	ctx, cancel := context.WithTimeout(running, w.Lease)
	defer cancel()
	for l.renewIn() <= 0 {
		if err := cmp.Or(ctx.Err(), l.hide(ctx, w.Lease)); err != nil {
			return fmt.Errorf("not started: %w", err)
		}
	}
	process, err := w.Start(m)
	if err != nil {
		return fmt.Errorf("not started: %w", err)
	}
	return w.supervise(running, process, l)
}

// supervise returns once the process has ended and the lease is no longer being
// renewed. A job that was asked to stop has failed, whatever its exit status.
func (w *Worker) supervise(running context.Context, process Process, l *lease) error {
	// Unless a renewal moves them, the command is asked to stop two margins
	// before the lease ends, and killed one margin before.
	margin := min(w.Lease/10, maxGrace)
	askToStop, kill := time.NewTimer(w.Lease), time.NewTimer(w.Lease)
	defer askToStop.Stop()
	defer kill.Stop()
	fence := func(ends time.Time) {
		askToStop.Reset(time.Until(ends) - 2*margin)
		kill.Reset(time.Until(ends) - margin)
		process.KillAfter(time.Until(ends) - margin)
	}
	fence(l.ends)

	exited, lost, renewed := make(chan error, 1), make(chan error, 1), make(chan time.Time)
	go func() { exited <- process.Wait() }()
	renewing, stopRenewing := context.WithCancel(context.WithoutCancel(running))
	var keeper sync.WaitGroup
	keeper.Go(func() { lost <- l.keep(renewing, renewed) })
	defer keeper.Wait()
	defer stopRenewing()

	var timeLimit, graceOver <-chan time.Time
	if w.TimeLimit > 0 {
		timeLimit = time.After(w.TimeLimit)
	}
	var stopped error
	stop := func(why error) {
		if stopped == nil {
			stopped, graceOver = why, time.After(maxGrace)
			process.Terminate()
		}
	}
	for interrupted := running.Done(); ; {
		select {
		case err := <-exited:
			return cmp.Or(stopped, err)
		case ends := <-renewed:
			fence(ends)
		case stopped = <-lost: // someone else may have the message already
			process.Kill()
		case <-askToStop.C:
			stop(errNotRenewed)
		case <-timeLimit:
			stop(errTimeLimit)
		case <-interrupted:
			interrupted = nil
			stop(errInterrupted)
		case <-kill.C:
			stopped = cmp.Or(stopped, errNotRenewed)
			process.Kill()
		case <-graceOver:
			process.Kill()
		}
	}
}
