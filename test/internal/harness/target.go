// Package harness gives the black-box suites something to talk to: a handler in
// this process, the built binary, or any endpoint that the environment names.
package harness

import (
	"cmp"
	"crypto/rand"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/functions"
	"github.com/dibsq/dibsq/sql/sqlite"
	"github.com/dibsq/dibsq/sql/store"
)

// Target is a dibsq to test.
type Target struct {
	URL string
	// Config holds the credentials that the target is known to have.
	Config  functions.Config
	clock   *Clock        // nil for a target on the real clock
	watched *watchedStore // set only by New, for a handler in this process
}

// Clock stands still until it is moved.
type Clock struct {
	unixMilli atomic.Int64
}

// NewClock starts at the real time, which SDKs sign their requests with.
func NewClock() *Clock {
	c := &Clock{}
	c.unixMilli.Store(time.Now().UnixMilli())
	return c
}

// Now is the clock's time.
func (c *Clock) Now() time.Time { return time.UnixMilli(c.unixMilli.Load()) }

// Advance moves the clock, backwards too.
func (c *Clock) Advance(d time.Duration) { c.unixMilli.Add(d.Milliseconds()) }

// New returns the endpoint in DIBSQ_TEST_URL, whose credentials are in the usual
// variables, or else a new handler in this process with a clock of its own.
func New(t testing.TB) *Target {
	t.Helper()
	if url := os.Getenv("DIBSQ_TEST_URL"); url != "" {
		config, err := functions.ConfigFromEnv(os.Getenv)
		require.NoError(t, err)
		if len(config.Accounts) == 0 {
			config.Accounts = []functions.Account{functions.DevAccount()}
		}
		return &Target{URL: strings.TrimSuffix(url, "/"), Config: config}
	}
	db, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "dibsq.db"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	watched := &watchedStore{Store: db}
	target, _ := Embed(t, watched, NewClock())
	target.watched = watched
	return target
}

// Embed serves a store from this process, on a clock of the test's.
func Embed(t testing.TB, db store.Store, clock *Clock) (*Target, *functions.Handler) {
	t.Helper()
	target := &Target{Config: Config(t), clock: clock}
	target.Config.Now = clock.Now
	// The reply to a 500 hides its cause, so a failing test needs the server's errors.
	config := target.Config
	config.Logger = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
	handler, err := functions.New(config, db)
	require.NoError(t, err)
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	target.URL = server.URL
	return target, handler
}

// At returns a target for an endpoint that was started with Env.
func At(t testing.TB, url string) *Target {
	return &Target{URL: url, Config: Config(t)}
}

// Now is the time on the target.
func (g *Target) Now() time.Time {
	if g.clock == nil {
		return time.Now()
	}
	return g.clock.Now()
}

// RequireBetween checks that the target read the time at after started, which came from Now,
// and before this call. So no step of a test has to be quick for the check to hold.
func (g *Target) RequireBetween(t testing.TB, started, at time.Time) {
	t.Helper()
	// Azure's times have whole seconds, and another machine's clock may differ a little.
	const slack = 2 * time.Second
	require.WithinRange(t, at, started.Add(-slack), g.Now().Add(slack))
}

// Pass advances the target's clock. If the target is another process, it sleeps instead.
func (g *Target) Pass(d time.Duration) {
	if g.clock == nil {
		time.Sleep(d + 50*time.Millisecond)
		return
	}
	g.clock.Advance(d)
}

// Account is the target's first account.
func (g *Target) Account() functions.Account { return g.Config.Accounts[0] }

// OtherAccount is the target's second account. The test is skipped if it has none.
func (g *Target) OtherAccount(t testing.TB) functions.Account {
	t.Helper()
	if len(g.Config.Accounts) < 2 {
		t.Skip("the target has one account")
	}
	return g.Config.Accounts[1]
}

// User is the access key of one of the users in Settings. The test is skipped on a target with other users.
func (g *Target) User(t testing.TB, name string) (keyID, secret string) {
	t.Helper()
	for _, user := range g.Config.Users {
		if user.Name == name && user.Secret == name+"-secret" {
			return user.Account + "." + name, user.Secret
		}
	}
	t.Skipf("the target has no test user %q", name)
	return "", ""
}

// Name returns a queue name that no other test has, valid in every dialect.
func Name(prefix string) string {
	return cmp.Or(prefix, "test") + "-" + strings.ToLower(rand.Text()[:12])
}
