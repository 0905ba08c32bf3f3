package functions

import (
	"context"
	"time"
)

// Testing is the host's part of the two calls under /_dibsq/v1/testing/. Package
// dibsqtest and "dibsq serve --testing" provide it. Never set it in production:
// any account's key can then end every lease and erase every queue.
type Testing struct {
	// Advance moves Config.Now forward. The handler then wakes whatever has
	// fallen due. An error is shown to the caller as a bad request.
	Advance func(time.Duration) error
	// Reset returns the server to its state at start-up. It runs inside a
	// request, so it must not wait for the handler's requests to end.
	Reset func(context.Context) error
}
