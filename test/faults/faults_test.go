package faults

import (
	"bufio"
	"bytes"
	"database/sql"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/harness"
)

// lock holds a file's write lock, as another program might, until the result is called.
func lock(t *testing.T, file string) (unlock func()) {
	db, err := sql.Open("sqlite", file+"?_txlock=immediate&_pragma=busy_timeout(10000)")
	require.NoError(t, err)
	tx, err := db.Begin()
	require.NoError(t, err)
	return func() {
		require.NoError(t, tx.Rollback())
		require.NoError(t, db.Close())
	}
}

func TestADatabaseThatAnotherProcessHasLockedIsBusyUntilItIsFree(t *testing.T) {
	t.Parallel()
	file := newFile(t)
	q := serveQuietly(t, file).Azure().NewQueue(t)
	held := q.Put(t, "before", "")
	unlock := lock(t, file)
	harness.RequireAzureError(t, harness.Do(t, q.UpdateRequest(held, 600, "")), 503, "ServerBusy")
	require.Equal(t, []string{"before"}, q.Peek(t), "reads go on")
	unlock()
	q.Update(t, held, 600)
}

func TestAFloodOfLargeWritesIsTurnedAwayWithoutWaiting(t *testing.T) {
	t.Parallel()
	const writers = 48 // of a megabyte each, where 32 fit
	file := newFile(t)
	q := serveQuietly(t, file).Azure().NewQueue(t)
	body := harness.AzureBody("job") + strings.Repeat(" ", 1_000_000)
	unlock := lock(t, file)
	statuses := make(chan int, writers)
	for range writers {
		go func() {
			reply, _ := harness.Try(q.Request("POST", q.Messages(""), body)) // a refusal may cut the upload short
			statuses <- reply.Status
		}()
	}
	tally := map[int]int{}
	for i := range writers {
		if i == writers-33 {
			unlock()
		}
		tally[<-statuses]++
	}
	require.Positive(t, tally[503])
	require.Positive(t, tally[201], "the refusals did not wait for the lock to time out")
	require.Equal(t, writers, tally[0]+tally[201]+tally[503], tally)
	require.Len(t, browse(t, client{t.Context(), q.Target, q.Name}), tally[201])
}

// sendPart sends a request but for its last bytes.
func sendPart(t *testing.T, request *http.Request, withheld int) net.Conn {
	var whole bytes.Buffer
	require.NoError(t, request.Write(&whole))
	conn, err := net.Dial("tcp", request.URL.Host)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	_, err = conn.Write(whole.Bytes()[:whole.Len()-withheld])
	require.NoError(t, err)
	return conn
}

func replyOn(t *testing.T, conn net.Conn) harness.Reply {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return harness.Reply{Status: response.StatusCode, Header: response.Header, Body: string(body)}
}

func TestAClientThatHangsUpMidWriteHarmsNobody(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, newFile(t))
	q := server.Azure().NewQueue(t)
	held := q.Put(t, "whole", "")
	// All of the XML arrives, but not all that was promised.
	require.NoError(t, sendPart(t, q.UpdateRequest(held, 600, harness.AzureBody("cut")+"  "), 1).Close())
	server.Await(t, "operation=UpdateMessage")
	require.Equal(t, []string{"whole"}, q.Peek(t))

	other := server.Azure().NewQueue(t)
	for range 50 {
		require.NoError(t, sendPart(t, other.Request("POST", other.Messages(""), harness.AzureBody("unawaited")), 0).Close())
		held = q.Update(t, held, 600)
	}
}

func TestSlowAndOversizedSendersAreRefused(t *testing.T) {
	t.Parallel()
	q := serveQuietly(t, newFile(t)).Azure().NewQueue(t)
	silent := sendPart(t, q.Request("GET", q.Messages(""), ""), 2)

	slow := sendPart(t, q.Request("POST", q.Messages("?timeout=1"), harness.AzureBody("slow")), 5)
	harness.RequireAzureError(t, replyOn(t, slow), 500, "OperationTimedOut")
	const huge = 8 << 20
	promised := sendPart(t, q.Request("POST", q.Messages(""), strings.Repeat("x", huge)), huge)
	harness.RequireAzureError(t, replyOn(t, promised), 413, "RequestBodyTooLarge")
	padded := sendPart(t, q.Request("GET", q.Messages(""), "", "x-padding", strings.Repeat("x", 70<<10)), 0)
	status, err := bufio.NewReader(padded).ReadString('\n')
	require.NoError(t, err)
	require.Contains(t, status, " 431 ")

	_, err = silent.Read(make([]byte, 1))
	require.ErrorIs(t, err, io.EOF, "headers that never end")
	require.Empty(t, q.Peek(t))
}

func TestAClockThatStepsBackLengthensLeasesAndLosesNothing(t *testing.T) {
	t.Parallel()
	target, handler := embed(t)
	q := target.Azure().NewQueue(t)
	q.Put(t, "leased", "")
	held := q.Get(t, "?visibilitytimeout=30")[0]
	q.Put(t, "sent before", "")

	target.Pass(-time.Hour)
	_, err := handler.Sweep(t.Context())
	require.NoError(t, err)
	q.Put(t, "sent after", "")
	require.Equal(t, []string{"sent after"}, q.Peek(t))
	require.Equal(t, 204, q.Delete(t, q.Update(t, held, 30)).Status)

	target.Pass(time.Hour)
	require.Equal(t, []string{"sent after", "sent before"}, q.Peek(t))
}
