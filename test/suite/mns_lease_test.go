package suite

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/harness"
)

const (
	hasExpired = "The receipt handle you provided has expired."
	// longLease is for tests that hold a message through many calls, which may be slow.
	longLease = "<VisibilityTimeout>600</VisibilityTimeout>"
)

// startMNS begins a parallel test with a target and an empty queue on it.
func startMNS(t *testing.T, attributes ...string) (*harness.Target, harness.MNSQueue) {
	t.Helper()
	t.Parallel()
	target := harness.New(t)
	return target, target.MNS().NewQueue(t, "", attributes...)
}

func requireHandleRefused(t *testing.T, reply harness.Reply, reason, message string) {
	t.Helper()
	require.Equal(t, message, harness.RequireMNSError(t, reply, 404, "MessageNotExist"))
	require.Equal(t, reason, reply.Header.Get("x-dibsq-reason"))
}

func TestMNSChangeVisibilityIssuesANewHandle(t *testing.T) {
	target, q := startMNS(t, "<MessageRetentionPeriod>600</MessageRetentionPeriod>")
	q.Send(t, "job")
	m := q.Receive(t)
	started := target.Now()
	changed := q.Change(t, m.Handle, 43200) // past the retention too
	require.NotEqual(t, m.Handle, changed.Handle)
	target.RequireBetween(t, started, time.UnixMilli(changed.NextVisibleTime).Add(-12*time.Hour))

	requireHandleRefused(t, harness.Do(t, q.ChangeRequest(m.Handle, 60)), "superseded", hasExpired)
	requireHandleRefused(t, q.Delete(t, m.Handle), "superseded", hasExpired)
	require.Equal(t, 204, q.Delete(t, changed.Handle).Status)
	requireHandleRefused(t, q.Delete(t, changed.Handle), "gone", "Message not exist.")
}

func TestMNSHandleDiesWithItsLease(t *testing.T) {
	target, q := startMNS(t)
	q.Send(t, "job")
	first := q.Receive(t)
	handle := q.Change(t, first.Handle, 1).Handle
	target.Pass(time.Second)

	requireHandleRefused(t, q.Delete(t, handle), "lapsed", hasExpired)
	requireHandleRefused(t, harness.Do(t, q.ChangeRequest(handle, 60)), "lapsed", hasExpired)
	second := q.Receive(t)
	require.Equal(t, "job", second.Body)
	require.Equal(t, 2, second.DequeueCount)
	require.Equal(t, first.FirstDequeueTime, second.FirstDequeueTime)
	requireHandleRefused(t, q.Delete(t, handle), "redelivered", hasExpired)
}

func TestMNSRefusedChangeLeavesTheHandleValid(t *testing.T) {
	target, q := startMNS(t, longLease)
	q.Send(t, "job")
	handle := q.Receive(t).Handle
	change := func(query string) harness.Reply { return q.Do(t, "PUT", q.Messages(query), "") }

	for _, timeout := range []string{"0", "-1", "43201", "soon"} {
		require.Equal(t, "The value of VisibilityTimeout should between 1 and 43200 seconds.",
			harness.RequireMNSError(t, change("?receiptHandle="+handle+"&visibilityTimeout="+timeout), 400, "InvalidArgument"))
	}
	harness.RequireMNSError(t, change("?visibilityTimeout=5"), 400, "MissingReceiptHandle")
	harness.RequireMNSError(t, change("?receiptHandle="+handle), 400, "MissingVisibilityTimeout")
	harness.RequireMNSError(t, q.Do(t, "DELETE", q.Messages(""), ""), 400, "MissingReceiptHandle")
	// Not SignatureDoesNotMatch: the "+" is signed as it is sent.
	harness.RequireMNSError(t, change("?receiptHandle=Mb+Zj/6w=&visibilityTimeout=5"), 400, "ReceiptHandleError")
	harness.RequireMNSError(t, harness.Do(t, q.RequestV4("DELETE", q.Messages("?ReceiptHandle=8-abc+d/e="), "")), 400, "ReceiptHandleError")

	missing := harness.MNSQueue{MNS: q.MNS, Name: harness.Name("")}
	harness.RequireMNSError(t, harness.Do(t, missing.ChangeRequest(handle, 5)), 404, "QueueNotExist")
	requireHandleRefused(t, target.MNS().NewQueue(t, "").Delete(t, handle), "gone", "Message not exist.")

	reply := change("?RECEIPTHANDLE=" + handle + "&VisibilityTimeout=60")
	handle = harness.MNSOne(t, reply, 200, "ChangeVisibility").Handle
	require.Equal(t, 204, q.Do(t, "DELETE", q.Messages("?receipthandle="+handle), "").Status)
}

func TestMNSChangeSurvivesALostReplyEvenOnceTheLeaseHasLapsed(t *testing.T) {
	target, q := startMNS(t)
	q.Send(t, "job")
	handle := q.Receive(t).Handle
	change := func(id string) harness.Reply {
		return harness.Do(t, q.ChangeRequest(handle, 1, "x-mns-user-request-id", id))
	}
	lost := harness.MNSOne(t, change("attempt"), 200, "ChangeVisibility")
	target.Pass(time.Second)

	require.Equal(t, lost, harness.MNSOne(t, change("attempt"), 200, "ChangeVisibility"))
	require.Equal(t, []string{"job"}, q.Peek(t), "the repeat hid nothing")
	requireHandleRefused(t, change("another"), "superseded", hasExpired)
}

