package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"

	"github.com/dibsq/dibsq/internal/apiclient"
	"github.com/dibsq/dibsq/internal/apiv1"
)

type extendCommand struct {
	queueName
	Receipt string   `arg:"" help:"The message's newest receipt."`
	Lease   *seconds `placeholder:"DURATION" help:"Hide the message for this long from now; 0 releases it. Required without --error or --unused."`
	Body    *string  `placeholder:"TEXT" help:"Replace its text too."`
	Error   *string  `placeholder:"TEXT" xor:"outcome" help:"Say that its job failed, and why. After its last receive, it is dead-lettered at once."`
	Unused  bool     `xor:"outcome" help:"Say that its job never began, so that this receive does not count."`
	output
	remote
}

func (*extendCommand) Help() string {
	return `Prints the new receipt. The old one no longer works.

Examples:

    receipt=$(dibsq extend jobs "$receipt" --lease 90s)
    dibsq extend jobs "$receipt" --error 'the mail server is down' --lease 5m
    dibsq extend jobs "$receipt" --unused`
}

// Validate is called by kong.
func (c *extendCommand) Validate() error {
	if c.Lease == nil && c.Error == nil && !c.Unused {
		return errors.New("give --lease, --error or --unused; --lease 0 releases the message")
	}
	return nil
}

func (c *extendCommand) Run(ctx context.Context) error {
	request := apiv1.Extend{Receipt: c.Receipt, LeaseSeconds: (*int64)(c.Lease), Body: c.Body, Unused: c.Unused}
	if c.Error != nil {
		request.Error = apiclient.ErrorText(*c.Error)
	}
	lease, err := c.api.Extend(ctx, c.Queue, request, rand.Text())
	if err != nil {
		return err
	}
	if lease.DeadLettered && !c.JSON {
		// Standard output stays empty, since scripts read a receipt from it.
		fmt.Fprintln(os.Stderr, "That was the message's last receive, so it was dead-lettered.")
		return nil
	}
	return c.say(lease, "%s", lease.Receipt)
}
