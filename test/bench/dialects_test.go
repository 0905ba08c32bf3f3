package bench

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/functions"
	"github.com/dibsq/dibsq/internal/hosted"
	"github.com/dibsq/dibsq/sql/sqlite"
	"github.com/dibsq/dibsq/test/internal/harness"
)

// inProcess serves requests with no network and no disk, so that a profile shows the handler's own work.
type inProcess struct {
	b       *testing.B
	handler *functions.Handler
	target  *harness.Target
}

func newInProcess(b *testing.B) inProcess {
	b.Helper()
	db, err := sqlite.Open(b.Context(), ":memory:")
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, db.Close()) })
	handler, err := functions.New(harness.Config(b), db)
	require.NoError(b, err)
	return inProcess{b, handler, harness.At(b, "http://127.0.0.1")}
}

func (p inProcess) serve(r *http.Request, body []byte) *hosted.Reply {
	reply := hosted.Serve(p.b.Context(), p.handler, hosted.Request{
		Method: r.Method, Host: r.Host, Target: r.URL.RequestURI(), Header: r.Header, Body: body,
	})
	if reply.Status >= http.StatusMultipleChoices {
		p.b.Fatalf("%s %s: %s", r.Method, r.URL.Path, reply.Body)
	}
	return reply
}

// textsOf returns the text of each element of that name.
func textsOf(reply *hosted.Reply, name string) []string {
	texts := strings.Split(string(reply.Body), "<"+name+">")[1:]
	for i := range texts {
		texts[i], _, _ = strings.Cut(texts[i], "<")
	}
	return texts
}

func BenchmarkHandlerAzureCycle(b *testing.B) {
	for name, size := range map[string]int{"1KiB": 1 << 10, "64KiB": 64 << 10} {
		b.Run(name, func(b *testing.B) {
			p := newInProcess(b)
			q := harness.AzureQueue{Azure: p.target.Azure(), Name: "jobs"}
			p.serve(q.Request("PUT", "/jobs", ""), nil)
			body := []byte(harness.AzureBody(strings.Repeat("x", size)))
			send, receive := q.Request("POST", q.Messages(""), string(body)), q.Request("GET", q.Messages(""), "")
			b.ReportAllocs()
			for b.Loop() {
				p.serve(send, body)
				got := p.serve(receive, nil)
				m := harness.AzureMessage{ID: textsOf(got, "MessageId")[0], Receipt: textsOf(got, "PopReceipt")[0]}
				renewed := p.serve(q.UpdateRequest(m, 30, ""), nil).Header()
				receipt := renewed["x-ms-popreceipt"][0] //nolint:staticcheck // the handler sets it in lower case
				p.serve(q.Request("DELETE", q.Messages("/"+m.ID+"?popreceipt="+receipt), ""), nil)
			}
		})
	}
}

func BenchmarkHandlerMNSBatch(b *testing.B) {
	p := newInProcess(b)
	q := harness.MNSQueue{MNS: p.target.MNS(), Name: "jobs"}
	p.serve(q.Request("PUT", q.Path(), ""), nil)
	batch := []byte(harness.Element("Messages", strings.Repeat(harness.MNSBody(strings.Repeat("x", 1<<10)), 16)))
	send, receive := q.Request("POST", q.Messages(""), ""), q.Request("GET", q.Messages("?numOfMessages=16"), "")
	remove := q.Request("DELETE", q.Messages(""), "")
	b.ReportAllocs()
	for b.Loop() {
		p.serve(send, batch)
		handles := textsOf(p.serve(receive, nil), "ReceiptHandle")
		p.serve(remove, []byte(harness.Element("ReceiptHandles", harness.Element("ReceiptHandle", strings.Join(handles, "</ReceiptHandle><ReceiptHandle>")))))
	}
}
