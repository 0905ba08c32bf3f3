package sqs

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/functions"
	"github.com/dibsq/dibsq/test/internal/harness"
)

const (
	wrongSignature = "SignatureDoesNotMatch"
	unknownKey     = "InvalidClientTokenId"
	denied         = "AccessDenied"
)

func as(q harness.SQSQueue, keyID, secret string) harness.SQSQueue {
	q.KeyID, q.Secret = keyID, secret
	return q
}

func asUser(t *testing.T, q harness.SQSQueue, name string) harness.SQSQueue {
	t.Helper()
	keyID, secret := q.Target.User(t, name)
	return as(q, keyID, secret)
}

func get(t *testing.T, url string) *http.Request {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	require.NoError(t, err)
	return request
}

var emptyHash = fmt.Sprintf("%x", sha256.Sum256(nil))

// signedAt has AWS's own signer sign a GET of the queue's URL.
func signedAt(t *testing.T, q harness.SQSQueue, query string, at time.Time) *http.Request {
	t.Helper()
	request := get(t, q.URL()+"?"+query)
	key := keyOf(q.SQS)
	key.SessionToken = "a token is signed like any header"
	require.NoError(t, v4.NewSigner().SignHTTP(t.Context(), key, request, emptyHash, "sqs", "any-region", at))
	return request
}

func presignedAt(t *testing.T, q harness.SQSQueue, query string, at time.Time) string {
	t.Helper()
	url, _, err := v4.NewSigner().PresignHTTP(t.Context(), keyOf(q.SQS), get(t, q.URL()+"?"+query), emptyHash, "sqs", "us-east-1", at)
	require.NoError(t, err)
	return url
}

func TestEitherKeyAndAnyRegionSign(t *testing.T) {
	q := standard(t, connect(t), nil)
	for _, key := range q.Target.Account().Keys {
		reply := succeeds(t, signedAt(t, as(q, q.KeyID, key), "Action=GetQueueAttributes&AttributeName.1=QueueArn", time.Now()))
		require.Contains(t, reply.Body, "arn:aws:sqs:any-region:000000000000:"+q.Name)
	}
}

func TestAFailedSignatureLearnsAndChangesNothing(t *testing.T) {
	q := standard(t, connect(t), nil)
	missing := harness.SQSQueue{SQS: q.SQS, Name: harness.Name("sqs")}
	const sendQuery = "Action=SendMessage&MessageBody=x"
	for name, attempt := range map[string]struct {
		code    string
		request func(q harness.SQSQueue) *http.Request
	}{
		"wrong secret": {wrongSignature, func(q harness.SQSQueue) *http.Request {
			return signedAt(t, as(q, q.KeyID, "wrong"), sendQuery, time.Now())
		}},
		"unknown user": {unknownKey, func(q harness.SQSQueue) *http.Request {
			return signedAt(t, as(q, q.KeyID+".typo", "x"), sendQuery, time.Now())
		}},
		"old":      {wrongSignature, func(q harness.SQSQueue) *http.Request { return signedAt(t, q, sendQuery, time.Now().Add(-time.Hour)) }},
		"early":    {wrongSignature, func(q harness.SQSQueue) *http.Request { return signedAt(t, q, sendQuery, time.Now().Add(time.Hour)) }},
		"unsigned": {"MissingAuthenticationToken", func(q harness.SQSQueue) *http.Request { return get(t, q.URL()+"?"+sendQuery) }},
		"other body": {wrongSignature, func(q harness.SQSQueue) *http.Request {
			request := q.Form("/000000000000/"+q.Name, sendQuery)
			request.Body = io.NopCloser(strings.NewReader(strings.Replace(sendQuery, "=x", "=y", 1)))
			return request
		}},
		"other operation": {wrongSignature, func(q harness.SQSQueue) *http.Request {
			request := q.Call("ListQueueTags", nil)
			request.Header.Set("X-Amz-Target", "AmazonSQS.DeleteQueue")
			return request
		}},
	} {
		for _, queue := range []harness.SQSQueue{q, missing} {
			reply := harness.Do(t, attempt.request(queue))
			harness.RequireSQSError(t, reply, 403, attempt.code)
			require.NotContains(t, reply.Body, queue.Name, name)
		}
	}
	require.Equal(t, "0 0 0", counts(t, q))
}

