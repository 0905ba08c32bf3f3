package main

import (
	"context"
	"crypto/rand"

	"github.com/dibsq/dibsq/internal/apiv1"
)

type extendCommand struct {
	queueName
	Receipt string  `arg:"" help:"The message's newest receipt."`
	Lease   seconds `required:"" placeholder:"DURATION" help:"Hide it for this long from now; 0 releases it."`
	Body    *string `placeholder:"TEXT" help:"Replace its text too."`
	output
	remote
}

func (*extendCommand) Help() string {
	return `Prints the new receipt. The old one no longer works.

Example:

    receipt=$(dibsq extend jobs "$receipt" --lease 90s)`
}

func (c *extendCommand) Run(ctx context.Context) error {
	ask, key := apiv1.Extend{Receipt: c.Receipt, LeaseSeconds: (*int64)(&c.Lease), Body: c.Body}, rand.Text()
	lease, err := c.api.Extend(ctx, c.Queue, ask, key)
	if err != nil {
		return err
	}
	return c.say(lease, "%s", lease.Receipt)
}
