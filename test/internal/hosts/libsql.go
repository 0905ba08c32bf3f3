package hosts

import (
	"bytes"
	"errors"
	"net/http"
	"path/filepath"
	"strconv"
	"testing"
	"time"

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
	proxy := harness.NewProxy(t, Start(t, startTursodb, ForTest(t)).URL)
	// tursodb refuses a pipeline that closes its stream, and sqld needs that, so the proxy takes it out.
	proxy.Meddle(func(w http.ResponseWriter, r *http.Request, body []byte, forward func([]byte) harness.Reply) {
		harness.PassOn(w, r, bytes.Replace(body, []byte(`,{"type":"close"}]`), []byte("]"), 1), forward)
	})
	return proxy.URL
}

func startTursodb(o Options) (Host, error) {
	binaries, _ := filepath.Glob(harness.Path("test", "node_modules", "@tursodatabase", "cli-*", "tursodb"))
	if len(binaries) == 0 {
		return Host{}, errors.New("npm has installed no tursodb for this platform")
	}
	return retryStart(func() (Host, error) {
		address, err := ReserveAddress()
		if err != nil {
			return Host{}, err
		}
		p, err := harness.Launch(harness.Command(nil, binaries[0], filepath.Join(o.Data, "turso.db"), "--sync-server", address))
		if err != nil {
			return Host{}, err
		}
		return Host{p, "http://" + address}, awaitAnswer(p, "http://"+address)
	})
}
