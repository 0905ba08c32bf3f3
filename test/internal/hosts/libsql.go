package hosts

import (
	"bytes"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/harness"
)

// LibSQL serves the real libSQL engine through our own Hrana front.
func LibSQL(o Options) (Host, error) { return SlowLibSQL(0)(o) }

// SlowLibSQL is LibSQL with a delay added to each round trip, and again to each commit.
func SlowLibSQL(delay time.Duration) func(Options) (Host, error) {
	return func(o Options) (Host, error) {
		cmd := harness.Command(nil, "node", "test/internal/hosts/libsql.js",
			filepath.Join(o.Data, "libsql.db"), strconv.Itoa(o.Port), strconv.FormatInt(delay.Milliseconds(), 10))
		return o.launch(cmd, `libSQL is listening on port (\d+)\n`)
	}
}

// Tursodb returns the URL of the makers' own protocol code, on their rewrite of SQLite.
func Tursodb(t testing.TB) string {
	t.Helper()
	proxy := harness.NewProxy(t, startTursodb(t))
	// tursodb refuses a pipeline that closes its stream, and sqld needs that, so the proxy takes it out.
	proxy.Meddle(func(w http.ResponseWriter, r *http.Request, body []byte, forward func([]byte) harness.Reply) {
		harness.PassOn(w, r, bytes.Replace(body, []byte(`,{"type":"close"}]`), []byte("]"), 1), forward)
	})
	return proxy.URL
}

// startTursodb tries a few ports, since tursodb exits if another program has taken its port first.
func startTursodb(t testing.TB) string {
	binaries, err := filepath.Glob(harness.Path("test", "node_modules", "@tursodatabase", "cli-*", "tursodb"))
	require.NoError(t, err)
	require.NotEmpty(t, binaries, "npm has installed no tursodb for this platform")
	for range 3 {
		addresses, err := freeAddresses(1)
		require.NoError(t, err)
		p := harness.Start(t, harness.Command(nil, binaries[0], filepath.Join(t.TempDir(), "turso.db"), "--sync-server", addresses[0]))
		if url := "http://" + addresses[0]; awaitHrana(p, url) {
			return url
		}
	}
	t.Fatal("tursodb did not start")
	return ""
}

// awaitHrana waits for an answer, because a connection proves nothing. A child that
// a parallel test has just forked holds our copy of the port's listener until it
// calls exec, so the port can accept a connection before the server has started.
func awaitHrana(p *harness.Process, url string) bool {
	for deadline := time.After(time.Minute); ; {
		if reply, err := harness.Client.Post(url+"/v2/pipeline", "application/json", strings.NewReader(`{"requests":[]}`)); err == nil {
			return reply.Body.Close() == nil && reply.StatusCode == http.StatusOK
		}
		select {
		case <-time.After(5 * time.Millisecond):
		case <-p.Exited():
			return false
		case <-deadline:
			return false
		}
	}
}
