package bench

import (
	"io"
	"net/http"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/harness"
)

// BenchmarkScrape reads /metrics, gzipped as Prometheus asks for it, from a server with 100,000 queues of one message each.
func BenchmarkScrape(b *testing.B) {
	const queues, clients = 100_000, 32
	row := table(b, "queues\tscrape, median\tthe server's CPU\tpeak memory")
	file := newFile(b)
	filler := startDibsq(b, file)
	var filling sync.WaitGroup
	for first := range clients {
		filling.Go(func() {
			for n := first; n < queues; n += clients {
				path := "/queue-" + strconv.Itoa(n)
				for _, request := range []*http.Request{filler.APIRequest("PUT", path, "{}"), filler.APIRequest("POST", path+"/messages", `{"body": "job"}`)} {
					if reply, err := harness.Try(request); err != nil || reply.Status != http.StatusCreated {
						b.Errorf("%s: %v %v", path, reply, err)
						return
					}
				}
			}
		})
	}
	filling.Wait()
	filler.Stop()

	server := harness.Serve(b, file, "--metrics-listen", "127.0.0.1:0")
	url := server.Await(b, `url=(\S+)\n`)[1]
	const scrapes = 5
	before := cpuTime(b, server.Process)
	median := medianOf(scrapes, func() time.Duration {
		started := time.Now()
		response, err := http.Get(url)
		require.NoError(b, err)
		defer response.Body.Close()
		var lines lineCounter
		_, err = io.Copy(&lines, response.Body)
		require.NoError(b, err)
		require.Greater(b, int(lines), 7*queues)
		return time.Since(started)
	})
	row("%d\t%s\t%s\t%s", queues, ms(median), ms((cpuTime(b, server.Process)-before)/scrapes), mib(memory(b, server.Process, "VmHWM")))
}
