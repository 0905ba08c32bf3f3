package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/dibsq/dibsq/internal/apiv1"
	"github.com/dibsq/dibsq/local/internal/show"
)

type redriveCommand struct {
	queueName
	To  string   `placeholder:"QUEUE" help:"Move the messages to this queue, wherever they came from."`
	IDs []string `name:"id" sep:"none" placeholder:"ID" help:"Move only this message. Repeat it, or separate ids with commas, for up to 100."`
	output
	remote
}

func (*redriveCommand) Help() string {
	return `Name the queue that holds the dead letters. Each gets a fresh receive count and retention. Leased ones stay where they are, and groups keep their order.

Examples:

    dibsq redrive jobs-poison
    dibsq redrive jobs-poison --id "$id"
    dibsq redrive jobs-poison --to jobs-v2`
}

func (c *redriveCommand) Run(ctx context.Context) error {
	total, err := c.moveAll(ctx)
	if err != nil && total.Moved > 0 {
		return fmt.Errorf("stopped after moving %s: %w", counted(int64(total.Moved), "message"), err)
	}
	if err != nil {
		return err
	}
	if err := c.say(total, "moved %d, skipped %d", total.Moved, total.Skipped); err != nil {
		return err
	}
	if advice := c.advice(ctx, total); advice != "" {
		fmt.Fprintln(os.Stderr, show.Safe(advice))
	}
	return nil
}

func (c *redriveCommand) moveAll(ctx context.Context) (total apiv1.Redriven, err error) {
	// The commas are split here because kong drops empty items, and --id "$unset" would then move every message.
	var ids []string
	for _, list := range c.IDs {
		for id := range strings.SplitSeq(list, ",") {
			ids = append(ids, strings.TrimSpace(id))
		}
	}
	progress := newProgress("messages moved", -1)
	defer clearProgress(progress)
	for {
		page, err := c.api.Redrive(ctx, c.Queue, apiv1.Redrive{To: c.To, IDs: ids, Cursor: total.Cursor})
		total = apiv1.Redriven{Moved: total.Moved + page.Moved, Skipped: total.Skipped + page.Skipped, Cursor: page.Cursor}
		if err != nil || page.Cursor == "" {
			return total, err
		}
		_ = progress.Add(page.Moved) // a failure to draw does not matter
	}
}

func (c *redriveCommand) advice(ctx context.Context, total apiv1.Redriven) string {
	if total.Moved == 0 && c.To == "" {
		if q, err := c.api.Queue(ctx, c.Queue); err == nil && *q.Settings.MaxReceives > 0 {
			return fmt.Sprintf("The dead letters of %s are in %s: try `dibsq redrive %[2]s`.", c.Queue, *q.Settings.DeadLetterQueue)
		}
	}
	if total.Skipped > 0 {
		return "A skipped message is hidden, arrived during the redrive, or has no queue to go back to; --to QUEUE gives it one."
	}
	return ""
}
