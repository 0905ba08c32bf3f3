package suite

import (
	"net"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue/v2/sas"
	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/harness"
)

func queueSAS(t *testing.T, q harness.AzureQueue, values sas.QueueSignatureValues) string {
	t.Helper()
	values.QueueName = q.Name
	if values.Identifier == "" && values.ExpiryTime.IsZero() {
		values.ExpiryTime = q.Target.Now().Add(time.Hour).UTC()
	}
	token, err := values.SignWithSharedKey(credential(t, q.Account))
	require.NoError(t, err)
	return token.Encode()
}

// accountSAS signs by hand, since the SDK names no other service.
func accountSAS(q harness.AzureQueue, services, types, permissions string) string {
	text := strings.Join([]string{q.Account.Name, permissions, services, types, "", "2099-01-01", "", "", "2022-11-02", "", ""}, "\n")
	return url.Values{
		"sv": {"2022-11-02"}, "ss": {services}, "srt": {types}, "sp": {permissions}, "se": {"2099-01-01"}, "sig": {q.Signature(text)},
	}.Encode()
}

func withSAS(t *testing.T, q harness.AzureQueue, token, method, path string, headers ...string) harness.Reply {
	t.Helper()
	separator, body := "?", ""
	if strings.Contains(path, "?") {
		separator = "&"
	}
	if method == "POST" {
		body = harness.AzureBody("by SAS")
	}
	return harness.Do(t, q.Unsigned(method, path+separator+token, body, append(headers, "x-ms-version", "", "x-ms-date", "")...))
}

func TestAzureSASPermissionsByOperation(t *testing.T) {
	_, q := start(t)
	root := "/" + q.Name
	// A stale receipt's 404 shows that the call was authorized,
	// and the same receipt can be used for the next case.
	m := q.Put(t, "job", "")
	q.Update(t, m, 0)
	message := q.Messages("/" + m.ID + "?visibilitytimeout=0&popreceipt=" + m.Receipt)

	for _, op := range []struct {
		method, path, level, account, queue string
		status                              int
	}{
		{"GET", "/?comp=list", "s", "l", "", 200},
		{"GET", propertiesPath, "s", "r", "", 200},
		{"PUT", propertiesPath, "s", "w", "", 400},
		{"PUT", root, "c", "cw", "", 204},
		{"GET", root + "?comp=metadata", "c", "r", "r", 200},
		{"PUT", root + "?comp=metadata", "c", "w", "", 204},
		{"GET", root + "?comp=acl", "c", "", "", 0},
		{"PUT", root + "?comp=acl", "c", "", "", 0},
		{"POST", q.Messages(""), "o", "a", "a", 201},
		{"GET", q.Messages(""), "o", "p", "p", 200},
		{"GET", q.Messages("?peekonly=true"), "o", "r", "r", 200},
		{"PUT", message, "o", "u", "u", 404},
		{"DELETE", message, "o", "p", "p", 404},
		{"DELETE", q.Messages(""), "o", "d", "", 204},
		{"DELETE", root, "c", "d", "", 204},
	} {
		try := func(token string) harness.Reply { return withSAS(t, q, token, op.method, op.path) }
		without := func(all, letters string) string {
			return strings.Map(func(r rune) rune {
				if strings.ContainsRune(letters, r) {
					return -1
				}
				return r
			}, all)
		}
		switch {
		case op.queue != "":
			require.Equal(t, op.status, try(queueSAS(t, q, sas.QueueSignatureValues{Permissions: op.queue})).Status, op)
			harness.RequireAzureError(t, try(queueSAS(t, q, sas.QueueSignatureValues{Permissions: without("raup", op.queue)})), 403, "AuthorizationPermissionMismatch")
		case op.level == "s":
			harness.RequireAzureError(t, try(queueSAS(t, q, sas.QueueSignatureValues{Permissions: "raup"})), 403, "AuthenticationFailed")
		default:
			harness.RequireAzureError(t, try(queueSAS(t, q, sas.QueueSignatureValues{Permissions: "raup"})), 403, "AuthorizationFailure")
		}
		if op.account == "" {
			harness.RequireAzureError(t, try(accountSAS(q, "q", "sco", "rwdlacup")), 403, "AuthorizationFailure")
			continue
		}
		harness.RequireAzureError(t, try(accountSAS(q, "q", "sco", without("rwdlacup", op.account))), 403, "AuthorizationPermissionMismatch")
		harness.RequireAzureError(t, try(accountSAS(q, "q", without("sco", op.level), "rwdlacup")), 403, "AuthorizationResourceTypeMismatch")
		harness.RequireAzureError(t, try(accountSAS(q, "bft", "sco", "rwdlacup")), 403, "AuthorizationServiceMismatch")
		for _, letter := range op.account {
			require.Equal(t, op.status, try(accountSAS(q, "bq", op.level, string(letter))).Status, op)
		}
	}
}

