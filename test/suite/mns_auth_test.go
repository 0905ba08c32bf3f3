package suite

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/harness"
)

func TestMNSFailedAuthenticationWritesAndRevealsNothing(t *testing.T) {
	target, q := startMNS(t)
	dated := func(offset time.Duration) string { return target.Now().Add(offset).UTC().Format(http.TimeFormat) }
	stranger, wrongKey := q.MNS, q.MNS
	stranger.KeyID, wrongKey.Secret = "stranger", "wrong"

	for _, path := range []string{q.Messages(""), "/queues/missing/messages"} {
		body := harness.MNSBody("intruder")
		tampered := q.Request("POST", path, body)
		tampered.Header.Set("x-mns-user-request-id", "added")
		replayed := q.Request("POST", path, body, "Date", dated(-time.Hour))
		replayed.Header.Set("x-mns-date", dated(0))
		for _, c := range []struct {
			request *http.Request
			status  int
			code    string
		}{
			{q.Unsigned("POST", path, body), 400, "MissingAuthorizationHeader"},
			{q.Unsigned("POST", path, body, "Authorization", "MNS nocolon"), 400, "InvalidAuthorizationHeader"},
			{q.Unsigned("POST", path, body, "Authorization", "MNS4-HMAC-SHA256 Credential=x"), 400, "InvalidAuthorizationHeader"},
			{q.Request("POST", path, body, "Date", ""), 400, "MissingDateHeader"},
			{q.Request("POST", path, body, "Date", "yesterday"), 400, "InvalidDateHeader"},
			{q.Request("POST", path, body, "x-mns-version", ""), 400, "MissingVersionHeader"},
			{q.Request("POST", path, body, "Date", dated(-16*time.Minute)), 408, "TimeExpired"},
			{q.RequestV4("POST", path, body, "Date", dated(16*time.Minute)), 408, "TimeExpired"},
			{stranger.Request("POST", path, body), 403, "InvalidAccessKeyId"},
			{wrongKey.Request("POST", path, body), 403, "SignatureDoesNotMatch"},
			{wrongKey.RequestV4("POST", path, body), 403, "SignatureDoesNotMatch"},
			{tampered, 403, "SignatureDoesNotMatch"},
			{replayed, 403, "SignatureDoesNotMatch"},
			{q.Request("POST", path, body, "security-token", "sts"), 403, "AccessDenied"},
		} {
			harness.RequireMNSError(t, harness.Do(t, c.request), c.status, c.code)
		}
	}
	require.Empty(t, q.Peek(t))
}

func TestMNSSaysWhyAKeyOrSignatureIsWrong(t *testing.T) {
	_, q := startMNS(t)
	stranger, wrongKey := q.MNS, q.MNS
	stranger.KeyID, wrongKey.Secret = "stranger", "wrong"
	require.Contains(t, harness.RequireMNSError(t, stranger.Do(t, "GET", q.Path(), ""), 403, "InvalidAccessKeyId"), "does not exist")

	v2 := wrongKey.Request("GET", q.Path(), "")
	require.Contains(t, harness.RequireMNSError(t, harness.Do(t, v2), 403, "SignatureDoesNotMatch"),
		"\nGET\n\n\n"+v2.Header.Get("Date")+"\nx-mns-version:2015-06-06\n"+q.Path())
	require.Contains(t, harness.RequireMNSError(t, harness.Do(t, wrongKey.RequestV4("GET", q.Path(), "")), 403, "SignatureDoesNotMatch"),
		"/cn-hangzhou/mns/aliyun_v4_request\nGET\n"+q.Path()+"\n")
}

