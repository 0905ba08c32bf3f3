package upgrade

import (
	"bytes"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/harness"
	"github.com/dibsq/dibsq/test/internal/released"
)

func TestDeclaredQueuesAreCreatedOnceALongUpgradeEnds(t *testing.T) {
	t.Parallel()
	url := newLibSQL(t)
	released.Fill(t, released.Serve(t, url).Target, 0)
	proxy, mayFinish := harness.NewProxy(t, url), make(chan struct{})
	finish := sync.OnceFunc(func() { close(mayFinish) })
	defer finish()
	proxy.Meddle(func(w http.ResponseWriter, r *http.Request, body []byte, forward func([]byte) harness.Reply) {
		switch {
		case bytes.Contains(body, []byte("RENAME TO")):
			time.Sleep(2 * time.Second) // The server waits this long for an upgrade before it starts.
		case bytes.Contains(body, []byte("DROP TABLE")):
			<-mayFinish
		}
		harness.PassOn(w, r, body, forward)
	})
	server := harness.Serve(t, proxy.URL, "--queue", "declared", "--metrics-listen", "127.0.0.1:0")
	scrape, err := http.NewRequestWithContext(t.Context(), "GET", server.Await(t, `url=(\S+)\n`)[1], nil)
	require.NoError(t, err)
	require.Contains(t, harness.Do(t, scrape).Body, "\ndibsq_database_up 0\n")

	finish()
	server.Await(t, `status=201 .*queue=declared`)
	require.Contains(t, harness.Do(t, scrape).Body, `queue="declared"`)
}
