//go:build unix

package work

import (
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/harness"
)

func TestAProgramThatCannotStartStopsTheWorkerAndChargesNothing(t *testing.T) {
	s := newSite(t, "--max-receives", "1")
	s.sendMany(6)
	for script, want := range map[string]struct {
		exit    int
		message string
	}{
		"#!/no/such/shell\n":             {1, "cannot start ./job: its interpreter is missing"},
		"#!/bin/sh\r\nexit 0\r\n":        {1, "CRLF"},
		"exit 0\n":                       {1, "exec format error"},
		"#!/usr/bin/env no-such-shell\n": {2, `missing interpreter: exec: "no-such-shell"`},
		"#!/usr/bin/env sh\r\n":          {2, `missing interpreter: exec: "sh\r"`},
	} {
		s.write("job", script)
		worker := harness.Start(t, s.command([]string{"--concurrency", "4"}, "./job"))
		require.Equal(t, want.exit, worker.Wait(), worker.Output())
		require.Contains(t, worker.Output(), want.message)
		s.requireUncharged(6)
	}

	s.write("job", "#!/usr/bin/env sh\n")
	require.Zero(t, harness.Start(t, s.command([]string{"--drain"}, "./job")).Wait())
	s.requireUncharged(0)
}

func TestStopsOfABusyWorkerChargeNothing(t *testing.T) {
	s := newSite(t, "--max-receives", "1")
	const sent = 2000
	s.sendMany(sent)
	done := 0
	for range 5 {
		worker := s.work("true", "--concurrency", "16")
		worker.Await(t, "job done")
		require.Zero(t, worker.Stop())
		done += strings.Count(worker.Output(), "job done")
	}
	s.requireUncharged(sent - done)
}

// The proxy goes on with a request whose client has hung up, as Lambda and Workers do.
func TestAStopHandsBackWhatItsOpenPollBrings(t *testing.T) {
	s := newSite(t, "--max-receives", "1")
	polled, proceed := make(chan struct{}), make(chan struct{})
	var first sync.Once
	proxy := harness.NewProxy(t, s.URL)
	proxy.Meddle(func(w http.ResponseWriter, r *http.Request, body []byte, forward func([]byte) harness.Reply) {
		first.Do(func() {
			close(polled)
			select {
			case <-proceed:
			case <-t.Context().Done():
			}
		})
		harness.PassOn(w, r, body, forward)
	})
	worker := s.work(`echo >> runs`, "--url", proxy.URL)
	<-polled
	require.NoError(t, worker.Cmd.Process.Signal(syscall.SIGTERM))
	worker.Await(t, "finishing the running jobs")
	s.dibsq("send", "jobs", "late")
	close(proceed)

	require.Zero(t, worker.Wait())
	require.Contains(t, worker.Output(), "handed back")
	require.Empty(t, s.runs())
	s.requireUncharged(1)
}
