package suite

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue/v2"
	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/harness"
)

func TestAzureSDKSendsReceivesExtendsAndDeletes(t *testing.T) {
	target, q := start(t)
	client, ctx := sdk(t, target).NewQueueClient(q.Name), t.Context()

	sent, err := client.EnqueueMessage(ctx, "first", nil)
	require.NoError(t, err)
	started := target.Now()
	got, err := client.DequeueMessage(ctx, nil)
	require.NoError(t, err)
	m := got.Messages[0]
	require.Equal(t, *sent.Messages[0].MessageID, *m.MessageID)
	require.Equal(t, "first", *m.MessageText)
	require.EqualValues(t, 1, *m.DequeueCount)
	target.RequireBetween(t, started, m.TimeNextVisible.Add(-30*time.Second))
	require.Equal(t, 7*24*time.Hour, m.ExpirationTime.Sub(*m.InsertionTime))

	updated, err := client.UpdateMessage(ctx, *m.MessageID, *m.PopReceipt, "second", &azqueue.UpdateMessageOptions{VisibilityTimeout: new(int32(0))})
	require.NoError(t, err)
	require.NotEqual(t, *m.PopReceipt, *updated.PopReceipt)

	got, err = client.DequeueMessage(ctx, nil)
	require.NoError(t, err)
	again := got.Messages[0]
	require.Equal(t, "second", *again.MessageText)
	require.EqualValues(t, 2, *again.DequeueCount, "an update is not a receive")
	require.Equal(t, m.InsertionTime, again.InsertionTime)
	require.Equal(t, m.ExpirationTime, again.ExpirationTime)

	_, err = client.DeleteMessage(ctx, *again.MessageID, *again.PopReceipt, nil)
	require.NoError(t, err)
	_, err = client.DeleteMessage(ctx, *again.MessageID, *again.PopReceipt, nil)
	requireSDKError(t, err, 404, "MessageNotFound")
}

func TestAzureUpdateRepliesWithTheDocumentedHeaders(t *testing.T) {
	target, q := start(t)
	started := target.Now()
	reply := harness.Do(t, q.UpdateRequest(q.Put(t, "job", ""), 600, "", "x-ms-client-request-id", "mine-1", "x-ms-version", "2011-08-18"))

	require.Equal(t, 204, reply.Status)
	require.Empty(t, reply.Body)
	require.Regexp(t, `^[A-Za-z0-9_-]+$`, reply.Header.Get("x-ms-popreceipt"))
	require.Regexp(t, `^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`, reply.Header.Get("x-ms-request-id"))
	require.Equal(t, "2011-08-18", reply.Header.Get("x-ms-version"))
	require.Equal(t, "mine-1", reply.Header.Get("x-ms-client-request-id"))
	for header, ahead := range map[string]time.Duration{"Date": 0, "x-ms-time-next-visible": 600 * time.Second} {
		at, err := time.Parse(http.TimeFormat, reply.Header.Get(header))
		require.NoError(t, err)
		target.RequireBetween(t, started, at.Add(-ahead))
	}
}

func TestAzureUpdateKeepsTheTextUnlessItSendsOne(t *testing.T) {
	_, q := start(t)
	m := q.Put(t, "original", "")
	for _, step := range []struct{ body, contentType, want string }{
		{"", "", "original"},
		{"", "application/xml", "original"},
		{harness.AzureBody("changed"), "application/xml", "changed"},
		{"<QueueMessage><MessageText/></QueueMessage>", "application/xml", ""},
		{harness.AzureBody(strings.Repeat("&", 65536)), "application/xml", strings.Repeat("&", 65536)},
		{harness.AzureBody(""), "application/xml", ""},
	} {
		reply := harness.Do(t, q.UpdateRequest(m, 0, step.body, "Content-Type", step.contentType))
		require.Equal(t, 204, reply.Status, reply.Body)
		require.Equal(t, []string{step.want}, q.Peek(t))
		m.Receipt = reply.Header.Get("x-ms-popreceipt")
	}
}

func TestAzureDeleteWithTheReceiptFromBeforeAnUpdateLeavesTheMessage(t *testing.T) {
	_, q := start(t)
	q.Put(t, "job", "")
	before := q.Get(t, "")[0]
	after := q.Update(t, before, 0)

	requireRefused(t, q.Delete(t, before), "superseded")
	requireRefused(t, harness.Do(t, q.UpdateRequest(before, 60, harness.AzureBody("stale"))), "superseded")
	require.Equal(t, []string{"job"}, q.Peek(t))
	require.Equal(t, 204, q.Delete(t, after).Status)
	require.Empty(t, q.Peek(t))
}

