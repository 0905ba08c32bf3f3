package suite

import (
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue/v2"
	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/harness"
)

// The tests that set service properties are not parallel, since those belong to the account.
const propertiesPath = "/?restype=service&comp=properties"

func setProperties(t *testing.T, azure harness.Azure, content string) harness.Reply {
	t.Helper()
	return azure.Do(t, "PUT", propertiesPath, harness.Element("StorageServiceProperties", content))
}

func corsRule(origins, methods string) string {
	return harness.Element("CorsRule", harness.Element("AllowedOrigins", origins), harness.Element("AllowedMethods", methods),
		"<AllowedHeaders>x-ms-*,Authorization</AllowedHeaders><ExposedHeaders>x-ms-request-*</ExposedHeaders><MaxAgeInSeconds>500</MaxAgeInSeconds>")
}

func TestAzureServicePropertiesChangeOnlyWhereSent(t *testing.T) {
	target := harness.New(t)
	azure, service := target.Azure(), sdk(t, target)
	hourly := &azqueue.Metrics{
		Version: new("1.0"), Enabled: new(true), IncludeAPIs: new(true),
		RetentionPolicy: &azqueue.RetentionPolicy{Enabled: new(true), Days: new(int32(5))},
	}
	_, err := service.SetProperties(t.Context(), &azqueue.SetPropertiesOptions{HourMetrics: hourly})
	require.NoError(t, err)
	require.Equal(t, 202, setProperties(t, azure, "<Logging><Read>True</Read></Logging>"+harness.Element("Cors", corsRule("*", "GET"))).Status)

	for _, bad := range []string{
		harness.Element("Cors", strings.Repeat(corsRule("*", "GET"), 6)),
		harness.Element("Cors", corsRule("*", "FETCH")),
		"<Cors><CorsRule><AllowedOrigins>*</AllowedOrigins></CorsRule></Cors>",
		"<Logging><RetentionPolicy><Enabled>true</Enabled><Days>366</Days></RetentionPolicy></Logging>",
	} {
		harness.RequireAzureError(t, setProperties(t, azure, bad), 400, "InvalidXmlDocument")
	}
	got, err := service.GetServiceProperties(t.Context(), nil)
	require.NoError(t, err)
	require.Equal(t, hourly, got.HourMetrics)
	require.True(t, *got.Logging.Read)
	require.Equal(t, "x-ms-*,Authorization", *got.CORS[0].AllowedHeaders)

	require.Equal(t, 202, setProperties(t, azure, "<HourMetrics><Enabled>false</Enabled></HourMetrics><Cors/>").Status)
	const off = "<Version>1.0</Version><Enabled>false</Enabled><RetentionPolicy><Enabled>false</Enabled></RetentionPolicy>"
	require.Contains(t, azure.Do(t, "GET", propertiesPath, "").Body,
		"</Logging>"+harness.Element("HourMetrics", off)+harness.Element("MinuteMetrics", off)+"<Cors />")
}

func TestAzureServicePropertiesReadBackAsSent(t *testing.T) {
	azure := harness.New(t).Azure()
	const off = "<RetentionPolicy><Enabled>false</Enabled></RetentionPolicy>"
	plain := harness.Element("Logging", "<Version>1.0</Version><Read>false</Read><Write>false</Write><Delete>false</Delete>", off) +
		harness.Element("HourMetrics", "<Version>1.0</Version><Enabled>false</Enabled>", off) +
		harness.Element("MinuteMetrics", "<Version>1.0</Version><Enabled>false</Enabled>", off) + "<Cors />"
	const offWithDays = "<RetentionPolicy><Enabled>false</Enabled><Days>7</Days></RetentionPolicy>"
	unusual := harness.Element("Logging", "<Version>2.0</Version><Read>true</Read><Write>false</Write><Delete>true</Delete>", offWithDays) +
		harness.Element("HourMetrics", "<Version>2.0</Version><Enabled>false</Enabled><IncludeAPIs>true</IncludeAPIs>", offWithDays) +
		harness.Element("MinuteMetrics", "<Version>1.0</Version><Enabled>false</Enabled><IncludeAPIs>false</IncludeAPIs>", off) +
		"<Cors><CorsRule><AllowedMethods>get, Put</AllowedMethods><AllowedOrigins>https://a.example, https://b.example</AllowedOrigins>" +
		"<AllowedHeaders /><ExposedHeaders>x-a, x-b</ExposedHeaders><MaxAgeInSeconds>0</MaxAgeInSeconds></CorsRule></Cors>"
	for _, sent := range []string{unusual, plain} {
		require.Equal(t, 202, setProperties(t, azure, sent).Status)
		require.Contains(t, azure.Do(t, "GET", propertiesPath, "").Body, harness.Element("StorageServiceProperties", sent))
	}
	for _, notKept := range []string{"<DefaultServiceVersion>2020-02-10</DefaultServiceVersion>", "<Logging><Colour>red</Colour></Logging>"} {
		harness.RequireAzureError(t, setProperties(t, azure, notKept), 400, "InvalidXmlDocument")
	}
}

