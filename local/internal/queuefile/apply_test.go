package queuefile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/functions"
	"github.com/dibsq/dibsq/internal/apiclient"
	"github.com/dibsq/dibsq/internal/apiv1"
	"github.com/dibsq/dibsq/sql/sqlite"
)

func newServer(t *testing.T, pushAllow string) *apiclient.Client {
	db, err := sqlite.Open(t.Context(), ":memory:")
	require.NoError(t, err)
	t.Cleanup(func() { db.Close() })
	handler, err := functions.New(functions.Config{Accounts: []functions.Account{functions.DevAccount()}, PushAllow: pushAllow}, db)
	require.NoError(t, err)
	api, err := InProcess(handler, functions.DevAccount())
	require.NoError(t, err)
	return api
}

func apply(t *testing.T, api *apiclient.Client, text string) []Result {
	t.Helper()
	results, err := read(t, "q.yaml", text).Apply(t.Context(), api)
	require.NoError(t, err)
	return results
}

func TestApplyingAgainChangesOnlyWhatTheFileNames(t *testing.T) {
	api, text := newServer(t, "http://127.0.0.1:*"), sample(t, "queues.yaml")
	require.Equal(t, []Result{
		{Queue: "orders", Created: true, Sent: 2}, {Queue: "orders-poison", Created: true, Sent: 1},
		{Queue: "mail", Created: true}, {Queue: "audit", Created: true},
	}, apply(t, api, text))
	require.Equal(t, []Result{{Queue: "orders"}, {Queue: "orders-poison"}, {Queue: "mail"}, {Queue: "audit"}}, apply(t, api, text))

	require.Equal(t, []Result{{Queue: "orders", Changed: true}, {Queue: "mail", Changed: true}}, apply(t, api, `
queues:
  - {name: orders, settings: {lease_seconds: 90}, messages: [not sent]}
  - {name: mail, push: {url: "http://127.0.0.1:9/other"}}`))
	orders, err := api.Queue(t.Context(), "orders")
	require.NoError(t, err)
	require.Equal(t, []int64{90, 3, 2}, []int64{*orders.Settings.LeaseSeconds, *orders.Settings.MaxReceives, orders.Counts.Ready})
	push, err := api.Push(t.Context(), "mail")
	require.NoError(t, err)
	require.Equal(t, []string{"http://127.0.0.1:9/other", apiv1.PushPaused}, []string{*push.URL, push.Status.State})
	queues, err := api.Queues(t.Context(), "")
	require.NoError(t, err)
	require.Len(t, queues, 4)
}

func TestAPushThatTheServerForbidsAppliesNothing(t *testing.T) {
	for _, allowed := range []string{"", "https://example.com"} {
		api := newServer(t, allowed)
		_, err := read(t, "q.yaml", sample(t, "queues.yaml")).Apply(t.Context(), api)
		require.Regexp(t, `^q.yaml, line 18, queues\[2\].push.url: .*DIBSQ_PUSH_ALLOW`, err)
		queues, err := api.Queues(t.Context(), "")
		require.NoError(t, err)
		require.Empty(t, queues)
	}
}

func TestManyLargeMessagesArriveInOrder(t *testing.T) {
	var want []string
	for n := range 90 {
		want = append(want, fmt.Sprint(n, strings.Repeat("x", n/45*60_000)))
	}
	api := newServer(t, "")
	apply(t, api, "queues: [{name: jobs, messages: ["+strings.Join(want, ", ")+"]}]")
	for len(want) > 0 {
		got, err := api.Receive(t.Context(), "jobs", apiv1.Receive{})
		require.NoError(t, err)
		require.Len(t, got, 1)
		require.Equal(t, want[0], got[0].Body)
		want = want[1:]
	}
}
