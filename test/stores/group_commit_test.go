package stores

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/sql/store"
	"github.com/dibsq/dibsq/test/internal/harness"
	"github.com/dibsq/dibsq/test/internal/hosts"
)

// grouping is a store on which a test can make statements share one request.
type grouping struct {
	store.Store
	proxy *harness.Proxy
}

func newGrouping(t *testing.T, url string) grouping {
	proxy := harness.NewProxy(t, url)
	g := grouping{mustOpen(t, remote(t, proxy.URL, "")), proxy}
	require.NoError(t, exec(t, g, "CREATE TABLE notes (text TEXT PRIMARY KEY)"))
	require.NoError(t, exec(t, g, "INSERT INTO notes VALUES ('taken')"))
	return g
}

// together runs the queries as concurrent writes in one request, which meddle
// handles, and returns each one's single value or error.
func (g grouping) together(t *testing.T, meddle harness.Meddler, queries ...string) ([]string, []error) {
	defer g.proxy.Meddle(harness.PassOn)
	// A stalled machine may split the group. Such a try never reaches the database, and is repeated.
	for range 20 {
		var whole atomic.Bool
		held, release := make(chan struct{}), make(chan struct{})
		g.proxy.Meddle(func(w http.ResponseWriter, r *http.Request, body []byte, forward func([]byte) harness.Reply) {
			if bytes.Contains(body, []byte("SELECT 'held'")) {
				held <- struct{}{}
				<-release
			} else if bytes.Count(body, []byte(`"execute"`)) == len(queries)+2 {
				whole.Store(true)
				meddle(w, r, body, forward)
			}
		})
		// Writes gather behind two that are in flight.
		var holders, writers sync.WaitGroup
		for range 2 {
			holders.Go(func() { _ = exec(t, g, "SELECT 'held'") })
			<-held
		}
		values, errs := make([]string, len(queries)), make([]error, len(queries))
		for i, query := range queries {
			writers.Go(func() {
				errs[i] = g.Write(t.Context(), func(ctx context.Context, tx store.DBTX) error {
					return tx.QueryRowContext(ctx, query).Scan(&values[i])
				})
			})
		}
		writers.Wait()
		close(release)
		holders.Wait()
		if whole.Load() {
			return values, errs
		}
	}
	t.Fatal("the writes never shared a request")
	return nil, nil
}

func (g grouping) notes(t *testing.T) string {
	notes, err := selectOne[string](t, g, "SELECT group_concat(text, ' ') FROM (SELECT text FROM notes ORDER BY text)")
	require.NoError(t, err)
	return notes
}

func addNote(text string) string {
	return fmt.Sprintf("INSERT INTO notes VALUES ('%s') RETURNING text", text)
}

func TestAFailedStatementLeavesTheRestOfItsRequestAlone(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) string{
		"libsql": newLibSQL, "tursodb": func(t *testing.T) string { return hosts.Tursodb(t) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := newGrouping(t, start(t))
			values, errs := g.together(t, harness.PassOn,
				addNote("a"), "INSERT INTO notes VALUES ('half'), ('taken') RETURNING text", addNote("b"), "SELECT * FROM missing", addNote("c"))
			require.Equal(t, []string{"a", "", "b", "", "c"}, values, errs)
			require.ErrorContains(t, errs[1], "UNIQUE")
			require.ErrorContains(t, errs[3], "missing")
			require.Equal(t, "a b c taken", g.notes(t))
		})
	}
}

func TestNoWriteSucceedsUnlessItsRequestIsKnownToHaveCommitted(t *testing.T) {
	t.Parallel()
	g := newGrouping(t, newLibSQL(t))
	requireAllFail := func(_ []string, errs []error) {
		for _, err := range errs {
			require.Error(t, err)
		}
	}
	loseReply := func(_ http.ResponseWriter, _ *http.Request, body []byte, forward func([]byte) harness.Reply) {
		forward(body)
		harness.HangUp()
	}
	requireAllFail(g.together(t, loseReply, addNote("a"), addNote("b")))
	require.Equal(t, "a b taken", g.notes(t), "they did take effect")

	failCommit := func(w http.ResponseWriter, r *http.Request, body []byte, forward func([]byte) harness.Reply) {
		harness.PassOn(w, r, bytes.Replace(body, []byte("COMMIT"), []byte("OMIT"), 1), forward)
	}
	requireAllFail(g.together(t, failCommit, addNote("c"), addNote("d")))
	require.Equal(t, "a b taken", g.notes(t))

	requireAllFail(g.together(t, harness.PassOn, addNote("e"), "INSERT OR ROLLBACK INTO notes VALUES ('taken')", addNote("f")))
}

func TestEachStatementOfARequestHasTheWholeResultLimit(t *testing.T) {
	t.Parallel()
	const large, tooLarge = "SELECT zeroblob(6000000)", "SELECT zeroblob(10000001)"
	values, errs := newGrouping(t, newLibSQL(t)).together(t, harness.PassOn, large, tooLarge, large)
	require.Equal(t, []int{6e6, 0, 6e6}, []int{len(values[0]), len(values[1]), len(values[2])}, errs)
	require.ErrorContains(t, errs[1], "RESPONSE_TOO_LARGE")
}
