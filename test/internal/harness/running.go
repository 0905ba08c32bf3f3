package harness

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/functions"
	"github.com/dibsq/dibsq/sql/sqlite"
)

// NewRunning is New with the handler's background work: a handler in this process also sweeps and pushes.
// wake tells such a handler that its clock has been moved.
func NewRunning(t testing.TB) (target *Target, wake func()) {
	t.Helper()
	if os.Getenv("DIBSQ_TEST_URL") != "" {
		return New(t), func() {}
	}
	db, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "dibsq.db"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	target, handler := Embed(t, db, NewClock())
	Run(t, handler)
	return target, handler.Wake
}

// Run runs a handler's background work until the test ends, or stop is called. stop waits for it to end.
func Run(t testing.TB, handler *functions.Handler) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(t, handler.Run(ctx)) })
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}
