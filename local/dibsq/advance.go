package main

import (
	"context"
	"net/http"
	"time"

	"github.com/dibsq/dibsq/internal/apiclient"
	"github.com/dibsq/dibsq/internal/apiv1"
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
	var reply apiv1.Advanced
	body := apiv1.Advance{Seconds: new(int64(c.Duration))}
	if _, err := c.api.Do(ctx, apiclient.Call{Method: http.MethodPost, Path: apiv1.Root + "testing/advance", Body: body, Reply: &reply}); err != nil {
		return err
	}
	return c.say(reply, "the server's time is now %s", reply.Now.Format(time.RFC3339))
}