func TestAzureCORSWildcardsMatchSubdomainsOnly(t *testing.T) {
	azure := harness.New(t).Azure()
	for _, neverMatches := range []string{"https://app*.example.com", "https://*", "https://*.*.example.com", "http://localhost:*"} {
		harness.RequireAzureError(t, setProperties(t, azure, harness.Element("Cors", corsRule(neverMatches, "GET"))), 400, "InvalidXmlDocument")
	}
	require.Equal(t, 202, setProperties(t, azure, harness.Element("Cors", corsRule("https://*.example.com,*.example.org", "GET"))).Status)
	t.Cleanup(func() { setProperties(t, azure, "<Cors/>") })
	for origin, status := range map[string]int{
		"https://app.example.com": 200, "https://a.b.example.com": 200, "http://app.example.org": 200,
		"https://example.com": 403, "https://.example.com": 403, "https://badexample.com": 403, "http://app.example.com": 403,
		"https://app.example.com:8443": 403, "https://app.example.com.evil.test": 403, "https://evil.test/.example.com": 403,
	} {
		reply := harness.Do(t, azure.Unsigned("OPTIONS", "/jobs", "", "Origin", origin, "Access-Control-Request-Method", "GET"))
		require.Equal(t, status, reply.Status, origin)
		if status == 200 {
			require.Equal(t, origin, reply.Header.Get("Access-Control-Allow-Origin"))
		}
	}
}

func TestAzureRefusesCallsMeantForOtherServices(t *testing.T) {
	_, q := start(t)
	q.Put(t, "job", "")
	container := harness.Name("container")
	for code, calls := range map[string][][]string{
		"InvalidQueryParameterValue": {
			{"PUT", "/" + container + "?restype=container"}, {"PUT", "/" + container + "?restype=share"},
			{"PUT", "/" + container + "?resource=filesystem"}, {"DELETE", "/" + q.Name + "?restype=container"},
			{"DELETE", q.Messages("?restype=directory")}, {"DELETE", q.Messages("?recursive=true")},
		},
		"UnsupportedHeader": {
			{"PUT", "/" + container, "x-ms-blob-type", "BlockBlob"}, {"PUT", "/" + container, "DataServiceVersion", "3.0"},
			{"GET", q.Messages(""), "x-ms-range", "bytes=0-9"}, {"DELETE", q.Messages(""), "x-ms-delete-snapshots", "include"},
		},
	} {
		for _, call := range calls {
			reply := q.Do(t, call[0], call[1], "", call[2:]...)
			harness.RequireAzureError(t, reply, 400, code)
			require.Contains(t, reply.Body, "only the Queue service")
		}
	}
	harness.RequireAzureError(t, q.Do(t, "GET", "/"+container+"?comp=metadata", ""), 404, "QueueNotFound")
	require.Equal(t, []string{"job"}, q.Peek(t))
}