func TestAzureAccountSASFromTheSDK(t *testing.T) {
	target, q := start(t)
	token, err := sas.AccountSignatureValues{ExpiryTime: target.Now().Add(time.Hour).UTC(), Permissions: "a", ResourceTypes: "o"}.
		SignWithSharedKey(credential(t, q.Account))
	require.NoError(t, err)
	reply := withSAS(t, q, token.Encode(), "POST", q.Messages(""))
	require.Equal(t, 201, reply.Status, reply.Body)
	require.Equal(t, token.Version(), reply.Header.Get("x-ms-version"))
}

func TestAzureSASHoldsOnlyWithinItsTerms(t *testing.T) {
	target, q := start(t)
	now := target.Now().UTC()
	send := func(values sas.QueueSignatureValues, headers ...string) harness.Reply {
		values.Permissions = "a"
		return withSAS(t, q, queueSAS(t, q, values), "POST", q.Messages(""), headers...)
	}
	harness.RequireAzureError(t, send(sas.QueueSignatureValues{ExpiryTime: now.Add(-time.Minute)}), 403, "AuthenticationFailed")
	harness.RequireAzureError(t, send(sas.QueueSignatureValues{StartTime: now.Add(time.Minute)}), 403, "AuthenticationFailed")
	harness.RequireAzureError(t, send(sas.QueueSignatureValues{IPRange: sas.IPRange{Start: net.ParseIP("203.0.113.7")}},
		"X-Forwarded-For", "203.0.113.7"), 403, "AuthorizationSourceIPMismatch")

	token := queueSAS(t, q, sas.QueueSignatureValues{Permissions: "r"})
	harness.RequireAzureError(t, withSAS(t, q, strings.Replace(token, "sp=r", "sp=ra", 1), "POST", q.Messages("")), 403, "AuthenticationFailed")
	harness.RequireAzureError(t, withSAS(t, q, token, "GET", target.Azure().NewQueue(t).Messages("?peekonly=true")), 403, "AuthenticationFailed")
	harness.RequireAzureError(t, withSAS(t, q, token+"&skoid=1", "GET", q.Messages("?peekonly=true")), 403, "AuthenticationFailed")
	require.Empty(t, q.Peek(t))

	if secure := send(sas.QueueSignatureValues{Protocol: sas.ProtocolHTTPS}, "X-Forwarded-Proto", "https"); strings.HasPrefix(target.URL, "http:") {
		harness.RequireAzureError(t, secure, 403, "AuthorizationProtocolMismatch")
		loopback := sas.IPRange{Start: net.ParseIP("127.0.0.0"), End: net.ParseIP("127.0.0.255")}
		require.Equal(t, 201, send(sas.QueueSignatureValues{IPRange: loopback, Protocol: sas.ProtocolHTTPSandHTTP}).Status)
	} else {
		require.Equal(t, 201, secure.Status)
	}
}

func TestAzureSASOfOlderVersions(t *testing.T) {
	_, q := start(t)
	for version, resource := range map[string]string{"2012-02-12": "/", "2015-02-21": "/queue/"} {
		signature := q.Signature("a\n\n2099-01-01T00:00Z\n" + resource + q.Account.Name + "/" + q.Name + "\n\n" + version)
		token := url.Values{"sv": {version}, "sp": {"a"}, "se": {"2099-01-01T00:00Z"}, "sig": {signature}}.Encode()
		require.Equal(t, 201, withSAS(t, q, token, "POST", q.Messages("")).Status, version)
	}
}

func TestAzureStoredPolicyChangesAndRevokesItsTokens(t *testing.T) {
	_, q := start(t)
	setPolicy := func(id, terms string) {
		body := harness.Element("SignedIdentifiers", harness.Element("SignedIdentifier", harness.Element("Id", id), harness.Element("AccessPolicy", terms)))
		require.Equal(t, 204, q.Do(t, "PUT", "/"+q.Name+"?comp=acl", body).Status)
	}
	send := func(values sas.QueueSignatureValues) harness.Reply {
		values.Identifier = "workers"
		return withSAS(t, q, queueSAS(t, q, values), "POST", q.Messages(""))
	}
	const expiry = "<Expiry>2099-01-01</Expiry>"

	setPolicy("workers", expiry+"<Permission>a</Permission>")
	require.Equal(t, 201, send(sas.QueueSignatureValues{}).Status)
	require.Equal(t, 400, send(sas.QueueSignatureValues{Permissions: "a"}).Status)

	setPolicy("workers", expiry)
	require.Equal(t, 201, send(sas.QueueSignatureValues{Permissions: "a"}).Status)
	harness.RequireAzureError(t, send(sas.QueueSignatureValues{}), 403, "AuthenticationFailed")

	setPolicy("workers", expiry+"<Permission>r</Permission>")
	harness.RequireAzureError(t, send(sas.QueueSignatureValues{}), 403, "AuthorizationPermissionMismatch")

	setPolicy("others", expiry+"<Permission>a</Permission>")
	harness.RequireAzureError(t, send(sas.QueueSignatureValues{}), 403, "AuthenticationFailed")
	require.Equal(t, 204, q.Do(t, "DELETE", "/"+q.Name, "").Status)
	harness.RequireAzureError(t, send(sas.QueueSignatureValues{}), 403, "AuthenticationFailed")
}
