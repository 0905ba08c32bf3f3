// Package jobs runs a command for each message of a queue, and holds the
// message's lease for exactly as long as the command runs.
package jobs

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/dibsq/dibsq/internal/apiclient"
	"github.com/dibsq/dibsq/internal/apiv1"
)

const (
	pollSeconds = 20
	// The pauses between receives while the server is away.
	firstPause = 100 * time.Millisecond
	maxPause   = 2 * time.Second
)

// API is the calls that a worker makes.
type API interface {
	Receive(ctx context.Context, queue string, ask apiv1.Receive) ([]apiv1.Message, error)
	Extend(ctx context.Context, queue string, ask apiv1.Extend, idempotencyKey string) (apiv1.Lease, error)
	Delete(ctx context.Context, queue, receipt string) error
}

// Process is a running command with all that it has started.
type Process interface {
	// Wait returns nil if the command succeeded. Nothing of the process is left after it.
	Wait() error
	// Terminate asks it to stop, and Kill does not ask.
	Terminate()
	Kill()
	// KillAfter replaces the time at which it is killed even if the worker is frozen.
	KillAfter(time.Duration)
}

// Worker is the settings of `dibsq work`. Its durations are whole seconds.
type Worker struct {
	API   API
	Queue string
	Start func(apiv1.Message) (Process, error)

	Lease       time.Duration
	Concurrency int
	// TimeLimit, unless 0, stops a job that has run this long.
	TimeLimit time.Duration
	// Backoff hides a message after its first failure, and doubles up to MaxBackoff.
	Backoff, MaxBackoff time.Duration
	Logger              *slog.Logger
}

// Run takes messages until accepting ends or the server refuses for good, and
// then waits for the jobs that have started. When running ends, those are stopped.
func (w *Worker) Run(accepting, running context.Context) error {
	var jobs sync.WaitGroup
	defer jobs.Wait()
	finished := make(chan struct{}, w.Concurrency)

	for free, pause := w.Concurrency, firstPause; accepting.Err() == nil; {
		if free == 0 || len(finished) > 0 {
			select {
			case <-finished:
				free++
			case <-accepting.Done():
			}
			continue
		}
		asked := time.Now()
		messages, err := w.API.Receive(accepting, w.Queue, apiv1.Receive{
			Count: new(int64(min(free, apiv1.MaxBatch))), LeaseSeconds: new(seconds(w.Lease)), WaitSeconds: new(int64(pollSeconds)),
		})
		for _, m := range messages {
			free--
			jobs.Go(func() {
				w.handle(running, m, asked)
				finished <- struct{}{}
			})
		}
		switch {
		case len(messages) > 0 || accepting.Err() != nil:
			pause = firstPause
		case err == nil:
			// A server that is stopping answers polls at once.
			pause = firstPause
			sleep(accepting, firstPause-time.Since(asked))
		case apiclient.Retryable(err):
			w.Logger.Warn("cannot receive; trying again", "error", err)
			sleep(accepting, pause)
			pause = min(2*pause, maxPause)
		default:
			return err
		}
	}
	return nil
}

func seconds(d time.Duration) int64 { return int64(d / time.Second) }

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
