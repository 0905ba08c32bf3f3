// Package hosts runs stand-ins for a libSQL server, Lambda and Workers, offline
// and on loopback. The suites and the Makefile's -dev targets share it.
package hosts

import (
	"io"
	"net"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/harness"
)

// Options are what every host takes.
type Options struct {
	// Port is 0 for a free one.
	Port int
	// Data is the folder of the host's files.
	Data string
	// Env holds dibsq's settings.
	Env []string
	// Log, unless nil, gets what the host prints.
	Log io.Writer
	// Schedule, unless 0, is how often Lambda's pusher runs without being woken.
	Schedule time.Duration
}

// ForTest returns options for a new host with the suites' credentials.
func ForTest(t testing.TB) Options { return Options{Data: t.TempDir(), Env: harness.Env()} }

func (o Options) address() string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(o.Port)) }

// Host is a running server.
type Host struct {
	*harness.Process
	URL string
}

// launch starts a server, and waits until it prints the port that pattern's group matches.
func (o Options) launch(cmd *exec.Cmd, pattern string) (Host, error) {
	cmd.Stderr = o.Log
	p, err := harness.Launch(cmd)
	if err != nil {
		return Host{}, err
	}
	match, err := p.Expect(pattern)
	if err != nil {
		p.Kill()
		return Host{}, err
	}
	return Host{p, "http://127.0.0.1:" + match[1]}, nil
}

// Start starts a host that ends with the test.
func Start(t testing.TB, start func(Options) (Host, error), o Options) Host {
	t.Helper()
	host, err := start(o)
	require.NoError(t, err)
	host.EndWith(t)
	return host
}
