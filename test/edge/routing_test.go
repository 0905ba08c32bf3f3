package edge

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/functions"
	"github.com/dibsq/dibsq/test/internal/harness"
	"github.com/dibsq/dibsq/test/internal/hosts"
)

func requestsReachTheirAccountsObjectAndNoOther(t *testing.T, bundle hosts.Bundle) {
	w := start(t, bundle)
	other := w.other()
	other.Azure().NewQueue(t).Put(t, "through Azure", "")
	q := other.MNS().NewQueue(t, "")
	q.Send(t, "through MNS")
	harness.API[any](t, other, "POST", "/"+q.Name+"/messages", `{"body": "through JSON"}`)
	require.Equal(t, 200, harness.Do(t, other.SQS().Request("GetQueueUrl", harness.SQSInput{"QueueName": q.Name})).Status)
	require.Equal(t, []string{"otheraccount"}, w.insides(t).Addressed, "no guess was wrong")

	stranger := w.Azure()
	stranger.Account.Name = "stranger"
	require.Equal(t, 403, stranger.Do(t, "GET", "?comp=list", "").Status)
	require.Equal(t, 403, harness.MNS{Target: w.Target, KeyID: "__proto__", Secret: "x"}.Do(t, "GET", "/queues", "").Status)
	insides := w.insides(t)
	require.Equal(t, []string{"otheraccount", "devstoreaccount1"}, insides.Addressed, "only configured accounts have objects")
	require.Zero(t, insides.Messages)
}

func theModuleCorrectsAWrongGuess(t *testing.T, bundle hosts.Bundle) {
	w := start(t, bundle)
	// A preflight has no credentials, and this one's host holds the wrong account's name.
	const rule = "<CorsRule><AllowedOrigins>*</AllowedOrigins><AllowedMethods>GET</AllowedMethods><AllowedHeaders/>" +
		"<ExposedHeaders/><MaxAgeInSeconds>5</MaxAgeInSeconds></CorsRule>"
	azure := w.other().Azure()
	properties := harness.Element("StorageServiceProperties", harness.Element("Cors", rule))
	require.Equal(t, 202, azure.Do(t, "PUT", "?restype=service&comp=properties", properties).Status)
	preflight := azure.Unsigned("OPTIONS", "/jobs", "", "Origin", "https://app.example", "Access-Control-Request-Method", "GET")
	preflight.Host = "queues.devstoreaccount1.example"
	require.Equal(t, 200, harness.Do(t, preflight).Status)
	require.Equal(t, []string{"otheraccount", "devstoreaccount1"}, w.insides(t).Addressed)
}

// The Worker has no code for SQS. The development account comes second, so that falling back to the first would fail.
func sqsIsRoutedByTheModuleAlone(t *testing.T, bundle hosts.Bundle) {
	dev := functions.DevAccount()
	w := start(t, bundle, "DIBSQ_ACCOUNTS=first:Zmlyc3Q=;"+dev.Name+":"+dev.Keys[0])
	unknownKey := harness.SQS{Target: w.Target, KeyID: "test", Secret: "test"}.NewQueue(t, "jobs", nil)
	require.Equal(t, 200, harness.Do(t, unknownKey.Call("SendMessage", harness.SQSInput{"MessageBody": "unknown key"})).Status)

	request, err := http.NewRequest("GET", unknownKey.URL()+"?Action=SendMessage&MessageBody=presigned&X-Amz-Expires=60", nil)
	require.NoError(t, err)
	credentials, emptyBody := aws.Credentials{AccessKeyID: dev.Name, SecretAccessKey: dev.Keys[0]}, sha256.Sum256(nil)
	presigned, _, err := v4.NewSigner().PresignHTTP(t.Context(), credentials, request, hex.EncodeToString(emptyBody[:]), "sqs", "us-east-1", time.Now())
	require.NoError(t, err)
	request, err = http.NewRequest("GET", presigned, nil)
	require.NoError(t, err)
	reply := harness.Do(t, request)
	require.Equal(t, 200, reply.Status, reply.Body)

	require.Equal(t, []string{"unknown key", "presigned"}, harness.AzureQueue{Azure: w.Azure(), Name: "jobs"}.Peek(t))
	require.EqualValues(t, 2, w.insides(t).Messages)
}

