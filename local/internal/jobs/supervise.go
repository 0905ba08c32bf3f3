package jobs

import (
	"cmp"
	"context"
	"time"
)

// grace is the longest that a program has between being asked to stop and being killed.
const grace = 5 * time.Second

// process is a running program with everything that it has started.
type process interface {
	// Wait returns nil if the program succeeded. Nothing of the process is left afterwards.
	Wait() error
	// Terminate asks it to stop, and Kill forces it to.
	Terminate()
	Kill()
	// KillAfter replaces the time at which it is killed even if the worker is frozen.
	KillAfter(time.Duration)
}

// lease is the part of a client.Job that tells when its lease ends.
type lease interface {
	HeldUntil() (until time.Time, changed <-chan struct{})
}

// killMargin is how long before the end of its lease a program is killed. It is
// half the notice that the consumer gives, so the program has the other half to stop by itself.
func killMargin(lease time.Duration) time.Duration { return min(lease/10, grace) }

// supervise waits for a process. It asks it to stop when ctx ends, and kills it after
// the grace, or a margin before its lease ends. A job that was asked to stop has
// failed, whatever its exit status.
func supervise(ctx context.Context, p process, l lease, margin time.Duration) error {
	exited := make(chan error, 1)
	go func() { exited <- p.Wait() }()

	var leaseEnding, graceOver <-chan time.Time
	var leaseChanged <-chan struct{}
	followLease := func() {
		var until time.Time
		until, leaseChanged = l.HeldUntil()
		leaseEnding = time.After(time.Until(until) - margin)
		p.KillAfter(time.Until(until) - margin)
	}
	followLease()

	for stop := ctx.Done(); ; {
		select {
		case err := <-exited:
			if err == nil && graceOver == nil {
				return nil // it finished before it could be asked to stop
			}
			return cmp.Or(context.Cause(ctx), err)
		case <-leaseChanged:
			followLease()
		case <-stop:
			stop, graceOver = nil, time.After(grace)
			p.Terminate()
		case <-graceOver:
			p.Kill()
		case <-leaseEnding:
			p.Kill()
		}
	}
}
