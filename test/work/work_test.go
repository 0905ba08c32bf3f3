//go:build unix

// Package work runs `dibsq work` with real processes, and so on the real clock.
package work

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue/v2"
	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/harness"
)

func TestAJobGetsItsMessageAsTextAndNoShellReadsIt(t *testing.T) {
	s := newSite(t)
	const script = `echo "$DIBSQ_QUEUE $DIBSQ_MESSAGE_ID $DIBSQ_GROUP $DIBSQ_RECEIVE_COUNT $(cat)" >> runs`
	worker := s.work(script)
	id := strings.TrimSpace(s.dibsq("send", "jobs", "$(touch injected); `touch injected`", "--group", "é $(touch injected)"))

	worker.Await(t, "job done")
	require.Equal(t, "jobs "+id+" é $(touch injected) 1 $(touch injected); `touch injected`\n", s.runs())
	require.NoFileExists(t, filepath.Join(s.folder, "injected"))
	require.Equal(t, "[]\n", s.dibsq("browse", "jobs", "--json"))
	require.NotContains(t, worker.Output(), "touch", "bodies stay out of logs")
}

func TestAKilledWorkersJobDiesAndAnotherWorkerTakesIt(t *testing.T) {
	s := newSite(t)
	s.dibsq("send", "jobs", "job")
	first := s.work(holdsAChild, "--lease", "1h")
	child := first.Await(t, `child (\d+)\n`)[1]
	second := s.work(`echo "taken at receive $DIBSQ_RECEIVE_COUNT"`)

	first.Kill()
	s.awaitDeath(first, child)
	s.dibsq("advance", "1h")
	second.Await(t, "(?s)taken at receive 2.*job done")
}

func TestAFrozenWorkersJobIsKilledByItsGuard(t *testing.T) {
	s := newSite(t)
	s.dibsq("send", "jobs", "job")
	worker := s.work(holdsAChild, "--lease", "2s")
	child := worker.Await(t, `child (\d+)\n`)[1]
	require.NoError(t, worker.Cmd.Process.Signal(syscall.SIGSTOP))
	defer worker.Kill()
	s.awaitDeath(worker, child)
}

func TestAJobIsStoppedWhenTheServerStaysAway(t *testing.T) {
	s := newSite(t)
	s.dibsq("send", "jobs", "job")
	worker := s.work(`trap '' TERM; `+holdsAChild, "--lease", "2s")
	child := worker.Await(t, `child (\d+)\n`)[1]
	// A frozen server keeps its port, which another test's server could otherwise take.
	require.NoError(t, s.Cmd.Process.Signal(syscall.SIGSTOP))
	defer s.Kill()
	s.awaitDeath(worker, child)
	worker.Await(t, "its lease could not be renewed")
}

// The lease is long enough for the machine to stall for seconds at any step. Package
// client tests many renewals and each kind of outage, on a simulated clock.
func TestAJobOutlivesItsLeaseAndAServerRestartAndRunsOnce(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "dibsq.db")
	s := siteOn(t, harness.Serve(t, file))

	// The workers call a proxy, so that the next server does not need the first one's port.
	var upstream atomic.Pointer[url.URL]
	var renewalFailed atomic.Bool
	routeTo := func(server harness.Server) {
		upstream.Store(&url.URL{Scheme: "http", Host: strings.TrimPrefix(server.URL, "http://")})
	}
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme = "" // With no upstream, the request fails without a connection.
			if target := upstream.Load(); target != nil {
				r.SetURL(target)
			}
		},
		ErrorHandler: func(_ http.ResponseWriter, r *http.Request, _ error) {
			if strings.HasSuffix(r.URL.Path, "/extend") {
				renewalFailed.Store(true)
			}
			harness.HangUp()
		},
	})
	t.Cleanup(proxy.Close)
	routeTo(s.Server)

	s.dibsq("send", "jobs", "job")
	const script = `echo started >> runs; sleep 16; until [ -e finish ]; do sleep 0.05; done`
	holder := s.work(script, "--lease", "15s", "--url", proxy.URL)
	s.eventually("the job must start", func() bool { return s.runs() != "" })
	s.work(script, "--url", proxy.URL) // This one would take the message if its lease lapsed.

	upstream.Store(nil)
	s.Kill()
	s.Server = harness.Serve(t, file)
	s.eventually("a renewal must fail", renewalFailed.Load)
	routeTo(s.Server)
	s.Await(t, "status=200 .* operation=Extend")

	s.write("finish", "")
	holder.Await(t, "job done")
	require.Equal(t, "started\n", s.runs())
	require.Empty(t, s.stored("jobs"))
}

