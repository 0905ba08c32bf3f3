package suite

import (
	"net/http"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue/v2"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue/v2/sas"
	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/harness"
)

func TestAzureFailedAuthenticationWritesAndRevealsNothing(t *testing.T) {
	target, q := start(t)
	wrongKey := q.Azure
	wrongKey.Account.Keys = []string{"d3Jvbmc="}
	dated := func(offset time.Duration) string { return target.Now().Add(offset).UTC().Format(http.TimeFormat) }

	for _, name := range []string{q.Name, harness.Name("missing")} {
		path, body := "/"+name+"/messages", harness.AzureBody("intruder")
		tampered := q.Request("POST", path+"?messagettl=5", body)
		tampered.URL.RawQuery = "messagettl=6"
		for detail, request := range map[string]*http.Request{
			"Server used following string to sign: 'POST\n": wrongKey.Request("POST", path, body),
			"messagettl:6":  tampered,
			"too old":       q.Request("POST", path, body, "x-ms-date", dated(-16*time.Minute)),
			"in the future": q.Request("POST", path, body, "x-ms-date", dated(16*time.Minute)),
			"not specified": q.Request("POST", path, body, "x-ms-date", ""),
			"Web Token":     q.Unsigned("POST", path, body, "Authorization", "Bearer token"),
		} {
			reply := harness.Do(t, request)
			harness.RequireAzureError(t, reply, 403, "AuthenticationFailed")
			require.Contains(t, reply.Body, detail)
		}
		harness.RequireAzureError(t, harness.Do(t, q.Unsigned("POST", path, body)), 401, "NoAuthenticationInformation")
		harness.RequireAzureError(t, harness.Do(t, q.Unsigned("POST", path, body, "Authorization", "SharedKey x")), 400, "InvalidAuthenticationInfo")
	}
	harness.RequireAzureError(t, q.Do(t, "POST", "/?restype=service&comp=userdelegationkey", ""), 403, "AuthenticationFailed")
	require.Empty(t, q.Peek(t))
	require.Equal(t, 200, q.Do(t, "GET", q.Messages(""), "", "x-ms-date", dated(-14*time.Minute)).Status)
	require.Equal(t, 200, q.Do(t, "GET", q.Messages(""), "", "x-ms-date", "", "Date", dated(0)).Status)
}

func TestAzureSharedKeyLite(t *testing.T) {
	_, q := start(t)
	request := q.Unsigned("GET", "/"+q.Name+"?comp=metadata&timeout=5", "")
	text := "GET\n\n\n\n" + harness.CanonicalHeaders(request.Header, "x-ms-") + "/" + q.Account.Name + request.URL.Path
	for resource, status := range map[string]int{"?comp=metadata": 200, "": 403} {
		request.Header.Set("Authorization", "SharedKeyLite "+q.Account.Name+":"+q.Signature(text+resource))
		require.Equal(t, status, harness.Do(t, request).Status)
	}
}

func TestAzureEitherKeyOfAnAccountWorks(t *testing.T) {
	_, q := start(t)
	if len(q.Account.Keys) < 2 {
		t.Skip("the account has one key")
	}
	q.Put(t, "job", "")
	q.Account.Keys = q.Account.Keys[1:]
	require.Equal(t, []string{"job"}, q.Peek(t))
}

func TestAzureAccountsAreSeparate(t *testing.T) {
	target, q := start(t)
	m := q.Put(t, "private", "")
	other := q
	other.Account = target.OtherAccount(t)

	harness.RequireAzureError(t, other.Do(t, "GET", q.Messages(""), ""), 404, "QueueNotFound")
	require.NotContains(t, other.Do(t, "GET", "?comp=list", "").Body, q.Name)
	harness.RequireAzureError(t, harness.Do(t, other.Sign(q.Unsigned("GET", q.Messages(""), ""))), 403, "AuthenticationFailed")

	require.Equal(t, 201, other.Do(t, "PUT", "/"+q.Name, "").Status)
	require.Empty(t, other.Peek(t))
	requireRefused(t, other.Delete(t, m), "gone")
	require.Equal(t, 204, other.Do(t, "DELETE", "/"+q.Name, "").Status)
	require.Equal(t, []string{"private"}, q.Peek(t))
}

func TestAzureAddressingStyles(t *testing.T) {
	target, q := start(t)
	client, account := underAnyName(t, target), target.Account()
	endpoints := []string{
		"http://queue.internal:10001/" + account.Name,
		"http://" + account.Name + ".queue.core.windows.net",
		"http://abc123.lambda-url.example",
	}
	for _, endpoint := range endpoints {
		_, err := sdkAt(t, endpoint, account, client).NewQueueClient(q.Name).EnqueueMessage(t.Context(), endpoint, nil)
		require.NoError(t, err, endpoint)
	}
	require.Equal(t, endpoints, q.Peek(t))

	other := target.OtherAccount(t)
	_, err := sdkAt(t, "http://"+other.Name+".queue.example", other, client).NewQueueClient(q.Name).PeekMessage(t.Context(), nil)
	requireSDKError(t, err, 404, "QueueNotFound")
}

func TestAzureSASFromTheSDKWorksUnderAHostNameWithoutTheAccount(t *testing.T) {
	target, q := start(t)
	client := underAnyName(t, target)
	// This is what GetSASURL does, except that it insists on HTTPS; test/local runs it over TLS.
	parts, err := azqueue.ParseURL(sdkAt(t, "http://queues.example", target.Account(), client).NewQueueClient(q.Name).URL())
	require.NoError(t, err)
	parts.SAS, err = sas.QueueSignatureValues{QueueName: parts.QueueName, Permissions: "a", ExpiryTime: target.Now().Add(time.Hour).UTC()}.
		SignWithSharedKey(credential(t, target.Account()))
	require.NoError(t, err)

	holder, err := azqueue.NewQueueClientWithNoCredential(parts.String(), sdkOptions(client))
	require.NoError(t, err)
	_, err = holder.EnqueueMessage(t.Context(), "by SAS", nil)
	require.NoError(t, err)
	require.Equal(t, []string{"by SAS"}, q.Peek(t))
}
