package functions_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/functions"
	"github.com/dibsq/dibsq/internal/apiv1"
)

// sweep sweeps until nothing is due, and returns the rounds that took and when more will be.
func (r *rig) sweep() (rounds int, next time.Time) {
	r.t.Helper()
	for next = r.now; next.Equal(r.now); rounds++ {
		require.Less(r.t, rounds, 100, "the sweeps do not end")
		var err error
		next, err = r.Sweep(r.t.Context())
		require.NoError(r.t, err)
	}
	return rounds, next.UTC()
}

// requireOneLastSweep is for queues whose messages never expire. Each is still
// looked at once, when the retention has passed since it was created.
func (r *rig) requireOneLastSweep(created time.Time) {
	r.t.Helper()
	_, r.now = r.sweep()
	require.Equal(r.t, created.Add(7*24*time.Hour), r.now)
	_, r.now = r.sweep()
	_, next := r.sweep()
	require.Zero(r.t, next)
}

func TestSweepsFreeDeadRowsInBoundedRounds(t *testing.T) {
	var expired int
	r := newRig(t, functions.Config{Observer: functions.Observer{Removed: func(count, _ int) { expired += count }}})
	for _, queue := range []string{"cleared", "deleted"} {
		r.api("PUT", queue, "")
		r.fill(queue, 300, `{"body": "orphan"}`)
	}
	r.fill("jobs", 600, `{"body": "expires", "ttl_seconds": 10}`)
	r.fill("jobs", 1, `{"body": "stays", "ttl_seconds": -1}`)
	r.api("POST", "cleared/purge", "")
	r.api("DELETE", "deleted", "")
	r.api("PUT", "successor", "")
	require.Empty(t, r.receive("successor"), "it must not inherit the deleted queue's storage")

	start := r.now
	rounds, next := r.sweep()
	require.Greater(t, rounds, 2)
	require.Equal(t, r.now.Add(10*time.Second), next)
	require.Equal(t, []int{601, 0, 0}, []int{r.rows("messages"), r.rows("orphans"), expired})

	r.now = next
	rounds, r.now = r.sweep()
	require.Greater(t, rounds, 2)
	r.requireOneLastSweep(start)
	require.Equal(t, []int{1, 600}, []int{r.rows("messages"), expired})
}

func TestLiveMessagesDoNotWaitForARunOfExpiredOnes(t *testing.T) {
	for _, query := range []string{"", "peekonly=true"} {
		r := newRig(t, functions.Config{})
		r.fill("jobs", 700, `{"body": "expires", "ttl_seconds": 10}`)
		r.fill("jobs", 1, `{"body": "live"}`)
		r.now = r.now.Add(10 * time.Second)

		require.Contains(t, r.azure("GET", "jobs/messages?"+query, "").Body.String(), "<MessageText>live<")
		require.Equal(t, 701-4, r.rows("messages"), "the request clears a few, and leaves the rest to sweeps")
		r.sweep()
		require.Equal(t, 1, r.rows("messages"))
	}
}

func TestSweepsMoveDeadLettersThatNoReceiveMeets(t *testing.T) {
	var moved int
	r := newRig(t, functions.Config{Observer: functions.Observer{Removed: func(_, count int) { moved += count }}})
	for _, queue := range []string{"jobs", "raised"} {
		r.api("PUT", queue, "")
		r.api("PATCH", queue, `{"max_receives": 1}`)
		r.fill(queue, 1, `{"body": "fails", "ttl_seconds": -1, "priority": 16}`)
		require.Len(t, r.receive(queue), 1)
	}
	r.api("PATCH", "raised", `{"max_receives": 2}`)
	r.fill("jobs", 300, `{"body": "a backlog in front", "ttl_seconds": -1}`)

	_, next := r.sweep()
	require.Equal(t, r.now.Add(30*time.Second), next)
	start := r.now
	r.now = next
	r.requireOneLastSweep(start)
	require.Equal(t, 1, moved)
	dead := r.receive("jobs-poison")[0]
	require.Equal(t, "fails", dead.Body)
	require.Equal(t, 9999, dead.ExpiresAt.Year(), "a move never brings an expiry forward")
	require.Len(t, r.receive("raised"), 1)
}

