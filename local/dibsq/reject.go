package main

import (
	"context"

	"github.com/dibsq/dibsq/internal/apiclient"
	"github.com/dibsq/dibsq/internal/apiv1"
)

type rejectCommand struct {
	queueName
	Receipt string `arg:"" help:"The message's newest receipt."`
	Error   string `placeholder:"TEXT" help:"Why, to be kept as the message's last error."`
	output
	remote
}

func (*rejectCommand) Help() string {
	return `The message moves to the queue's dead-letter queue, or to QUEUE-poison if it has none.

Example:

    dibsq reject jobs "$receipt" --error 'there is no such customer'`
}

func (c *rejectCommand) Run(ctx context.Context) error {
	request := apiv1.Reject{Receipt: c.Receipt}
	if c.Error != "" {
		request.Error = apiclient.ErrorText(c.Error)
	}
	if err := c.api.Reject(ctx, c.Queue, request); err != nil {
		return err
	}
	return c.say(map[string]bool{"rejected": true}, "rejected")
}
