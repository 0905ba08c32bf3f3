package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/dibsq/dibsq/local/internal/jobs"
)

// maxHide is the longest that the server hides a message for.
const maxHide = 7 * 24 * 60 * 60

type workCommand struct {
	queueName
	Command     []string `arg:"" help:"The program to run and its arguments, after --."`
	Lease       seconds  `default:"30s" placeholder:"DURATION" help:"Lease to hold and renew, and so how soon a dead worker's job is taken over (default: ${default})."`
	Concurrency int      `short:"c" default:"1" help:"Jobs to run at once."`
	Timeout     seconds  `placeholder:"DURATION" help:"Stop a job that runs longer, and count it as failed (default: no limit)."`
	Backoff     seconds  `default:"1s" placeholder:"DURATION" help:"Hide a message for this long after its first failure, and double that each time (default: ${default})."`
	MaxBackoff  seconds  `default:"5m" placeholder:"DURATION" help:"The longest back-off (default: ${default})."`
	remote
}

func (*workCommand) Help() string {
	return `The command gets the body on standard input, and DIBSQ_QUEUE, DIBSQ_MESSAGE_ID and DIBSQ_RECEIVE_COUNT in its environment. Exit status 0 deletes the message, and any other releases it. The command is stopped before a lease that cannot be renewed runs out, and dies with the worker.

SIGTERM or Ctrl-C lets running jobs finish. A second one stops them.

Example:

    dibsq work jobs --lease 30s --concurrency 4 -- ./resize --quality 80`
}

// Validate is called by kong.
func (c *workCommand) Validate() error {
	if c.Lease < 1 || c.Concurrency < 1 || c.MaxBackoff > maxHide {
		return errors.New("--lease must be 1s or more, --concurrency 1 or more, and --max-backoff 7d or less")
	}
	return nil
}

func (c *workCommand) Run(ctx context.Context) error {
	start, err := jobs.Command(c.Queue, c.Command)
	if err != nil {
		return usageError{err}
	}
	logger := slog.New(slog.NewTextHandler(os.Stderr, nil))

	running, stopJobs := context.WithCancel(ctx)
	defer stopJobs()
	accepting, drain := context.WithCancel(running)
	defer drain()
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		logger.Info("finishing the running jobs; signal again to stop them")
		drain()
		<-signals
		stopJobs()
	}()

	logger.Info("waiting for messages", "queue", c.Queue)
	w := jobs.Worker{
		API: c.api, Queue: c.Queue, Start: start, Logger: logger, Lease: c.Lease.duration(), Concurrency: c.Concurrency,
		TimeLimit: c.Timeout.duration(), Backoff: c.Backoff.duration(), MaxBackoff: c.MaxBackoff.duration(),
	}
	return w.Run(accepting, running)
}

// guardJobCommand is jobs.GuardCommand.
type guardJobCommand struct{}

func (guardJobCommand) Run() error { return jobs.Guard() }