func TestRepliesFitTheHostsLimitWithoutStrandingMessages(t *testing.T) {
	const limit = 1 << 20
	r := newRig(t, functions.Config{MaxReplyBytes: limit})
	for range 7 {
		r.fill("jobs", 1, `{"body": "`+strings.Repeat("&", 65536)+`"}`)
	}
	r.fill("jobs", 33, `{"body": "small"}`)
	require.Less(t, r.azure("GET", "jobs/messages?numofmessages=32&peekonly=true", "").Body.Len(), limit)
	require.NotEmpty(t, decode[apiv1.Messages](t, r.api("GET", "jobs/messages?limit=100", "")).Cursor)

	var batches []int
	for delivered := 0; delivered < 40; {
		reply := r.azure("GET", "jobs/messages?numofmessages=32", "")
		require.Less(t, reply.Body.Len(), limit)
		batches = append(batches, strings.Count(reply.Body.String(), "<QueueMessage>"))
		delivered += batches[len(batches)-1]
		counts, err := r.Counts(t.Context(), "devstoreaccount1")
		require.NoError(t, err)
		require.Equal(t, []functions.Counts{{Queue: "jobs", Leased: int64(delivered), Ready: int64(40 - delivered)}}, counts)
	}
	require.Equal(t, []int{2, 2, 2, 32, 2}, batches)

	for i := range 40 {
		require.Equal(t, 201, r.azure("PUT", fmt.Sprint("queue-", i, "?"), "", "x-ms-meta-a", strings.Repeat("&", 8000)).Code)
	}
	page := r.azure("GET", "?comp=list&include=metadata", "")
	require.Less(t, page.Body.Len(), limit)
	require.Contains(t, page.Body.String(), "<NextMarker>/devstoreaccount1/queue-")
}

func TestLeasePastExpiryIsASetting(t *testing.T) {
	for allowed, status := range map[bool]int{false: 400, true: 204} {
		r := newRig(t, functions.Config{LeasePastExpiry: allowed})
		update := func(seconds string) int {
			sent := decode[apiv1.Sent](t, r.api("POST", "jobs/messages", `{"body": "job", "ttl_seconds": 60}`))
			return r.azure("PUT", "jobs/messages/"+sent.ID+"?popreceipt="+sent.Receipt+"&visibilitytimeout="+seconds, "").Code
		}
		require.Equal(t, 204, update("60"))
		require.Equal(t, status, update("61"))
	}
}

func TestOnlyAFullBatchOfExpiredRowsIsABacklog(t *testing.T) {
	r := newRig(t, functions.Config{})
	r.fill("jobs", 300, `{"body": "a", "ttl_seconds": 1}`)
	r.now = r.now.Add(time.Second)
	for _, rest := range []time.Duration{0, time.Second} {
		next, err := r.Sweep(t.Context())
		require.NoError(t, err)
		require.Equal(t, rest, next.Sub(r.now))
	}
}

func TestALongListOfQueuesIsWhole(t *testing.T) {
	r := newRig(t, functions.Config{})
	names := []string{"jobs"}
	for i := range 300 {
		names = append(names, fmt.Sprint("q", i))
		require.Equal(t, 201, r.api("PUT", names[i+1], "").Code)
	}
	slices.Sort(names)
	for _, limit := range []int{63, 64, 128, 301, 1000} {
		var listed []string
		for cursor := "a"; cursor != ""; {
			page := decode[apiv1.QueuePage](t, r.api("GET", fmt.Sprintf("?limit=%d&cursor=%s", limit, cursor), ""))
			require.Len(t, page.Queues, min(limit, len(names)-len(listed)))
			for _, q := range page.Queues {
				listed = append(listed, q.Name)
			}
			cursor = page.Cursor
		}
		require.Equal(t, names, listed)
	}
}

// System properties do not count against a queue's limit, but they do make the statement that stores a batch larger.
func TestSystemPropertiesCountTowardsABatch(t *testing.T) {
	r := newRig(t, functions.Config{})
	message := `{"body": "", "properties": [{"name": "n", "type": "STRING", "system": true, "value": "` + strings.Repeat("x", 60_000) + `"}]}`
	messages := `"messages": [` + strings.Repeat(message+",", 19) + message + `]}`
	require.Equal(t, 413, r.api("POST", "jobs/batch", "{"+messages).Code)
	require.Equal(t, 413, r.api("POST", "jobs/import", `{"source": "s", "first": 0, `+messages).Code)
}