func TestAzureUpdateToZeroReleasesAMessageThatWasSentHidden(t *testing.T) {
	_, q := start(t)
	sent := q.Put(t, "later", "?visibilitytimeout=3600")
	require.Empty(t, q.Get(t, ""))

	q.Update(t, sent, 0)
	require.Zero(t, q.Get(t, "?peekonly=true")[0].DequeueCount)
	require.Equal(t, "later", q.Get(t, "")[0].Text)
}

func TestAzureUpdateCountsItsTimeoutFromNow(t *testing.T) {
	target, q := start(t)
	q.Put(t, "extended", "")
	q.Put(t, "shortened", "")
	q.Update(t, q.Get(t, "?visibilitytimeout=1")[0], 3600)
	q.Update(t, q.Get(t, "?visibilitytimeout=3600")[0], 1)

	target.Pass(time.Second)
	require.Equal(t, []string{"shortened"}, q.Peek(t))
}

func TestAzureReceiptOutlivesItsLeaseUntilRedelivery(t *testing.T) {
	target, q := start(t)
	q.Put(t, "job", "")
	m := q.Get(t, "?visibilitytimeout=1")[0]
	target.Pass(time.Second)
	require.Equal(t, []string{"job"}, q.Peek(t), "a peek does not end a receipt")
	m = q.Update(t, m, 0)

	redelivered := q.Get(t, "")[0]
	requireRefused(t, harness.Do(t, q.UpdateRequest(m, 60, "")), "redelivered")
	requireRefused(t, q.Delete(t, m), "redelivered")
	require.Equal(t, 204, q.Delete(t, redelivered).Status)
}

func TestAzureReceiptOfAMessageThatIsGone(t *testing.T) {
	target, q := start(t)
	requireGone := func(m harness.AzureMessage) {
		t.Helper()
		requireRefused(t, harness.Do(t, q.UpdateRequest(m, 0, "")), "gone")
		requireRefused(t, q.Delete(t, m), "gone")
	}
	deleted := q.Put(t, "deleted", "")
	require.Equal(t, 204, q.Delete(t, deleted).Status)
	cleared := q.Put(t, "takes the deleted message's row", "")
	requireGone(deleted)

	require.Equal(t, 204, q.Do(t, "DELETE", q.Messages(""), "").Status)
	requireGone(cleared)

	expired := q.Put(t, "expired", "?messagettl=1")
	target.Pass(time.Second)
	requireGone(expired)
}

func TestAzureReceiptWorksOnlyOnItsOwnQueueAndMessage(t *testing.T) {
	target, q := start(t)
	mine, neighbour := q.Put(t, "mine", ""), q.Put(t, "neighbour", "")

	requireRefused(t, target.Azure().NewQueue(t).Delete(t, mine), "gone")
	for _, id := range []string{neighbour.ID, "663d89aa-d1d9-42a2-9a6a-fcf822a97d2c", "not-a-guid"} {
		crossed := harness.AzureMessage{ID: id, Receipt: mine.Receipt}
		requireRefused(t, harness.Do(t, q.UpdateRequest(crossed, 60, "")), "gone")
		requireRefused(t, q.Delete(t, crossed), "gone")
	}
	missing := harness.AzureQueue{Azure: q.Azure, Name: harness.Name("")}
	harness.RequireAzureError(t, harness.Do(t, missing.UpdateRequest(mine, 60, "")), 404, "QueueNotFound")
	harness.RequireAzureError(t, missing.Delete(t, mine), 404, "QueueNotFound")

	mine.ID = strings.ToUpper(mine.ID)
	q.Update(t, mine, 0)
}

