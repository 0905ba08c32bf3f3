package suite

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/harness"
)

func sendToGroup(t *testing.T, q harness.AzureQueue, group, body string) {
	t.Helper()
	harness.API[any](t, q.Target, "POST", "/"+q.Name+"/messages", fmt.Sprintf(`{"body": %q, "group": %q}`, body, group))
}

func azureTexts(messages []harness.AzureMessage) []string {
	var texts []string
	for _, m := range messages {
		texts = append(texts, m.Text)
	}
	return texts
}

func TestAzureGetsOneMessageOfAGroupAtATime(t *testing.T) {
	target, q := start(t)
	const all = "?numofmessages=32"
	for _, body := range []string{"a1", "a2", "b1", "a3"} {
		sendToGroup(t, q, body[:1], body)
	}
	q.Put(t, "plain", "")
	require.Equal(t, []string{"a1", "b1", "plain"}, q.Peek(t))
	held := q.Get(t, all+"&visibilitytimeout=600")
	require.Equal(t, []string{"a1", "b1", "plain"}, azureTexts(held))
	require.Empty(t, q.Get(t, all))
	require.Equal(t, "5", q.Do(t, "GET", "/"+q.Name+"?comp=metadata", "").Header.Get("x-ms-approximate-messages-count"))

	q.Update(t, held[0], 0)
	require.Equal(t, []string{"a1"}, azureTexts(q.Get(t, all+"&visibilitytimeout=1")), "a release keeps its place")
	target.Pass(time.Second)
	held = q.Get(t, all)
	require.Equal(t, []string{"a1"}, azureTexts(held), "so does a lapse")

	require.Equal(t, 204, q.Delete(t, held[0]).Status)
	require.Equal(t, []string{"a2"}, azureTexts(q.Get(t, all)))
}

// The consumers are the official client's usual loop, and know nothing of groups.
func TestAzureSDKConsumersRunEachGroupInOrder(t *testing.T) {
	target, q := start(t)
	want := map[string][]string{}
	for i := range 24 {
		group := fmt.Sprint("customer", i%3)
		want[group] = append(want[group], fmt.Sprint(i))
		sendToGroup(t, q, group, fmt.Sprint(group, ":", i))
	}
	client := sdk(t, target).NewQueueClient(q.Name)
	var mu sync.Mutex
	ran := map[string][]string{}
	var consumers sync.WaitGroup
	for range 4 {
		// A consumer stops at an empty receive. Whoever deletes a message asks again, so none is left behind.
		consumers.Go(func() {
			for {
				got, err := client.DequeueMessage(t.Context(), nil)
				if !assert.NoError(t, err) || len(got.Messages) == 0 {
					return
				}
				m := got.Messages[0]
				group, event, _ := strings.Cut(*m.MessageText, ":")
				mu.Lock()
				ran[group] = append(ran[group], event)
				mu.Unlock()
				_, err = client.DeleteMessage(t.Context(), *m.MessageID, *m.PopReceipt, nil)
				assert.NoError(t, err)
			}
		})
	}
	consumers.Wait()
	require.Equal(t, want, ran)
}

func TestAzureAndMNSKeepTheirLimitsAndDeliverWhatIsStored(t *testing.T) {
	target, q := start(t)
	mns := harness.MNSQueue{MNS: target.MNS(), Name: q.Name}
	harness.API[any](t, target, "PATCH", "/"+q.Name, `{"max_message_bytes": 1048576, "retention_seconds": -1}`)
	tooLarge, largest := strings.Repeat("x", 64<<10+1), strings.Repeat("é<xxxxx", 1<<17)

	refused := q.Do(t, "POST", q.Messages(""), harness.AzureBody(tooLarge))
	harness.RequireAzureError(t, refused, 413, "RequestBodyTooLarge")
	require.Contains(t, refused.Body, "<MaxLimit>65536<")
	require.Contains(t, harness.RequireMNSError(t, mns.Do(t, "POST", mns.Messages(""), harness.MNSBody(tooLarge)), 400, "InvalidArgument"), "65536")

	harness.API[any](t, target, "POST", "/"+q.Name+"/messages", `{"body": "`+largest+`"}`)
	m := q.Get(t, "")[0]
	require.True(t, m.Text == largest, "Azure got %d bytes", len(m.Text))
	harness.RequireAzureError(t, harness.Do(t, q.UpdateRequest(m, 0, harness.AzureBody(tooLarge))), 413, "RequestBodyTooLarge")
	q.Update(t, m, 0)
	require.True(t, mns.Receive(t).Body == largest)

	require.Equal(t, 204, mns.Do(t, "PUT", mns.Path()+"?metaoverride=true", "<Queue><DelaySeconds>1</DelaySeconds></Queue>").Status)
	require.Contains(t, mns.Do(t, "GET", mns.Path(), "").Body, "<MaximumMessageSize>1048576<")
}
