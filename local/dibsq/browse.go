package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/dibsq/dibsq/internal/apiclient"
	"github.com/dibsq/dibsq/internal/apiv1"
	"github.com/dibsq/dibsq/local/internal/show"
)

const (
	browsePage = 100
	// excerptLength keeps a row on one line. --json has the whole body.
	excerptLength = 60
)

type browseCommand struct {
	queueName
	Limit int `short:"n" default:"100" help:"Show at most this many; 0 shows all."`
	output
	remote
}

func (*browseCommand) Help() string {
	return `Messages are in the order of delivery. The table shows the start of each body, and --json all of it.

Example:

    dibsq browse jobs-poison --limit 0 --json > failed.json`
}

func (c *browseCommand) Run(ctx context.Context) error {
	messages := []apiv1.Message{}
	cursor := ""
	for more := true; more && (c.Limit == 0 || len(messages) < c.Limit); more = cursor != "" {
		size := browsePage
		if c.Limit > 0 {
			size = min(size, c.Limit-len(messages))
		}
		page, err := c.api.Browse(ctx, c.Queue, apiclient.Filter{}, cursor, size)
		if err != nil {
			return err
		}
		messages, cursor = append(messages, page.Messages...), page.Cursor
	}
	rows := [][]string{{"ID", "STATE", "RECEIVES", "AGE", "VISIBLE IN", "BODY"}}
	for _, m := range messages {
		visibleIn := "-"
		if m.State != "ready" {
			visibleIn = show.Duration(time.Until(m.VisibleAt))
		}
		rows = append(rows, []string{m.ID, m.State, number(m.ReceiveCount), show.Duration(time.Since(m.SentAt)), visibleIn, excerpt(m.Body)})
	}
	if cursor != "" {
		defer fmt.Fprintln(os.Stderr, "There are more; --limit 0 shows all.")
	}
	return c.print(messages, rows...)
}

// Validate is called by kong.
func (c *browseCommand) Validate() error {
	if c.Limit < 0 {
		return fmt.Errorf("--limit is %d, and must be 0 or more", c.Limit)
	}
	return nil
}

func excerpt(body string) string {
	if start := fmt.Sprintf("%.*s", excerptLength, body); start != body {
		return start + "..."
	}
	return body
}
