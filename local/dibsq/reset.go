package main

import (
	"context"
	"net/http"

	"github.com/dibsq/dibsq/internal/apiclient"
	"github.com/dibsq/dibsq/internal/apiv1"
)

type resetCommand struct {
	remote
	output
}

func (*resetCommand) Help() string {
	return `This erases the queues of every account, returns the clock to the present, and applies --queues and --queue again. It needs a server that was started with --testing.

Example:

    dibsq reset`
}

func (c *resetCommand) Run(ctx context.Context) error {
	if _, err := c.api.Do(ctx, apiclient.Call{Method: http.MethodPost, Path: apiv1.Root + "testing/reset"}); err != nil {
		return err
	}
	return c.say(map[string]bool{"reset": true}, "the server is as it was at start-up")
}