func anObjectIsPlacedWhereTheSettingSays(t *testing.T, bundle hosts.Bundle) {
	w := start(t, bundle, "DIBSQ_LOCATION_HINT=OtherAccount: apac\r\nweur")
	w.Azure().NewQueue(t)
	w.other().Azure().NewQueue(t)
	require.Equal(t, map[string]string{"devstoreaccount1": "weur", "otheraccount": "apac"}, w.insides(t).Hints)
}

func badSettingsAreNamed(t *testing.T, bundle hosts.Bundle) {
	w := start(t, bundle)
	for _, setting := range [][2]string{
		{"DIBSQ_ACCOUNTS", ""}, {"DIBSQ_LOCATION_HINT", "europe"}, {"DIBSQ_LOCATION_HINT", "nobody:weur"},
	} {
		w.setVariable(t, setting[0], setting[1])
		require.Contains(t, harness.RequireMNSError(t, w.MNS().Do(t, "GET", "/queues", ""), 500, "InternalError"), setting[0])
	}
	require.Empty(t, w.insides(t).Addressed, "no object was created in the wrong place")

	w.setVariable(t, "DIBSQ_ACCOUNTS", "one:not base64!")
	harness.RequireAzureError(t, w.Azure().Do(t, "GET", "?comp=list", ""), 500, "InternalError")
	w.host.Await(t, "is not base64")
}

func aRevokedKeyStopsWorkingInARunningObject(t *testing.T, bundle hosts.Bundle) {
	w := start(t, bundle)
	q := w.MNS().NewQueue(t, "")
	oldPoll := make(chan harness.Reply)
	go func() {
		reply, _ := harness.Try(q.Request("GET", q.Messages("?waitseconds=30"), "")) // a failure shows as status 0
		oldPoll <- reply
	}()
	w.await(t, "the poll waits", func(i hosts.Insides) bool { return i.Waiting == 1 })

	const newKey = "bmV3IGtleQ=="
	w.setVariable(t, "DIBSQ_ACCOUNTS", q.KeyID+":"+newKey)
	require.Equal(t, 403, q.Do(t, "GET", q.Messages(""), "").Status)
	q.Secret = newKey
	q.Send(t, "not for the old key")
	require.Equal(t, 403, (<-oldPoll).Status)
	require.Equal(t, []string{"not for the old key"}, q.Peek(t))
	require.Equal(t, 1, w.insides(t).Starts, "the object was not restarted")
}

func theWorkersOwnRefusalsAreInTheCallersDialect(t *testing.T, bundle hosts.Bundle) {
	w := start(t, bundle)
	q := w.MNS().NewQueue(t, "")
	azure := harness.AzureQueue{Azure: w.Azure(), Name: q.Name}

	huge := strings.Repeat("x", functions.MaxBodyBytes+1)
	declared := azure.Request("POST", azure.Messages(""), huge)
	// Only the headers are sent, since the server may close the connection under a client that is still writing.
	_, replies := dial(t, w, declared, 0)
	harness.RequireAzureError(t, readReply(t, replies), 413, "RequestBodyTooLarge")
	chunked := q.Request("POST", q.Messages(""), "")
	chunked.Body, chunked.ContentLength = io.NopCloser(strings.NewReader(huge)), -1
	require.Contains(t, harness.RequireMNSError(t, harness.Do(t, chunked), 400, "InvalidArgument"), "too large")

	hosts.Poke(t, w.URL, "trap", "true")
	harness.RequireMNSError(t, q.Do(t, "POST", q.Messages(""), harness.MNSBody("lost")), 500, "InternalError")
	q.Send(t, "kept")
	require.Equal(t, []string{"kept"}, q.Peek(t))
	require.Equal(t, 2, w.insides(t).Instances, "the instance that trapped was replaced")

	hosts.Poke(t, w.URL, "overload", "true")
	harness.RequireAzureError(t, azure.Do(t, "GET", azure.Messages(""), ""), 503, "ServerBusy")
	require.Contains(t, harness.Do(t, w.SQS().Request("ListQueues", "{}")).Body, `"__type"`)
	problem := harness.Do(t, w.APIRequest("GET", "", ""))
	require.Equal(t, http.StatusServiceUnavailable, problem.Status)
	require.Contains(t, problem.Body, `"code":"busy"`)
}
