package server

import (
	"bytes"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func listen(t *testing.T, connections int, stallTimeout time.Duration) *boundedListener {
	tcp, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	l := bound(tcp, connections, stallTimeout)
	t.Cleanup(func() { l.Close() })
	return l
}

func connect(t *testing.T, l *boundedListener) (client, server net.Conn) {
	client, err := net.Dial("tcp", l.Addr().String())
	require.NoError(t, err)
	t.Cleanup(func() { client.Close() })
	server, err = l.Accept()
	require.NoError(t, err)
	t.Cleanup(func() { server.Close() })
	return client, server
}

// largeReply is more than the kernel will buffer for a client that does not read.
var largeReply = bytes.Repeat([]byte("0123456789abcde"), 2<<20)

func TestAReplyThatIsNeverReadTimesOutAndIsDiscarded(t *testing.T) {
	for name, c := range map[string]struct{ stall, own time.Duration }{
		"by the stall's limit":      {stall: 50 * time.Millisecond, own: time.Hour},
		"by the request's deadline": {stall: time.Hour, own: 50 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			client, server := connect(t, listen(t, 1, c.stall))
			require.NoError(t, server.SetWriteDeadline(time.Now().Add(c.own)))
			_, err := server.Write(largeReply)
			require.ErrorIs(t, err, os.ErrDeadlineExceeded)
			require.NoError(t, server.Close())
			_, err = io.Copy(io.Discard, client)
			require.ErrorIs(t, err, syscall.ECONNRESET)
		})
	}
}

func TestAReplyThatIsReadArrivesWhole(t *testing.T) {
	client, server := connect(t, listen(t, 1, time.Minute))
	go func() {
		defer server.Close()
		_, _ = server.Write(largeReply) // A failure shows as a short read.
	}()
	got, err := io.ReadAll(client)
	require.NoError(t, err)
	require.True(t, bytes.Equal(largeReply, got))
}

func TestAConnectionBeyondTheLimitWaitsForAnotherToClose(t *testing.T) {
	l := listen(t, 1, time.Minute)
	_, first := connect(t, l)
	require.NoError(t, first.Close())
	require.Error(t, first.Close(), "a second close must not free a second slot")
	connect(t, l)

	// With the one slot taken, only the listener's end can make Accept return.
	waiting, err := net.Dial("tcp", l.Addr().String())
	require.NoError(t, err)
	defer waiting.Close()
	time.AfterFunc(50*time.Millisecond, func() { l.Close() })
	_, err = l.Accept()
	require.ErrorIs(t, err, net.ErrClosed)
}
