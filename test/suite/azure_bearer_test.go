package suite

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue/v2"
	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/functions"
	"github.com/dibsq/dibsq/sql/sqlite"
	"github.com/dibsq/dibsq/test/internal/harness"
)

// token makes a JSON Web Token with a signature that nobody could verify.
func token(audience string, from, until time.Time) string {
	encode := base64.RawURLEncoding.EncodeToString
	claims := fmt.Appendf(nil, `{"aud": %s, "nbf": %d, "exp": %d}`, audience, from.Unix(), until.Unix())
	return encode([]byte(`{"alg": "RS256"}`)) + "." + encode(claims) + "." + encode([]byte("unchecked"))
}

func storageToken() string {
	return token(`"https://storage.azure.com"`, time.Now().Add(-time.Hour), time.Now().Add(time.Hour))
}

// staticToken is an azcore.TokenCredential.
type staticToken string

func (s staticToken) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	return azcore.AccessToken{Token: string(s), ExpiresOn: time.Now().Add(time.Hour)}, nil
}

// The client sends a token only over TLS, so this test has a server of its own.
func TestAzureClientWithABearerTokenOverTLS(t *testing.T) {
	t.Parallel()
	db, err := sqlite.Open(t.Context(), ":memory:")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	dev := functions.DevAccount()
	connect := func(account functions.Account) *azqueue.QueueClient {
		handler, err := functions.New(functions.Config{Accounts: []functions.Account{account}}, db)
		require.NoError(t, err)
		server := httptest.NewTLSServer(handler)
		t.Cleanup(server.Close)
		client, err := azqueue.NewQueueClient(server.URL+"/"+account.Name+"/jobs", staticToken(storageToken()), sdkOptions(server.Client()))
		require.NoError(t, err)
		return client
	}

	q := connect(dev)
	_, err = q.Create(t.Context(), nil)
	require.NoError(t, err)
	_, err = q.EnqueueMessage(t.Context(), "job", nil)
	require.NoError(t, err)
	got, err := q.DequeueMessage(t.Context(), nil)
	require.NoError(t, err)
	require.Equal(t, "job", *got.Messages[0].MessageText)
	_, err = q.DeleteMessage(t.Context(), *got.Messages[0].MessageID, *got.Messages[0].PopReceipt, nil)
	require.NoError(t, err)

	for _, private := range []functions.Account{{Name: dev.Name, Keys: []string{"c2VjcmV0"}}, {Name: "other", Keys: dev.Keys}} {
		_, err = connect(private).PeekMessage(t.Context(), nil)
		requireSDKError(t, err, 403, "AuthenticationFailed")
	}
}

func TestAzureBearerTokensMustBeCurrentAndForStorage(t *testing.T) {
	target, q := start(t)
	other := harness.Azure{Target: target, Account: target.OtherAccount(t)}
	if q.Account.Keys[0] != functions.DevAccount().Keys[0] {
		t.Skip("the target's first account is not the development account")
	}
	send := func(azure harness.Azure, bearer string) harness.Reply {
		return harness.Do(t, azure.Unsigned("POST", q.Messages(""), harness.AzureBody("job"), "Authorization", "Bearer "+bearer))
	}
	earlier, later := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	for bearer, cause := range map[string]string{
		"a.b.c":    "not a JSON Web Token",
		"e30.e30.": "with an expiry",
		token(`"https://storage.azure.com"`, earlier.Add(-time.Hour), earlier):       "has expired",
		token(`"https://storage.azure.com"`, later, later.Add(time.Hour)):            "not valid yet",
		token(`"https://vault.azure.net"`, earlier, later):                           "audience",
		token(`"https://otheraccount.queue.core.windows.net"`, earlier, later):       "audience",
		token(`"https://devstoreaccount1.queue.core.windows.net.x"`, earlier, later): "audience",
	} {
		reply := send(q.Azure, bearer)
		harness.RequireAzureError(t, reply, 403, "AuthenticationFailed")
		require.Contains(t, reply.Body, cause)
	}
	harness.RequireAzureError(t, send(other, storageToken()), 403, "AuthenticationFailed")
	require.Empty(t, q.Peek(t))

	for _, audience := range []string{
		`"https://storage.azure.com/"`, `["x", "e406a681-f3d4-42a8-90b6-c2b029497af1"]`, `"https://devstoreaccount1.queue.core.windows.net"`,
	} {
		require.Equal(t, 201, send(q.Azure, token(audience, earlier, later)).Status, audience)
	}
}