func TestAzureCORS(t *testing.T) {
	azure := harness.New(t).Azure()
	require.Equal(t, 202, setProperties(t, azure, harness.Element("Cors", corsRule("https://app.example", "GET,PUT"), corsRule("*", "DELETE"))).Status)
	t.Cleanup(func() { setProperties(t, azure, "<Cors/>") })
	preflight := func(origin, method, headers string) harness.Reply {
		return harness.Do(t, azure.Unsigned("OPTIONS", "/no-such-queue/messages", "",
			"Origin", origin, "Access-Control-Request-Method", method, "Access-Control-Request-Headers", headers))
	}

	allowed := preflight("https://app.example", "PUT", "X-MS-Date, authorization")
	require.Equal(t, 200, allowed.Status)
	for header, want := range map[string]string{
		"Allow-Origin": "https://app.example", "Allow-Methods": "PUT", "Allow-Headers": "X-MS-Date,authorization",
		"Max-Age": "500", "Allow-Credentials": "true",
	} {
		require.Equal(t, want, allowed.Header.Get("Access-Control-"+header))
	}
	require.Equal(t, 200, preflight("https://any.example", "DELETE", "").Status)
	harness.RequireAzureError(t, preflight("https://APP.example", "PUT", ""), 403, "CorsPreflightFailure")
	harness.RequireAzureError(t, preflight("https://app.example", "POST", ""), 403, "CorsPreflightFailure")
	harness.RequireAzureError(t, preflight("https://app.example", "PUT", "x-other"), 403, "CorsPreflightFailure")
	harness.RequireAzureError(t, preflight("https://app.example", "", ""), 400, "MissingRequiredHeader")

	failed := azure.Do(t, "GET", "/no-such-queue/messages", "", "Origin", "https://app.example")
	require.Equal(t, 404, failed.Status)
	require.Equal(t, "https://app.example", failed.Header.Get("Access-Control-Allow-Origin"))
	require.Equal(t, "x-ms-request-id", failed.Header.Get("Access-Control-Expose-Headers"))
	stranger := azure.Do(t, "GET", "/no-such-queue/messages", "", "Origin", "https://any.example")
	require.Empty(t, stranger.Header.Get("Access-Control-Allow-Origin"))
	require.Equal(t, "Origin", stranger.Header.Get("Vary"))
}

func TestAzureSecondaryServesStatsAndReadsOnly(t *testing.T) {
	target, q := start(t)
	q.Put(t, "job", "")
	secondary := sdkAt(t, target.URL+"/"+target.Account().Name+"-secondary", target.Account(), harness.Client)

	stats, err := secondary.GetStatistics(t.Context(), nil)
	require.NoError(t, err)
	require.Equal(t, azqueue.GeoReplicationStatusLive, *stats.GeoReplication.Status)
	peeked, err := secondary.NewQueueClient(q.Name).PeekMessage(t.Context(), nil)
	require.NoError(t, err)
	require.Equal(t, "job", *peeked.Messages[0].MessageText)

	_, err = secondary.NewQueueClient(q.Name).DequeueMessage(t.Context(), nil)
	requireSDKError(t, err, 403, "InsufficientAccountPermissions")
	_, err = sdk(t, target).GetStatistics(t.Context(), nil)
	requireSDKError(t, err, 400, "InvalidQueryParameterValue")
}

func TestAzureServesAndEchoesAnyWellFormedVersion(t *testing.T) {
	_, q := start(t)
	reply := q.Do(t, "POST", q.Messages(""), harness.AzureBody("x"), "x-ms-version", "2099-12-31")
	require.Equal(t, 201, reply.Status)
	require.Equal(t, "2099-12-31", reply.Header.Get("x-ms-version"))

	harness.RequireAzureError(t, q.Do(t, "GET", q.Messages(""), "", "x-ms-version", "latest"), 400, "InvalidHeaderValue")
	harness.RequireAzureError(t, q.Do(t, "GET", q.Messages(""), "", "x-ms-version", ""), 400, "MissingRequiredHeader")
	require.Empty(t, q.Do(t, "GET", q.Messages(""), "", "x-ms-client-request-id", strings.Repeat("x", 1025)).Header.Get("x-ms-client-request-id"))
}

func TestAzureUnknownRoutes(t *testing.T) {
	_, q := start(t)
	harness.RequireAzureError(t, q.Do(t, "GET", "/"+q.Name+"/letters", ""), 400, "InvalidUri")
	harness.RequireAzureError(t, q.Do(t, "GET", q.Messages("/a/b"), ""), 400, "InvalidUri")
	harness.RequireAzureError(t, q.Do(t, "GET", "/", ""), 400, "InvalidUri")
	harness.RequireAzureError(t, q.Do(t, "DELETE", "/"+q.Name+"?comp=typo", ""), 400, "InvalidQueryParameterValue")
	harness.RequireAzureError(t, q.Do(t, "DELETE", "/"+q.Name+"?comp=metadata", ""), 405, "UnsupportedHttpVerb")
	harness.RequireAzureError(t, q.Do(t, "GET", q.Messages("?timeout=soon"), ""), 400, "InvalidQueryParameterValue")
	require.Empty(t, q.Get(t, "?timeout=9999"), "the queue is still there")
}

func TestHealthNeedsNoCredentials(t *testing.T) {
	t.Parallel()
	response, err := harness.Client.Get(harness.New(t).URL + "/_dibsq/health")
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, 200, response.StatusCode)
}