func TestAJobThatAlwaysFailsEndsInThePoisonQueueAndComesBack(t *testing.T) {
	s := newSite(t, "--max-receives", "3")
	s.dibsq("send", "jobs", "hopeless")
	worker := s.work(`echo $DIBSQ_RECEIVE_COUNT >> runs; [ -e mended ]`, "--backoff", "0")

	poison, err := azqueue.NewQueueClientFromConnectionString(s.Await(t, `Azure: +(\S+)`)[1], "jobs-poison", nil)
	require.NoError(t, err)
	s.eventually("an Azure SDK must find it", func() bool {
		peeked, err := poison.PeekMessage(t.Context(), nil)
		return err == nil && len(peeked.Messages) == 1 && *peeked.Messages[0].MessageText == "hopeless"
	})
	s.write("mended", "")
	s.dibsq("redrive", "jobs-poison")
	worker.Await(t, "job done")
	require.Equal(t, "1\n2\n3\n1\n", s.runs())
}

func TestSIGTERMFinishesConcurrentJobsAndTakesNoMore(t *testing.T) {
	s := newSite(t)
	s.sendMany(4)
	worker := s.work(`echo started >> runs; until [ -e finish ]; do sleep 0.05; done`, "--concurrency", "3")
	s.eventually("three must run at once", func() bool { return strings.Count(s.runs(), "\n") == 3 })
	require.NoError(t, worker.Cmd.Process.Signal(syscall.SIGTERM))
	worker.Await(t, "finishing the running jobs")
	s.write("finish", "")

	require.Zero(t, worker.Wait())
	require.Equal(t, 3, strings.Count(worker.Output(), "job done"))
	require.Regexp(t, `jobs +1 +0 +0 `, s.dibsq("queue", "list"))
}

func TestTheTimeLimitOrASecondSignalStopsAJobAndReleasesIt(t *testing.T) {
	s := newSite(t)
	// On a busy machine the limit can pass before the job has started its child. With no back-off, it is tried again.
	for _, c := range []struct{ limit, backoff string }{{"0", "2m0s"}, {"1s", "0s"}} {
		s.dibsq("send", "jobs", "job")
		worker := s.work(holdsAChild, "--timeout", c.limit, "--lease", "1h", "--backoff", c.backoff)
		child := worker.Await(t, `child (\d+)\n`)[1]
		require.NoError(t, worker.Cmd.Process.Signal(syscall.SIGTERM))
		if worker.Await(t, "finishing the running jobs"); c.limit == "0" {
			worker.Stop()
		}
		worker.Await(t, `"job failed" .*error="stopped.*" retry_in=`+c.backoff)
		s.awaitDeath(worker, child)
	}
}

func TestAFailedJobsStatusAndStandardErrorBecomeItsLastError(t *testing.T) {
	s := newSite(t, "--max-receives", "1")
	s.dibsq("send", "jobs", "job")
	// The child keeps standard error open after the job has ended.
	const script = `sleep 600 & seq 30000 >&2; printf 'no \033[31mink\000\377\nin tray 2\n' >&2; exit 3`
	worker := s.work(script, "--drain", "--backoff", "1h", "--max-backoff", "1h")
	require.Zero(t, worker.Wait())

	dead := s.stored("jobs-poison")
	require.Len(t, dead, 1, "the last failure does not wait out its back-off")
	require.Regexp(t, `^exit status 3: \.\.\.[\d\n]+\n30000\nno ink\x{FFFD}+\nin tray 2$`, dead[0].LastError)
	require.Contains(t, worker.Output(), "\n1\n2\n3\n", "standard error is passed on whole")
	require.Equal(t, 1, strings.Count(worker.Output(), "in tray 2"), "and is not logged a second time")
}

func TestOnlyTheRejectExitStatusRejects(t *testing.T) {
	s := newSite(t)
	for _, status := range []string{"65", "66", "0"} {
		s.dibsq("send", "jobs", status)
	}
	worker := s.work(`echo invalid >&2; exit $(cat)`, "--drain", "--reject-exit", "65", "--backoff", "5m")
	require.Zero(t, worker.Wait())

	dead, left := s.stored("jobs-poison"), s.stored("jobs")
	require.Len(t, dead, 1)
	require.Equal(t, "rejected, exit status 65: invalid", dead[0].DeadLetter.Reason+", "+dead[0].LastError)
	require.Len(t, left, 1)
	require.Equal(t, "exit status 66: invalid", left[0].LastError)
}

func TestMaxJobsLeavesTheRestUntouchedAndADrainFinishesThem(t *testing.T) {
	s := newSite(t, "--max-receives", "1")
	s.sendMany(7)
	require.Zero(t, s.work(`echo >> runs`, "--max-jobs", "3", "--concurrency", "2").Wait())
	require.Len(t, s.runs(), 3)
	s.requireUncharged(4)

	require.Zero(t, s.work(`echo >> runs`, "--drain", "--concurrency", "2").Wait())
	require.Len(t, s.runs(), 7)
	s.requireUncharged(0)
}
