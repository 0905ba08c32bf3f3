package suite

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/harness"
)

func poll(q harness.MNSQueue, query string) <-chan harness.Reply {
	return q.Target.Poll(q.Request("GET", q.Messages(query), ""))
}

func TestMNSPollEndsEmptyAfterItsWait(t *testing.T) {
	_, q := startMNS(t, "<PollingWaitSeconds>1</PollingWaitSeconds>")
	started := time.Now()
	harness.RequireMNSError(t, q.Do(t, "GET", q.Messages(""), ""), 404, "MessageNotExist")
	require.GreaterOrEqual(t, time.Since(started), 900*time.Millisecond)
}

func TestMNSPollIsAnsweredByASendInEitherDialect(t *testing.T) {
	target, q := startMNS(t, longLease)
	waiting := poll(q, "?WaitSeconds=30&NumOfMessages=16")
	q.Send(t, "from MNS")
	require.Equal(t, "from MNS", harness.MNSBatch(t, <-waiting, 200)[0].Body, "it does not wait to fill a batch")

	waiting = poll(q, "?waitseconds=30")
	harness.AzureQueue{Azure: target.Azure(), Name: q.Name}.Put(t, "from Azure", "")
	require.Equal(t, "from Azure", harness.MNSOne(t, <-waiting, 200, "Message").Body)
}

func TestMNSPollIsAnsweredByAReleaseALapseOrTheEndOfADelay(t *testing.T) {
	target, q := startMNS(t, longLease)
	waiting := poll(q, "?waitseconds=30")
	q.Send(t, "job", "<DelaySeconds>1</DelaySeconds>")
	target.Pass(time.Second)
	m := harness.MNSOne(t, <-waiting, 200, "Message")

	waiting = poll(q, "?waitseconds=30")
	harness.AzureQueue{Azure: target.Azure(), Name: q.Name}.Update(t, harness.AzureMessage{ID: m.ID, Receipt: m.Handle}, 0)
	m = harness.MNSOne(t, <-waiting, 200, "Message")

	waiting = poll(q, "?waitseconds=30")
	q.Change(t, m.Handle, 1)
	target.Pass(time.Second)
	require.Equal(t, 3, harness.MNSOne(t, <-waiting, 200, "Message").DequeueCount)
}

func TestMNSEachWaiterGetsOneMessageOfABatch(t *testing.T) {
	_, q := startMNS(t, longLease)
	waiting := []<-chan harness.Reply{poll(q, "?waitseconds=30"), poll(q, "?waitseconds=30"), poll(q, "?waitseconds=30")}
	batch := harness.Element("Messages", harness.MNSBody("a"), harness.MNSBody("b"), harness.MNSBody("c"))
	require.Equal(t, 201, q.Do(t, "POST", q.Messages(""), batch).Status)

	var bodies []string
	for _, replies := range waiting {
		bodies = append(bodies, harness.MNSOne(t, <-replies, 200, "Message").Body)
	}
	require.ElementsMatch(t, []string{"a", "b", "c"}, bodies)
}
