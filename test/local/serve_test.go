// Package local tests the built binary as a server.
package local

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/functions"
	"github.com/dibsq/dibsq/test/internal/harness"
)

func newFile(t *testing.T) string { return filepath.Join(t.TempDir(), "dibsq.db") }

func TestTheWholeSuitePassesAgainstTheBinary(t *testing.T) {
	t.Parallel()
	harness.RunSuite(t, harness.Serve(t, newFile(t)).URL)
}

func TestOneOf64ClientsOfTwoProcessesWinsAReceipt(t *testing.T) {
	t.Parallel()
	file := newFile(t)
	harness.RaceForReceipt(t, 64, 25, harness.Serve(t, file).Target, harness.Serve(t, file).Target)
}

func TestARestartLosesNothing(t *testing.T) {
	t.Parallel()
	file := newFile(t)
	server := harness.Serve(t, file)
	q := server.Azure().NewQueue(t)
	q.Put(t, "leased", "")
	held := q.Get(t, "?visibilitytimeout=600")[0]
	q.Put(t, "waiting", "")

	server.Kill()
	server = harness.Serve(t, file)
	held = q.On(server.Target).Update(t, held, 600)
	require.Zero(t, server.Stop())
	require.NoFileExists(t, file+"-wal", "a clean stop leaves one file")

	q = q.On(harness.Serve(t, file).Target)
	require.Equal(t, []string{"waiting"}, q.Peek(t))
	require.Equal(t, 204, q.Delete(t, held).Status)
}

// startPoll starts a long poll of MNS, and returns once the server has it.
func startPoll(t *testing.T, server harness.Server, queue string) <-chan harness.Reply {
	t.Helper()
	q := harness.MNSQueue{MNS: server.MNS(), Name: queue}
	conn, err := net.Dial("tcp", strings.TrimPrefix(server.URL, "http://"))
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	// A first request is sent in the same packet. Its reply shows that the server has read both.
	var requests bytes.Buffer
	require.NoError(t, q.Request("GET", q.Messages("?peekonly=true"), "").Write(&requests))
	require.NoError(t, q.Request("GET", q.Messages("?waitseconds=30"), "").Write(&requests))
	_, err = requests.WriteTo(conn)
	require.NoError(t, err)

	incoming := bufio.NewReader(conn)
	next := func() harness.Reply {
		response, err := http.ReadResponse(incoming, nil)
		if err != nil {
			return harness.Reply{Body: err.Error()}
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body) // A body that is cut short fails the test that parses it.
		return harness.Reply{Status: response.StatusCode, Header: response.Header, Body: string(body)}
	}
	require.NotZero(t, next().Status)
	// One more round trip through the store lets the poll make its first attempt.
	harness.API[any](t, server.Target, "PATCH", "/"+queue, "{}")
	replies := make(chan harness.Reply, 1)
	go func() { replies <- next() }()
	return replies
}

func TestSIGTERMAnswersTheWaitersAndStopsCleanly(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, newFile(t))
	q := server.MNS().NewQueue(t, "")
	waiting := startPoll(t, server, q.Name)
	require.Zero(t, server.Stop())
	harness.RequireMNSError(t, <-waiting, 404, "MessageNotExist")
}

func TestAWaiterGetsWhatAnotherProcessSends(t *testing.T) {
	t.Parallel()
	file := newFile(t)
	server := harness.Serve(t, file)
	q := server.MNS().NewQueue(t, "")
	elsewhere := harness.MNSQueue{MNS: harness.Serve(t, file).MNS(), Name: q.Name}
	waiting := startPoll(t, server, q.Name)
	elsewhere.Send(t, "job")
	require.Equal(t, "job", harness.MNSOne(t, <-waiting, 200, "Message").Body)
}

func TestAClientThatHasHungUpIsGivenNoMessage(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, newFile(t))
	q := server.MNS().NewQueue(t, "")
	conn, err := net.Dial("tcp", strings.TrimPrefix(server.URL, "http://"))
	require.NoError(t, err)
	require.NoError(t, q.Request("GET", q.Messages("?waitseconds=30"), "").Write(conn))
	require.NoError(t, conn.Close())
	server.Await(t, "operation=ReceiveMessage")

	q.Send(t, "job")
	require.Equal(t, 1, q.Receive(t).DequeueCount)
}

func TestGreetingAndLogShowNoRealKey(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, ":memory:", "--log-format", "json")
	reply := server.Azure().Do(t, "GET", "?comp=list", "", "x-ms-client-request-id", "mine")
	var record map[string]any
	require.NoError(t, json.Unmarshal([]byte(server.Await(t, `\{.*"ListQueues".*\}`)[0]), &record))
	require.Subset(t, record, map[string]any{"request_id": reply.Header.Get("x-ms-request-id"), "client_request_id": "mine", "status": 200.0})

	dev, output := functions.DevAccount(), server.Output()
	require.Contains(t, output, "DefaultEndpointsProtocol=http;AccountName="+dev.Name+";AccountKey="+dev.Keys[0]+";QueueEndpoint="+server.URL+"/"+dev.Name+";")
	require.Contains(t, output, "AccountName=otheraccount;AccountKey=<key>;")
	require.NotContains(t, output, server.Account().Keys[1])
	require.NotContains(t, output, server.OtherAccount(t).Keys[0])
}

func TestEachMistakeAtStartUpGivesOneClearLine(t *testing.T) {
	t.Parallel()
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer busy.Close()
	notes := newFile(t)
	require.NoError(t, os.WriteFile(notes, []byte("my notes\n"), 0o600))

	for cause, c := range map[string]struct{ env, flags []string }{
		"choose another address with --listen":         {flags: []string{"--listen", busy.Addr().String()}},
		"choose another address with --metrics-listen": {flags: []string{"--metrics-listen", busy.Addr().String()}},
		"the development key is public":                {flags: []string{"--listen", "0.0.0.0:0"}},
		"check that its folder exists":                 {flags: []string{"--db", filepath.Join(t.TempDir(), "missing", "dibsq.db")}},
		"it is a folder":                               {flags: []string{"--db", t.TempDir()}},
		"not a SQLite database":                        {flags: []string{"--db", notes}},
		"--tls-cert":                                   {flags: []string{"--tls-cert", notes, "--tls-key", notes}},
		"serves only from memory":                      {flags: []string{"--testing"}},
		"line 1: expected fields":                      {flags: []string{"--queues", notes}},
		`--queue (DIBSQ_QUEUES): "no spaces"`:          {env: []string{"DIBSQ_QUEUES=jobs,no spaces"}},
		"DIBSQ_PUSH_ALLOW":                             {flags: []string{"--push-allow", "example.com/path"}},
		"is not base64":                                {env: []string{"DIBSQ_ACCOUNTS=one:not base64!"}},
		`does not evaluate "Principal"`: {env: []string{
			`DIBSQ_USERS=[{"account":"devstoreaccount1","name":"u","secret":"s","policy":{"Version":"1","Statement":{"Principal":"*"}}}]`,
		}},
	} {
		file := newFile(t)
		env := append([]string{"DIBSQ_LISTEN=127.0.0.1:0", "DIBSQ_DB=" + file}, c.env...)
		p := harness.Start(t, harness.Command(env, harness.Binary(t), append([]string{"serve"}, c.flags...)...))
		p.Await(t, "\n")
		require.Contains(t, p.Output(), cause)
		require.Equal(t, 1, p.Wait())
		require.Regexp(t, "^dibsq: .*\n$", p.Output())
		require.NoFileExists(t, file)
	}
}
