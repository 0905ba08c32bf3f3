package apiclient

import (
	"context"
	"math/rand/v2"
	"time"
)

const (
	maxAttempts = 5
	firstPause  = 200 * time.Millisecond
	// retryWindow keeps the last attempt well within the five minutes for which
	// a queue remembers an idempotency key by default.
	retryWindow = time.Minute
)

// RetryPolicy calls attempt until it succeeds or is not worth repeating, and returns its last error.
type RetryPolicy func(ctx context.Context, attempt func(context.Context) error) error

// WithRetry returns a copy of the client that repeats its safe calls by another policy.
func (c *Client) WithRetry(policy RetryPolicy) *Client {
	copied := *c
	copied.retry = policy
	return &copied
}

// retryBriefly is the default policy. It pauses for about three seconds in all, which rides out a restart.
func retryBriefly(ctx context.Context, attempt func(context.Context) error) error {
	started := time.Now()
	for attempts, pause := 1, firstPause; ; attempts, pause = attempts+1, 2*pause {
		err := attempt(ctx)
		jittered := pause*3/4 + rand.N(pause/2)
		if !Retryable(err) || attempts == maxAttempts || time.Since(started) > retryWindow || !Sleep(ctx, jittered) {
			return err
		}
	}
}

// retried makes a call that is safe to repeat.
func (c *Client) retried(ctx context.Context, call apiCall) error {
	return c.retry(ctx, func(ctx context.Context) error { return c.once(ctx, call) })
}

// retriedUntilGone makes a call that takes a message out of its queue. On a retry
// it treats "gone" as success, because an earlier try may have worked and lost its reply.
func (c *Client) retriedUntilGone(ctx context.Context, call apiCall) error {
	mayHaveWorked := false
	return c.retry(ctx, func(ctx context.Context) error {
		err := c.once(ctx, call)
		if mayHaveWorked && isGone(err) {
			return nil
		}
		mayHaveWorked = mayHaveWorked || Retryable(err)
		return err
	})
}

// Sleep waits for d, and reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
