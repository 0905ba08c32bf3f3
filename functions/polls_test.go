package functions_test

import (
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/functions"
	"github.com/dibsq/dibsq/internal/apiv1"
)

// requireWakes starts a long poll on "jobs", and checks that the event answers
// it. No time passes in the bubble meanwhile, so the wait room's own periodic
// look cannot stand in for a wake-up that is missing.
func (r *rig) requireWakes(event func()) {
	r.t.Helper()
	poll := apiRequest(functions.DevAccount(), "POST", "jobs/receive", strings.NewReader(`{"wait_seconds": 30}`))
	replies := make(chan *httptest.ResponseRecorder, 1)
	go func() { replies <- r.serve(poll.WithContext(r.t.Context())) }()
	synctest.Wait()
	require.Empty(r.t, replies, "the poll must be waiting")
	before := time.Now()
	event()
	synctest.Wait()
	require.Len(r.t, replies, 1, "the poll must have been answered")
	require.Len(r.t, decode[apiv1.Messages](r.t, <-replies).Messages, 1)
	require.Equal(r.t, before, time.Now())
}

func TestWhateverMakesAMessageVisibleWakesAPoll(t *testing.T) {
	for name, prepare := range map[string]func(*rig) (event func()){
		"a send": func(r *rig) func() {
			return func() {
				r.azure("POST", "jobs/messages?", "<QueueMessage><MessageText>job</MessageText></QueueMessage>")
			}
		},
		"a batch": func(r *rig) func() {
			return func() { r.fill("jobs", 2, `{"body": "job"}`) }
		},
		"a release": func(r *rig) func() {
			r.fill("jobs", 1, `{"body": "job"}`)
			held := r.receive("jobs")[0]
			return func() { r.api("POST", "jobs/extend", extension(held.Receipt, "0")) }
		},
		"a redrive": func(r *rig) func() {
			r.api("PUT", "parked", "")
			r.fill("parked", 1, `{"body": "job"}`)
			return func() { r.api("POST", "parked/redrive", `{"to": "jobs"}`) }
		},
		"a dead letter": func(r *rig) func() {
			r.api("PUT", "source", `{"max_receives": 1, "dead_letter_queue": "jobs"}`)
			r.fill("source", 1, `{"body": "job"}`)
			r.receive("source")
			r.now = r.now.Add(time.Minute)
			return func() { r.sweep() }
		},
		"the delete that frees a group": func(r *rig) func() {
			r.fill("jobs", 2, `{"body": "job", "group": "g"}`)
			held := r.receive("jobs")[0]
			return func() { r.api("POST", "jobs/delete", `{"receipt": "`+held.Receipt+`"}`) }
		},
		"a moved clock": func(r *rig) func() {
			r.fill("jobs", 1, `{"body": "job", "delay_seconds": 600}`)
			return func() {
				r.now = r.now.Add(10 * time.Minute)
				r.Wake()
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, functions.Config{})
				r.requireWakes(prepare(r))
			})
		})
	}
}