func TestAPresignedURLDoesOneThingForAWhile(t *testing.T) {
	q := standard(t, connect(t), nil)
	const query = "Action=SendMessage&MessageBody=a+b%2B%2F~&X-Amz-Expires=7200"
	url := presignedAt(t, q, query, time.Now().Add(-time.Hour))
	succeeds(t, get(t, url))

	fails(t, get(t, strings.Replace(url, "SendMessage", "PurgeQueue", 1)), 403, wrongSignature)
	fails(t, get(t, strings.Replace(url, "7200", "7201", 1)), 403, wrongSignature)
	fails(t, get(t, url+"&QueueUrl=another"), 403, wrongSignature)
	purge := get(t, url)
	purge.Header.Set("X-Amz-Target", "AmazonSQS.PurgeQueue")
	fails(t, purge, 400, "IncompleteSignature")
	require.Contains(t, fails(t, get(t, presignedAt(t, q, query, time.Now().Add(-3*time.Hour))), 403, wrongSignature), "Signature expired")
	require.Equal(t, []string{"a b+/~"}, bodies(receiveTen(t, q)))
}

func TestAnyKeyStandsForTheDevelopmentAccount(t *testing.T) {
	c := connect(t)
	dev := functions.DevAccount()
	if c.KeyID != dev.Name || c.Secret != dev.Keys[0] {
		t.Skip("the target's first account is not the development account")
	}
	q := standard(t, c, nil)
	send(t, as(q, "test", "test"), "hello")
	require.Equal(t, []string{"hello"}, bodies(receiveTen(t, q)))
}

func TestAnyKeyIsRefusedWithoutThePublicKey(t *testing.T) {
	const private = "cHJpdmF0ZSBrZXk="
	for _, name := range []string{"production", functions.DevAccount().Name} {
		q := standard(t, serveAccounts(t, functions.Account{Name: name, Keys: []string{private}}).SQS(), nil)
		fails(t, as(q, "test", "test").Call("SendMessage", input{"MessageBody": "x"}), 403, unknownKey)
		fails(t, get(t, presignedAt(t, as(q, "test", "test"), "Action=SendMessage&MessageBody=x", time.Now())), 403, unknownKey)
		require.Equal(t, "0 0 0", counts(t, q))
	}
}

func TestAccountsDoNotShareQueues(t *testing.T) {
	q := standard(t, connect(t), nil)
	other := q.Target.OtherAccount(t)
	fails(t, as(q, other.Name, other.Keys[0]).Call("ReceiveMessage", nil), 400, noQueue)
	fails(t, as(q, other.Name, q.Secret).Call("ReceiveMessage", nil), 403, wrongSignature)
}

func TestAPolicyThatDeniesIsRefusedInARealAccount(t *testing.T) {
	t.Parallel()
	production := functions.Account{Name: "production", Keys: []string{"cHJpdmF0ZSBrZXk="}}
	dev := standard(t, serveAccounts(t, functions.DevAccount(), production).SQS(), nil)
	q := standard(t, as(dev, production.Name, production.Keys[0]).SQS, nil)
	for _, statements := range []string{`{"Effect":"Deny"}`, `[{"Effect":"Allow"},{"effect":"DENY"}]`} {
		policy := attributes{"Policy": `{"Statement":` + statements + `}`}
		require.Contains(t, fails(t, set(q, policy), 400, "InvalidAttributeValue"), "does not enforce")
		fails(t, q.Request("CreateQueue", input{"QueueName": "new", "Attributes": policy}), 400, "InvalidAttributeValue")
		succeeds(t, set(dev, policy))
		throughJSON := q.Target.APIRequest("PATCH", "/"+q.Name, fmt.Sprintf(`{"attributes": {"Policy": %q}}`, policy["Policy"]))
		throughJSON.SetBasicAuth(production.Name, production.Keys[0])
		require.Contains(t, harness.Do(t, throughJSON).Body, "does not enforce")
	}
	succeeds(t, set(q, attributes{"Policy": `{"Statement":{"Effect":"Allow"}}`}))
}

