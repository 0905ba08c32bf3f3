package load

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/harness"
)

const (
	maxPeakMiB = 256
	senders    = 24
	nonReaders = 60
)

// build makes a new request each time, since sending one uses up its body.
type build = func() *http.Request

// clients are every dialect's client of one queue.
type clients struct {
	harness.Server
	azure harness.AzureQueue
	mns   harness.MNSQueue
	sqs   harness.SQSQueue
}

func serve(t *testing.T) clients {
	t.Helper()
	server := harness.Serve(t, filepath.Join(t.TempDir(), "dibsq.db"))
	const name = "jobs"
	harness.API[any](t, server.Target, "PUT", "/"+name, `{"max_message_bytes": 1048576}`)
	return clients{
		server, harness.AzureQueue{Azure: server.Azure(), Name: name},
		harness.MNSQueue{MNS: server.MNS(), Name: name}, harness.SQSQueue{SQS: server.SQS(), Name: name},
	}
}

func (c clients) requireBoundedPeak(t *testing.T, after string) {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", c.Cmd.Process.Pid))
	require.NoError(t, err)
	kib, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)[1]))
	require.NoError(t, err)
	t.Logf("%d MiB at most, after %s", kib>>10, after)
	require.Less(t, kib>>10, maxPeakMiB, after)
}

// requireServing checks that another account is not held up.
func (c clients) requireServing(t *testing.T) {
	t.Helper()
	q := harness.Azure{Target: c.Target, Account: c.OtherAccount(t)}.NewQueue(t)
	q.Put(t, strings.Repeat("x", 64<<10), "")
	require.Equal(t, 204, q.Delete(t, q.Update(t, q.Get(t, "")[0], 60)).Status)
}

// fill repeats a piece of text to just under a size.
func fill(piece string, size int) string { return strings.Repeat(piece, (size-1000)/len(piece)) }

// Each body is as large as its dialect reads, and as costly to parse as it can be.
func TestCostlyBodiesTakeBoundedMemory(t *testing.T) {
	t.Parallel()
	const small, large = 1 << 20, 6 << 20
	c := serve(t)
	azure := func(body string) build {
		return func() *http.Request { return c.azure.Request("POST", c.azure.Messages(""), body) }
	}
	mns := func(body string) build {
		return func() *http.Request { return c.mns.Request("POST", c.mns.Messages(""), body) }
	}
	json := func(path, body string) build {
		return func() *http.Request { return c.APIRequest("POST", "/jobs/"+path, body) }
	}
	sqs := func(operation, members string) build {
		return func() *http.Request { return c.sqs.Request(operation, `{"QueueUrl": "jobs", `+members+`}`) }
	}
	form := func(fields string) build {
		return func() *http.Request { return c.sqs.Form("/", "Action=SendMessage&QueueUrl=jobs&"+fields) }
	}
	const emoji = `\ud83d\ude00`
	for name, request := range map[string]build{
		"Azure elements":   azure(harness.Element("QueueMessage", fill("<a/>", small))),
		"Azure attributes": azure("<QueueMessage" + fill(` a=""`, small) + "/>"),
		"Azure escapes":    azure(harness.Element("QueueMessage", harness.Element("MessageText", "&#xFFFD;", fill("&#9;", small)))),
		"MNS entries":      mns(harness.Element("Messages", fill("<Message/>", small))),
		"MNS escapes":      mns(harness.Element("Message", harness.Element("MessageBody", "&#x1F600;", fill("&#9;", small)))),
		"JSON entries":     json("batch", `{"messages": [`+fill("{},", large)+`{}]}`),
		"JSON escapes":     json("messages", `{"body": "`+emoji+fill(`\n`, large)+`"}`),
		"SQS entries":      sqs("SendMessageBatch", `"Entries": [`+fill("{},", large)+`{}]`),
		"SQS escapes":      sqs("SendMessage", `"MessageBody": "`+emoji+fill(`\n`, large)+`"`),
		"SQS form fields":  form(fill("a&", large)),
		"SQS form escapes": form("MessageBody=" + fill("%0A", large)),
	} {
		var all sync.WaitGroup
		for range senders {
			all.Go(func() {
				// A refusal for lack of memory may cut the upload short, and so lose its reply.
				if reply, err := harness.Try(request()); err == nil {
					assert.Contains(t, []int{400, 413, 503}, reply.Status, "%s: %.300s", name, reply.Body)
				}
			})
		}
		all.Wait()
		c.requireBoundedPeak(t, name)
	}
	c.requireServing(t)
}

// askAndNeverRead sends a request on a connection of its own, and reads only the reply's status line.
func askAndNeverRead(t *testing.T, request *http.Request) (conn net.Conn, status string) {
	t.Helper()
	conn, err := net.Dial("tcp", request.URL.Host)
	if !assert.NoError(t, err) {
		return nil, ""
	}
	assert.NoError(t, conn.(*net.TCPConn).SetReadBuffer(4<<10))
	assert.NoError(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	assert.NoError(t, request.Write(conn))
	status, err = bufio.NewReaderSize(conn, 64).ReadString('\n')
	assert.NoError(t, err)
	return conn, status
}

// XML writes each "&" as five bytes, and JSON each quote as two.
func TestRepliesThatAreNeverReadTakeBoundedMemory(t *testing.T) {
	t.Parallel()
	c := serve(t)
	for range 100 {
		c.azure.Put(t, strings.Repeat(`&&&"`, 16<<10), "")
	}
	for range 4 {
		c.sqs.Send(t, harness.SQSInput{"MessageBody": strings.Repeat("&", 1<<20)})
	}
	// A receive that hides nothing gives every client a full reply.
	receive := harness.SQSInput{"MaxNumberOfMessages": 10, "VisibilityTimeout": 0}
	for name, request := range map[string]build{
		"JSON browse": func() *http.Request { return c.APIRequest("GET", "/jobs/messages?limit=100", "") },
		"Azure peek": func() *http.Request {
			return c.azure.Request("GET", c.azure.Messages("?peekonly=true&numofmessages=32"), "")
		},
		"MNS peek": func() *http.Request {
			return c.mns.Request("GET", c.mns.Messages("?peekonly=true&numOfMessages=16"), "")
		},
		"SQS receive": func() *http.Request { return c.sqs.Call("ReceiveMessage", receive) },
		"SQS form receive": func() *http.Request {
			return c.sqs.Form("/", "Action=ReceiveMessage&QueueUrl=jobs&MaxNumberOfMessages=10&VisibilityTimeout=0")
		},
	} {
		conns, statuses := make([]net.Conn, nonReaders), make([]string, nonReaders)
		var all sync.WaitGroup
		for i := range nonReaders {
			all.Go(func() { conns[i], statuses[i] = askAndNeverRead(t, request()) })
		}
		all.Wait()
		require.Contains(t, statuses, "HTTP/1.1 200 OK\r\n", name)
		require.Subset(t, []string{"HTTP/1.1 200 OK\r\n", "HTTP/1.1 503 Service Unavailable\r\n"}, statuses, name)
		c.requireBoundedPeak(t, name)
		c.requireServing(t)
		for _, conn := range conns {
			require.NoError(t, conn.Close())
		}
	}
}
