package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/dibsq/dibsq/internal/apiv1"
)

type deleteCommand struct {
	queueName
	Receipts []string `arg:"" name:"receipt" sep:"none" help:"The newest receipt of each message."`
	output
	remote
}

func (*deleteCommand) Help() string {
	return `A receipt that is refused is named by its position, and does not hold up the others. To delete a message without its receipt, use "dibsq message delete".

Examples:

    dibsq delete jobs "$receipt"
    dibsq delete jobs $(dibsq receive jobs -n 32 --json | jq -r '.[].receipt')`
}

func (c *deleteCommand) Run(ctx context.Context) error {
	if len(c.Receipts) > 1 {
		return c.deleteSeveral(ctx)
	}
	if err := c.api.Delete(ctx, c.Queue, c.Receipts[0]); err != nil {
		return err
	}
	return c.say(map[string]bool{"deleted": true}, "deleted")
}

func (c *deleteCommand) deleteSeveral(ctx context.Context) error {
	var results []apiv1.BatchResult
	for batch := range slices.Chunk(c.Receipts, apiv1.MaxBatch) {
		page, err := c.api.DeleteBatch(ctx, c.Queue, batch)
		if err != nil {
			return fmt.Errorf("stopped at receipt %d of %d: %w", len(results)+1, len(c.Receipts), err)
		}
		results = append(results, page...)
	}
	var firstRefusal *apiv1.Problem
	refused := 0
	for i, result := range results {
		if result.Problem != nil {
			warn("receipt %d: %s", i+1, result.Problem)
			firstRefusal, refused = cmp.Or(firstRefusal, result.Problem), refused+1
		}
	}
	if err := c.say(results, "deleted %d of %d", len(results)-refused, len(results)); err != nil || refused == 0 {
		return err
	}
	// The first refusal decides the exit code.
	return &apiv1.Problem{Code: firstRefusal.Code, Detail: "some receipts were refused, and the messages of all the others were deleted"}
}