func TestMNSDelayedSendReturnsAHandleThatReschedulesOrCancels(t *testing.T) {
	// The shape of Java's TransactionQueue: the delay outlasts the retention.
	target, q := startMNS(t, "<DelaySeconds>172800</DelaySeconds><MessageRetentionPeriod>169200</MessageRetentionPeriod>")
	committed, rolledBack := q.Send(t, "committed"), q.Send(t, "rolled back")
	require.Empty(t, q.Send(t, "at once", "<DelaySeconds>0</DelaySeconds>").Handle)

	q.Change(t, committed.Handle, 1)
	require.Equal(t, 204, q.Delete(t, rolledBack.Handle).Status)
	target.Pass(time.Second)
	require.Equal(t, []string{"at once", "committed"}, q.Peek(t))
}

func TestMNSBatchDeleteReportsEachFailureAndDeletesTheRest(t *testing.T) {
	_, q := startMNS(t, longLease)
	var handles []string
	for range 4 {
		q.Send(t, "job")
		handles = append(handles, q.Receive(t).Handle)
	}
	remove := func(handles ...string) harness.Reply {
		var list string
		for _, handle := range handles {
			list += harness.Element("ReceiptHandle", handle)
		}
		return q.Do(t, "DELETE", q.Messages(""), harness.Element("ReceiptHandles", list))
	}
	entry := func(code, message, handle string) string {
		return harness.Element("Error", harness.Element("ErrorCode", code), harness.Element("ErrorMessage", message), harness.Element("ReceiptHandle", handle))
	}
	require.Equal(t, 204, remove(handles[0], handles[1]).Status)
	current := q.Change(t, handles[2], 600).Handle

	reply := remove("bad", handles[2], handles[3], handles[3])
	require.Equal(t, 404, reply.Status)
	require.Contains(t, reply.Body, `/doc/v1">`+entry("ReceiptHandleError", "The receipt handle you provide is not valid.", "bad")+
		entry("MessageNotExist", hasExpired, handles[2])+entry("MessageNotExist", "Message not exist.", handles[3])+"</Errors>")
	require.Equal(t, "superseded", reply.Header.Get("x-dibsq-reason"))

	harness.RequireMNSError(t, remove(), 400, "InvalidArgument")
	harness.RequireMNSError(t, remove(strings.Fields(strings.Repeat(current+" ", 17))...), 400, "InvalidArgument")
	require.Contains(t, q.Do(t, "GET", q.Path(), "").Body, "<InactiveMessages>1</InactiveMessages>")
	require.Equal(t, 204, remove(current).Status)
}

func TestOneReceiptOfferedInBothDialectsHasOneWinner(t *testing.T) {
	target, q := startMNS(t)
	azure := harness.AzureQueue{Azure: target.Azure(), Name: q.Name}
	q.Send(t, "job")
	m := azure.Get(t, "?visibilitytimeout=600")[0]
	replies := harness.Race(t, 12, func(i int) *http.Request {
		if i%2 == 0 {
			return azure.UpdateRequest(m, 60, "")
		}
		return q.ChangeRequest(m.Receipt, 60)
	})
	require.Len(t, replies[404], 11)
	require.Len(t, append(replies[200], replies[204]...), 1)
}

func TestAMessageCrossesDialectsWithItsReceipt(t *testing.T) {
	target, q := startMNS(t, "<VisibilityTimeout>1</VisibilityTimeout><MaximumMessageSize>1024</MaximumMessageSize>")
	azure := harness.AzureQueue{Azure: target.Azure(), Name: q.Name}
	const text = "{\"a\":\t\"<队列>\"}\r\n"

	sent := azure.Put(t, text, "")
	m := q.Receive(t)
	require.Equal(t, text, m.Body)
	require.Equal(t, strings.ToUpper(strings.ReplaceAll(sent.ID, "-", "")), m.ID)
	target.Pass(time.Second)
	requireHandleRefused(t, q.Delete(t, m.Handle), "lapsed", hasExpired)
	extended := azure.Update(t, harness.AzureMessage{ID: sent.ID, Receipt: m.Handle}, 60)
	require.Equal(t, 204, q.Delete(t, q.Change(t, extended.Receipt, 60).Handle).Status)

	q.Send(t, text)
	got := azure.Get(t, "")[0]
	require.Equal(t, text, got.Text)
	target.Pass(time.Second)
	require.Equal(t, []string{text}, q.Peek(t), "a Get with no timeout takes the queue's")

	tooLarge := harness.AzureBody(strings.Repeat("x", 1025))
	for _, reply := range []harness.Reply{azure.Do(t, "POST", azure.Messages(""), tooLarge), harness.Do(t, azure.UpdateRequest(got, 0, tooLarge))} {
		harness.RequireAzureError(t, reply, 413, "RequestBodyTooLarge")
		require.Contains(t, reply.Body, "<MaxLimit>1024</MaxLimit>")
	}
	require.Equal(t, 204, azure.Delete(t, got).Status)
}
