package local

import (
	"bufio"
	"net/http"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/harness"
)

func TestALogThatNobodyReadsDoesNotStopTheServer(t *testing.T) {
	t.Parallel()
	for name, closed := range map[string]bool{"a full pipe": false, "a closed pipe": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			reader, writer, err := os.Pipe()
			require.NoError(t, err)
			defer reader.Close()
			cmd := harness.Command(harness.Env(), harness.Binary(t), "serve", "--listen", "127.0.0.1:0", "--db", ":memory:", "--metrics-listen", "127.0.0.1:0")
			cmd.Stdout, cmd.Stderr = writer, writer
			require.NoError(t, cmd.Start())
			require.NoError(t, writer.Close())
			defer time.AfterFunc(2*time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
			t.Cleanup(func() { _ = cmd.Process.Kill() }) // It has usually ended.

			var url, metrics string
			for lines := bufio.NewScanner(reader); url == "" || metrics == ""; {
				require.True(t, lines.Scan(), "the server ended")
				if _, rest, found := strings.Cut(lines.Text(), ":memory: at "); found {
					url = rest
				} else if _, rest, found := strings.Cut(lines.Text(), " url="); found {
					metrics = rest
				}
			}
			if closed {
				require.NoError(t, reader.Close())
			}

			// Each record holds the client's request id, so these soon fill the pipe and the backlog.
			azure, dropped := harness.At(t, url).Azure(), regexp.MustCompile(`dibsq_log_dropped_total [1-9]`)
			for rounds := 0; !dropped.MatchString(get(t, metrics).Body); rounds++ {
				require.Less(t, rounds, 50)
				for range 500 {
					reply := harness.Do(t, azure.Unsigned("GET", "?comp=list", "", "x-ms-client-request-id", strings.Repeat("x", 1000)))
					require.Equal(t, http.StatusUnauthorized, reply.Status)
				}
			}
			azure.NewQueue(t).Put(t, "still serving", "")
			require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
			require.NoError(t, cmd.Wait())
		})
	}
}
