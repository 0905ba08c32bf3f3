package main

import "context"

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
	if err := c.api.Reset(ctx); err != nil {
		return err
	}
	return c.say(map[string]bool{"reset": true}, "the server is as it was at start-up")
}