func TestAzureRefusedUpdateChangesNothing(t *testing.T) {
	_, q := start(t)
	m := q.Put(t, "job", "?messagettl=600")
	path := func(query string) string { return q.Messages("/" + m.ID + "?" + query) }
	receipt := "popreceipt=" + m.Receipt
	valid := path(receipt + "&visibilitytimeout=60")
	for name, c := range map[string]struct {
		path, body   string
		status       int
		code, detail string
	}{
		"no receipt":        {path("visibilitytimeout=60"), "", 400, "MissingRequiredQueryParameter", "popreceipt"},
		"malformed receipt": {path("popreceipt=invalid&visibilitytimeout=60"), "", 400, "InvalidQueryParameterValue", "<QueryParameterValue>invalid</QueryParameterValue><Reason>Invalid pop receipt format</Reason>"},
		"trailing text":     {path(receipt + "x&visibilitytimeout=60"), "", 400, "InvalidQueryParameterValue", "Invalid pop receipt format"},
		"no timeout":        {path(receipt), "", 400, "InvalidQueryParameterValue", "visibilitytimeout"},
		"timeout is text":   {path(receipt + "&visibilitytimeout=%3Cb%3E%01"), "", 400, "InvalidQueryParameterValue", "&lt;b&gt;\uFFFD"},
		"timeout twice":     {path(receipt + "&visibilitytimeout=1&visibilitytimeout=2"), "", 400, "InvalidQueryParameterValue", "1,2"},
		"negative timeout":  {path(receipt + "&visibilitytimeout=-1"), "", 400, "OutOfRangeQueryParameterValue", "<MinimumAllowed>0</MinimumAllowed><MaximumAllowed>604800</MaximumAllowed>"},
		"timeout too long":  {path(receipt + "&visibilitytimeout=604801"), "", 400, "OutOfRangeQueryParameterValue", "<QueryParameterValue>604801</QueryParameterValue>"},
		"past expiry":       {path(receipt + "&visibilitytimeout=601"), "", 400, "InvalidQueryParameterValue", "after the message expires"},
		"no MessageText":    {valid, "<QueueMessage/>", 400, "InvalidXmlDocument", "MessageText is required"},
		"not XML":           {valid, "text", 400, "InvalidXmlDocument", "<LineNumber>1</LineNumber>"},
		"too large":         {valid, harness.AzureBody(strings.Repeat("x", 65537)), 413, "RequestBodyTooLarge", "<MaxLimit>65536</MaxLimit>"},
	} {
		reply := q.Do(t, "PUT", c.path, c.body)
		harness.RequireAzureError(t, reply, c.status, c.code)
		require.Contains(t, reply.Body, c.detail, name)
		require.Equal(t, name == "past expiry", reply.Header.Get("x-dibsq-reason") == "past-expiry", name)
	}
	harness.RequireAzureError(t, q.Do(t, "PUT", valid, "", "x-ms-version", "2009-09-19"), 400, "InvalidHeaderValue")

	require.Equal(t, []string{"job"}, q.Peek(t))
	q.Update(t, m, 60)
}

func TestAzureUpdateSurvivesALostReply(t *testing.T) {
	target, q := start(t)
	q.Put(t, "job", "")
	m := q.Get(t, "")[0]
	update := func(id string, seconds int, text string) harness.Reply {
		return harness.Do(t, q.UpdateRequest(m, seconds, harness.AzureBody(text), "x-ms-client-request-id", id))
	}
	lost := update("attempt", 60, "halfway")
	require.Equal(t, 204, lost.Status)

	target.Pass(time.Second)
	retry := update("attempt", 60, "halfway")
	require.Equal(t, 204, retry.Status)
	require.Equal(t, lost.Header.Get("x-ms-popreceipt"), retry.Header.Get("x-ms-popreceipt"))
	require.Equal(t, lost.Header.Get("x-ms-time-next-visible"), retry.Header.Get("x-ms-time-next-visible"))

	requireRefused(t, update("another", 60, "halfway"), "superseded")
	requireRefused(t, update("attempt", 61, "halfway"), "superseded")
	requireRefused(t, update("attempt", 60, "other text"), "superseded")
	requireRefused(t, update("", 60, "halfway"), "superseded")

	current := m
	current.Receipt = retry.Header.Get("x-ms-popreceipt")
	q.Update(t, current, 0)
	requireRefused(t, update("attempt", 60, "halfway"), "superseded")
	require.Equal(t, []string{"halfway"}, q.Peek(t))
}

func TestAzureOneOfManyWhoOfferAReceiptWins(t *testing.T) {
	t.Parallel()
	harness.RaceForReceipt(t, 16, 3, harness.New(t))
}

func TestAzureConcurrentReceiversNeverShareAMessage(t *testing.T) {
	_, q := start(t)
	for range 12 {
		q.Put(t, "job", "")
	}
	replies := harness.Race(t, 8, func(int) *http.Request {
		return q.Request("GET", q.Messages("?numofmessages=2&visibilitytimeout=600"), "")
	})
	require.Len(t, replies[200], 8)
	var ids []string
	tokens := map[string]bool{}
	for _, reply := range replies[200] {
		for _, m := range harness.AzureMessages(t, reply, 200) {
			require.NotContains(t, ids, m.ID)
			ids = append(ids, m.ID)
			tokens[m.Receipt[len(m.Receipt)-20:]] = true
		}
	}
	require.Len(t, ids, 12)
	require.Len(t, tokens, 12)
}
