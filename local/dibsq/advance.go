package main

import (
	"context"
	"time"
)

type advanceCommand struct {
	Duration seconds `arg:"" help:"How far, such as 90s, 10m or 7d."`
	remote
	output
}

func (*advanceCommand) Help() string {
	return `This moves the clock of leases, delays, expiry and deduplication, and wakes whatever falls due. It needs a server that was started with --testing.

Example:

    dibsq advance 10m`
}

func (c *advanceCommand) Run(ctx context.Context) error {
	reply, err := c.api.Advance(ctx, int64(c.Duration))
	if err != nil {
		return err
	}
	return c.say(reply, "the server's time is now %s", reply.Now.Format(time.RFC3339))
}
