package format

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/functions"
	"github.com/dibsq/dibsq/internal/apiv1"
	"github.com/dibsq/dibsq/test/internal/harness"
)

// What fixtures hold from format 2 on.
const (
	orderSettings = `{"dedup_seconds": 600, "tags": {"team": "shop"}}`
	firstOrder    = `{"body": "first", "group": "customer", "dedup_id": "order-1"}`
	pushURL       = "http://127.0.0.1:9/orders" // paused, and never called
	importedPage  = `{"source": "dump", "first": 0, "messages": [{"body": "imported", "expires_at": "2099-01-01T00:00:00Z"}]}`
)

var largeText = strings.Repeat("large ", 2000)

func moveTasksOf(target *harness.Target) harness.SQSInput {
	return harness.SQSInput{"SourceArn": harness.SQSQueue{SQS: target.SQS(), Name: "orders-poison"}.ARN()}
}

// writeFormat2 stores each kind of row that format 2 added.
func writeFormat2(t *testing.T, target *harness.Target) {
	post := func(path, body string) { harness.API[any](t, target, "POST", "/orders"+path, body) }
	harness.API[any](t, target, "PUT", "/orders", orderSettings)
	harness.API[any](t, target, "PATCH", "/orders", `{"max_receives": 5}`)
	for _, text := range []string{"moved back", "rejected"} {
		post("/messages", fmt.Sprintf(`{"body": %q}`, text))
		held := harness.API[apiv1.Messages](t, target, "POST", "/orders/receive", "").Messages[0]
		post("/reject", fmt.Sprintf(`{"receipt": %q, "error": "no such customer"}`, held.Receipt))
	}
	post("/messages", firstOrder)
	post("/messages", fmt.Sprintf(`{"body": %q, "group": "customer", "properties": [{"name": "size", "value": "large"}]}`, largeText))
	post("/import", importedPage)
	harness.API[any](t, target, "PUT", "/orders/push", fmt.Sprintf(`{"url": %q, "paused": true}`, pushURL))

	// At one message a second, the task is left running with one of its two moved.
	task := moveTasksOf(target)
	task["MaxNumberOfMessagesPerSecond"] = 1
	harness.SQSOutput[any](t, harness.Do(t, target.SQS().Request("StartMessageMoveTask", task)))
}

func requireFormat2(t *testing.T, target *harness.Target, handler *functions.Handler) {
	settings := harness.API[apiv1.Queue](t, target, "GET", "/orders", "").Settings
	require.EqualValues(t, 600, *settings.DedupSeconds)
	require.Equal(t, map[string]string{"team": "shop"}, settings.Tags)
	push := harness.API[apiv1.Push](t, target, "GET", "/orders/push", "")
	require.Equal(t, []any{pushURL, true}, []any{*push.URL, *push.Paused})

	dead := harness.API[apiv1.Messages](t, target, "GET", "/orders-poison/messages", "").Messages
	require.Len(t, dead, 1)
	require.Equal(t, []string{"rejected", "orders", "no such customer"}, []string{dead[0].Body, dead[0].Origin, dead[0].LastError})
	require.Equal(t, &apiv1.DeadLetter{Reason: "rejected", At: writtenAt.Add(-time.Minute), ReceiveCount: 1}, dead[0].DeadLetter)

	group := harness.API[apiv1.Messages](t, target, "GET", "/orders/messages?group=customer", "").Messages
	require.Len(t, group, 2)
	require.Equal(t, []string{"ready", "first", "waiting", largeText, "large"},
		[]string{group[0].State, group[0].Body, group[1].State, group[1].Body, group[1].Properties[0].Value})
	repeat := harness.API[apiv1.Sent](t, target, "POST", "/orders/messages", firstOrder)
	require.Equal(t, []any{true, group[0].ID}, []any{repeat.Duplicate, repeat.ID})
	require.Equal(t, apiv1.Imported{Next: 1}, harness.API[apiv1.Imported](t, target, "POST", "/orders/import", importedPage))
	harness.API[any](t, target, "DELETE", "/orders/messages/"+group[0].ID, "")
	require.Equal(t, "ready", harness.API[apiv1.Message](t, target, "GET", "/orders/messages/"+group[1].ID, "").State)

	_, err := handler.Sweep(t.Context())
	require.NoError(t, err)
	tasks := harness.Do(t, target.SQS().Request("ListMessageMoveTasks", moveTasksOf(target)))
	require.Contains(t, tasks.Body, `"ApproximateNumberOfMessagesMoved":2`, "the task goes on")
}
