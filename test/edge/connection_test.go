package edge

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/harness"
)

// connection is a client that stops sending or reading wherever a test wants.
type connection struct {
	*net.TCPConn
	// unsent is the rest of the request's body.
	unsent []byte
}

// dial sends a request's headers and the first bytes of its body.
func dial(t *testing.T, w worker, request *http.Request, bodyBytes int) (*connection, *bufio.Reader) {
	var whole bytes.Buffer
	require.NoError(t, request.Write(&whole))
	conn, err := net.Dial("tcp", strings.TrimPrefix(w.URL, "http://"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() }) // the test may have closed it
	require.NoError(t, conn.SetDeadline(time.Now().Add(2*time.Minute)))
	_, err = conn.Write(whole.Next(whole.Len() - int(request.ContentLength) + bodyBytes))
	require.NoError(t, err)
	return &connection{conn.(*net.TCPConn), whole.Bytes()}, bufio.NewReader(conn)
}

func readReply(t *testing.T, replies *bufio.Reader) harness.Reply {
	response, err := http.ReadResponse(replies, nil)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return harness.Reply{Status: response.StatusCode, Header: response.Header, Body: string(body)}
}
