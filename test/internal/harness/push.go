package harness

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/internal/apiv1"
)

// pushPatience bounds every wait for a push. It is generous, because suites share a small machine.
const pushPatience = time.Minute

// Receiver is a server on loopback that takes pushes. Each stays open until the test answers it.
type Receiver struct {
	URL    string
	pushes chan *Pushed
}

// Pushed is an open request to a Receiver.
type Pushed struct {
	*http.Request
	Body   string
	answer chan http.HandlerFunc
}

// NewReceiver starts a Receiver that ends with the test.
func NewReceiver(t testing.TB) *Receiver {
	r := &Receiver{pushes: make(chan *Pushed, 1024)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return
		}
		p := &Pushed{Request: request, Body: string(body), answer: make(chan http.HandlerFunc, 1)}
		r.pushes <- p
		select {
		case answer := <-p.answer:
			answer(w, request)
		case <-request.Context().Done():
		case <-t.Context().Done():
			HangUp()
		}
	}))
	t.Cleanup(server.Close)
	r.URL = server.URL
	return r
}

// Next waits for the next push.
func (r *Receiver) Next(t testing.TB) *Pushed {
	t.Helper()
	select {
	case p := <-r.pushes:
		return p
	case <-time.After(pushPatience):
		require.FailNow(t, "no push arrived")
		return nil
	}
}

// Unread counts the pushes that have arrived and that Next has not returned.
func (r *Receiver) Unread() int { return len(r.pushes) }

// Answer replies with a status, a body, and pairs of header names and values.
func (p *Pushed) Answer(status int, body string, headers ...string) {
	p.AnswerWith(func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body) // the sender may have gone
	})
}

// AnswerWith lets a handler write the reply.
func (p *Pushed) AnswerWith(handler http.HandlerFunc) { p.answer <- handler }

// AwaitEnd waits until the request has been answered, or its sender has hung up.
func (p *Pushed) AwaitEnd(t testing.TB) {
	t.Helper()
	select {
	case <-p.Context().Done():
	case <-time.After(pushPatience):
		require.FailNow(t, "the push is still open")
	}
}

// PushQueue is a queue of the first account, with the calls that tests of push need.
type PushQueue struct {
	Target *Target
	Name   string
}

// NewPushQueue creates a queue with settings in JSON. It and its dead letters are deleted when the test ends.
func (g *Target) NewPushQueue(t testing.TB, settings string) PushQueue {
	t.Helper()
	q := PushQueue{g, Name("job")}
	API[any](t, g, "PUT", "/"+q.Name, settings)
	t.Cleanup(func() {
		var deletes sync.WaitGroup
		for _, name := range []string{q.Name, q.Poison().Name} {
			deletes.Go(func() { _, _ = Try(g.APIRequest("DELETE", "/"+name, "")) }) // the server may have been killed
		}
		deletes.Wait()
	})
	return q
}

// Poison is the queue's default dead-letter queue.
func (q PushQueue) Poison() PushQueue { return PushQueue{q.Target, q.Name + "-poison"} }

// PushTo sets the queue's push. Each further setting is a JSON member, such as `"concurrency": 1`.
func (q PushQueue) PushTo(t testing.TB, url string, settings ...string) apiv1.Push {
	t.Helper()
	members := append([]string{fmt.Sprintf(`"url": %q`, url)}, settings...)
	return API[apiv1.Push](t, q.Target, "PUT", "/"+q.Name+"/push", "{"+strings.Join(members, ", ")+"}")
}

// Send sends a message, in a group unless that is empty, and returns its id.
func (q PushQueue) Send(t testing.TB, body, group string) string {
	t.Helper()
	draft := map[string]string{"body": body}
	if group != "" {
		draft["group"] = group
	}
	text, err := json.Marshal(draft)
	require.NoError(t, err)
	return API[apiv1.Sent](t, q.Target, "POST", "/"+q.Name+"/messages", string(text)).ID
}

// Status is the status of the queue's push.
func (q PushQueue) Status(t testing.TB) apiv1.PushStatus {
	t.Helper()
	return API[apiv1.Push](t, q.Target, "GET", "/"+q.Name+"/push", "").Status
}

// AwaitState waits until the queue's push is in a state.
func (q PushQueue) AwaitState(t testing.TB, state string) apiv1.PushStatus {
	t.Helper()
	return Poll(t, func() apiv1.PushStatus { return q.Status(t) }, func(s apiv1.PushStatus) bool { return s.State == state })
}

// Messages returns the queue's first 100 messages. A queue that does not exist has none.
func (q PushQueue) Messages(t testing.TB) []apiv1.Message {
	t.Helper()
	var page apiv1.Messages
	if reply := Do(t, q.Target.APIRequest("GET", "/"+q.Name+"/messages?limit=100", "")); reply.Status != http.StatusNotFound {
		require.Equal(t, http.StatusOK, reply.Status, reply.Body)
		require.NoError(t, json.Unmarshal([]byte(reply.Body), &page))
	}
	return page.Messages
}

// AwaitCount waits until the queue holds that many messages, and returns them.
func (q PushQueue) AwaitCount(t testing.TB, count int) []apiv1.Message {
	t.Helper()
	return Poll(t, func() []apiv1.Message { return q.Messages(t) }, func(all []apiv1.Message) bool { return len(all) == count })
}

// Poll reads a value until it is as wanted, for changes that a server makes in the background.
func Poll[T any](t testing.TB, read func() T, wanted func(T) bool) T {
	t.Helper()
	for deadline := time.Now().Add(pushPatience); ; time.Sleep(25 * time.Millisecond) {
		value := read()
		if wanted(value) {
			return value
		}
		require.False(t, time.Now().After(deadline), "gave up waiting, at %+.200v", value)
	}
}