func TestMNSSignaturesThatMustVerify(t *testing.T) {
	target, q := startMNS(t)
	body, now := harness.MNSBody("job"), target.Now().UTC()
	traced := q.Request("POST", q.Messages(""), body)
	for _, header := range []string{"traceparent", "tracestate", "baggage", "X-Amzn-Trace-Id", "X-Forwarded-For"} {
		traced.Header.Set(header, "added on the way")
	}
	lastKey := q.MNS
	lastKey.Secret = target.Account().Keys[len(target.Account().Keys)-1]

	for name, request := range map[string]*http.Request{
		"V4":               q.RequestV4("POST", q.Messages("?B=2&a=1"), body, "x-mns-user-request-id", "1"),
		"tracing headers":  traced,
		"x-mns-date alone": q.Request("POST", q.Messages(""), body, "Date", "", "x-mns-date", now.Format(http.TimeFormat)),
		"a slow clock":     q.Request("POST", q.Messages(""), body, "Date", now.Add(-14*time.Minute).Format(http.TimeFormat)),
		"the second key":   lastKey.Request("POST", q.Messages(""), body),
	} {
		require.Equal(t, 201, harness.Do(t, request).Status, name)
	}
}

func TestMNSKeyReachesOnlyItsOwnAccount(t *testing.T) {
	target, q := startMNS(t)
	account := target.OtherAccount(t)
	other := harness.MNS{Target: target, KeyID: account.Name, Secret: account.Keys[0]}
	harness.RequireMNSError(t, other.Do(t, "GET", q.Path(), ""), 404, "QueueNotExist")

	request := other.Request("GET", q.Path(), "")
	request.Host = q.KeyID + ".mns.cn-hangzhou.aliyuncs.com"
	harness.RequireMNSError(t, harness.Do(t, request), 403, "AccessDenied")
}

func as(t *testing.T, q harness.MNSQueue, user string) harness.MNSQueue {
	t.Helper()
	q.KeyID, q.Secret = q.Target.User(t, user)
	return q
}

func TestMNSUsersHaveOnlyTheRightsOfTheirPolicies(t *testing.T) {
	target, elsewhere := startMNS(t)
	jobs, secret := target.MNS().NewQueue(t, "job", longLease), target.MNS().NewQueue(t, "job-secret")
	worker, reader, nobody := as(t, jobs, "worker"), as(t, jobs, "reader"), as(t, jobs, "nobody")
	denied := func(reply harness.Reply) {
		t.Helper()
		harness.RequireMNSError(t, reply, 403, "AccessDenied")
	}
	jobs.Send(t, "one")
	jobs.Send(t, "two")

	require.Equal(t, []string{"one", "two"}, reader.Peek(t))
	require.Equal(t, 200, reader.Do(t, "GET", jobs.Path(), "").Status)
	require.Equal(t, 200, reader.Do(t, "GET", "/queues", "").Status)
	denied(reader.Do(t, "GET", jobs.Messages(""), ""))

	handle := worker.Change(t, worker.Receive(t).Handle, 600).Handle
	require.Len(t, harness.MNSBatch(t, worker.Do(t, "GET", jobs.Messages("?numOfMessages=2"), ""), 200), 1, "the single action covers its batch")
	denied(harness.Do(t, reader.ChangeRequest(handle, 60)))
	denied(worker.Do(t, "DELETE", jobs.Messages(""), harness.Element("ReceiptHandles", harness.Element("ReceiptHandle", handle))))
	require.Equal(t, 204, worker.Delete(t, handle).Status)

	for _, q := range []harness.MNSQueue{secret, elsewhere, {Name: "missing"}} {
		denied(worker.Do(t, "GET", q.Messages(""), ""))
	}
	for _, user := range []harness.MNSQueue{worker, nobody} {
		for _, call := range [][3]string{
			{"GET", "/queues"}, {"GET", jobs.Path()}, {"PUT", jobs.Path()}, {"PUT", jobs.Path() + "?metaoverride=true"}, {"DELETE", jobs.Path()},
			{"POST", jobs.Messages(""), harness.MNSBody("a")}, {"GET", jobs.Messages("?peekonly=true")},
		} {
			denied(user.Do(t, call[0], call[1], call[2]))
		}
	}
	denied(nobody.Do(t, "GET", jobs.Messages(""), ""))
}
