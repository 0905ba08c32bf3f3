package transfer

import (
	"context"
	"time"

	"github.com/dibsq/dibsq/internal/apiclient"
)

// retryPauses outlast a restart or a brief overload, which a long transfer is likely to meet.
var retryPauses = []time.Duration{100 * time.Millisecond, 500 * time.Millisecond, 2 * time.Second, 5 * time.Second}

// retry repeats a call after a temporary failure. Every call of a transfer is idempotent.
func retry(ctx context.Context, call func() error) error {
	err := call()
	for _, pause := range retryPauses {
		if !apiclient.Retryable(err) || !apiclient.Sleep(ctx, pause) {
			break
		}
		err = call()
	}
	return err
}