func TestAWorkerMayOnlyConsume(t *testing.T) {
	c := connect(t)
	q, secret := c.NewQueue(t, harness.Name("job"), nil), c.NewQueue(t, harness.Name("job-secret"), nil)
	send(t, q, "job")
	worker := asUser(t, q, "worker")
	succeeds(t, worker.Request("GetQueueUrl", input{"QueueName": q.Name}))
	handle := receiveOne(t, worker, 600).ReceiptHandle
	succeeds(t, worker.Change(handle, 600))

	all := input{"QueueName": secret.Name, "SourceArn": q.ARN(), "Entries": []input{{"Id": "1", "ReceiptHandle": handle}}}
	for operation := range strings.FieldsSeq(`CreateQueue GetQueueUrl ListQueues StartMessageMoveTask ListMessageMoveTasks DeleteQueue
		PurgeQueue GetQueueAttributes SetQueueAttributes ListDeadLetterSourceQueues ListQueueTags TagQueue UntagQueue
		AddPermission RemovePermission SendMessage SendMessageBatch DeleteMessageBatch`) {
		code, _ := harness.SQSError(harness.Do(t, worker.Call(operation, all)))
		require.Equal(t, denied, code, operation)
	}
	require.Contains(t, fails(t, asUser(t, secret, "worker").Call("ReceiveMessage", nil), 403, denied), "mns:ReceiveMessage")
	nobody := asUser(t, q, "nobody")
	fails(t, nobody.Change(handle, 0), 403, denied)
	fails(t, nobody.Delete(handle), 403, denied)
	require.Equal(t, "0 1 0", counts(t, asUser(t, q, "reader")))
	succeeds(t, worker.Delete(handle))
}

func TestSQSGivesAPolicyNoPowerThatItLacksElsewhere(t *testing.T) {
	t.Parallel()
	dev := functions.DevAccount()
	handler, err := functions.New(functions.Config{Accounts: []functions.Account{dev}, Users: []functions.User{{
		Account: dev.Name, Name: "narrow", Secret: "secret",
		Policy: []byte(`{"Version":"1","Statement":{"Effect":"Allow","Action":["mns:ReceiveMessage","mns:GetQueueAttributes"],"Resource":"*"}}`),
	}}}, memoryStore(t))
	require.NoError(t, err)
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	narrow := as(standard(t, harness.At(t, server.URL).SQS(), nil), dev.Name+".narrow", "secret")
	succeeds(t, narrow.Call("ReceiveMessage", nil))
	require.Contains(t, fails(t, narrow.Call("ReceiveMessage", input{"VisibilityTimeout": 0}), 403, denied), "mns:ChangeMessageVisibility")
	require.Contains(t, fails(t, narrow.Call("ListDeadLetterSourceQueues", nil), 403, denied), "mns:ListQueue")
}

func TestAUserCannotRouteMessagesPastItsPolicy(t *testing.T) {
	c := connect(t)
	dead := c.NewQueue(t, harness.Name("job"), nil)
	mine := asUser(t, c.NewQueue(t, harness.Name("job"), nil), "manager")
	foreign := standard(t, c, nil)
	fails(t, set(mine, redriveTo(foreign.ARN(), 1)), 403, denied)
	fails(t, set(mine, redriveTo(foreign.ARN()+"-missing", 1)), 403, denied)
	succeeds(t, set(mine, redriveTo(dead.ARN(), 1)))

	const start = "StartMessageMoveTask"
	fails(t, mine.Request(start, input{"SourceArn": dead.ARN(), "DestinationArn": foreign.ARN()}), 403, denied)
	started := harness.SQSOutput[input](t, harness.Do(t, mine.Request(start, input{"SourceArn": dead.ARN()})))
	fails(t, asUser(t, dead, "reader").Request("CancelMessageMoveTask", started), 403, denied)
	succeeds(t, set(foreign, redriveTo(dead.ARN(), 1)))
	fails(t, mine.Request(start, input{"SourceArn": dead.ARN()}), 403, denied)
}
