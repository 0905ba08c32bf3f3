package functions_test

import (
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"hash"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/functions"
)

// The signatures were made by @azure/storage-queue 12.30.0.
func TestAzureSignaturesOfARealClientVerify(t *testing.T) {
	r := newRig(t, functions.Config{})
	for _, c := range []struct {
		method, target, body, signature string
		headers                         []string
		want                            string
	}{
		{
			"PUT", "jobs/messages/663d89aa-d1d9-42a2-9a6a-fcf822a97d2c?popreceipt=AgAA%2BAMA%2FAA%3D&visibilitytimeout=30&timeout=30",
			strings.Repeat("x", 113), "TrT9M8tSqw03/oXNq4X6dNQApy/8q1+teqjw/1l/ONg=", []string{"Content-Type", "application/xml"},
			"Invalid pop receipt format",
		},
		{
			"PUT", "jobs?timeout=30", "", "T+8BK2KpvVk+bklXeONi7bPcJpVawK1L1Th52jIygLw=",
			[]string{"x-ms-meta-a1", "x", "x-ms-meta-a_1", "y", "x-ms-meta-ab", "z"}, "QueueAlreadyExists",
		},
		{method: "GET", target: "jobs/messages?sv=2026-04-06&se=2030-01-01T00%3A00%3A00Z&sp=raup&sig=O8Lw8N5qIxawLDALFuqji7Ju9j9XYGT1e0yyICUCqmE%3D", want: "QueueMessagesList"},
		{method: "GET", target: "?comp=list&" + accountSAS, want: "<Name>jobs</Name>"},
		{
			method: "GET", want: "<Name>jobs</Name>",
			target: "?comp=list&sv=2020-02-10&ss=q&srt=sco&se=2030-01-01T00%3A00%3A00Z&sp=rwdlacup&sig=W2m7XIrRag%2Bv2NvgHBOAZgrNpYduDLPTTCeBORS3tgc%3D",
		},
	} {
		if c.signature != "" {
			c.headers = append(c.headers, "Authorization", "SharedKey devstoreaccount1:"+c.signature,
				"x-ms-date", "Thu, 01 Jan 2026 00:00:00 GMT", "x-ms-version", "2026-04-06")
		}
		reply := r.serve(httptest.NewRequest(c.method, "/devstoreaccount1/"+c.target, strings.NewReader(c.body)), c.headers...)
		require.Contains(t, reply.Body.String(), c.want)
	}
}

func TestSignaturesPassByEitherClock(t *testing.T) {
	r := newRig(t, functions.Config{})
	r.now = time.Now().AddDate(10, 0, 0)
	for signedAt, status := range map[time.Time]int{time.Now(): 200, r.now: 200, time.Now().Add(time.Hour): 403, r.now.Add(-time.Hour): 403} {
		date := signedAt.UTC().Format(http.TimeFormat)
		signature := sign(sha256.New, devKey(t), "GET\n\n\n\nx-ms-date:"+date+"\nx-ms-version:2026-04-06\n/devstoreaccount1/?comp=list")
		azure := r.serve(httptest.NewRequest("GET", "/?comp=list", nil),
			"Authorization", "SharedKeyLite devstoreaccount1:"+signature, "x-ms-date", date, "x-ms-version", "2026-04-06")
		require.Equal(t, status, azure.Code, azure.Body)

		signature = sign(sha1.New, []byte(functions.DevAccount().Keys[0]), "GET\n\n\n"+date+"\nx-mns-version:2015-06-06\n/queues")
		mns := r.serve(httptest.NewRequest("GET", "/queues", nil),
			"Authorization", "MNS devstoreaccount1:"+signature, "Date", date, "x-mns-version", "2015-06-06")
		require.Equal(t, status == 200, mns.Code == 200, mns.Body)
	}
	for expiry, status := range map[time.Time]int{time.Now().Add(time.Hour): 200, time.Now().Add(-time.Hour): 403} {
		until := expiry.UTC().Format(time.RFC3339)
		signature := sign(sha256.New, devKey(t), "r\n\n"+until+"\n/queue/devstoreaccount1/jobs\n\n\n\n2026-04-06")
		sas := url.Values{"sv": {"2026-04-06"}, "sp": {"r"}, "se": {until}, "sig": {signature}}
		require.Equal(t, status, r.serve(httptest.NewRequest("GET", "/jobs?comp=metadata&"+sas.Encode(), nil)).Code)
	}
}

func devKey(t *testing.T) []byte {
	t.Helper()
	key, err := base64.StdEncoding.DecodeString(functions.DevAccount().Keys[0])
	require.NoError(t, err)
	return key
}

func sign(algorithm func() hash.Hash, key []byte, text string) string {
	mac := hmac.New(algorithm, key)
	mac.Write([]byte(text))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// The signatures were made by Alibaba's Node and Java clients and by ali-mns. The key id is not signed.
func TestMNSSignaturesOfRealClientsVerify(t *testing.T) {
	const date = "Fri, 02 Jan 2026 03:04:05 GMT"
	r := newRig(t, functions.Config{Users: []functions.User{
		{Account: "devstoreaccount1", Name: "u", Secret: "test-secret", Policy: []byte(`"AliyunMNSFullAccess"`)},
	}})
	r.now = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	for _, c := range []struct {
		method, target, body, authorization string
		headers                             []string
		status                              int
		want                                string
	}{
		{
			"PUT", "/queues/q/messages?receiptHandle=MbZj6wDWli+QEauMZc8ZRv37sIW2iJKq3M9Mx/KSbkJ0&visibilityTimeout=50", "",
			"MNS devstoreaccount1.u:Md0ZMZhIlOL6EXDx3dS7Xfq+I74=",
			[]string{"x-mns-date", date, "Content-Type", "text/xml", "Content-MD5", "ZDQxZDhjZDk4ZjAwYjIwNGU5ODAwOTk4ZWNmODQyN2U="},
			400, "ReceiptHandleError",
		},
		{
			"PUT", "http://123.mns.cn-hangzhou.aliyuncs.com/queues/q", "<Queue/>", "MNS devstoreaccount1.u:heldoRXIRxN1DcDvHk8kC0isqj4=",
			[]string{"Content-Type", "text/xml;charset=utf-8", "Content-MD5", "wJ8JFTdpSCEE8SXup5sRwQ=="}, 201, "",
		},
		{
			"GET", "/queues", "", "MNS devstoreaccount1.u:USpzI+FhqqD+KwzqJgBOyigYhjA=",
			[]string{"x-mns-date", date, "x-mns-marker", "m", "x-mns-prefix", "q", "x-mns-ret-number", "2"}, 200, "/queues/q</QueueURL>",
		},
		{
			"PUT", "/queues/q/messages?ReceiptHandle=8-abc+d/e=&VisibilityTimeout=50", "",
			"MNS4-HMAC-SHA256 Credential=devstoreaccount1.u/20260102/cn-hangzhou/mns/aliyun_v4_request," +
				"Signature=7b0dd648ddc4158fc3901b20d9a720ae733a6d321253c8b226897e724ace3db8",
			[]string{"Content-Type", "text/xml;charset=UTF-8"}, 400, "ReceiptHandleError",
		},
	} {
		reply := r.serve(httptest.NewRequest(c.method, c.target, strings.NewReader(c.body)),
			append(c.headers, "Authorization", c.authorization, "Date", date, "x-mns-version", "2015-06-06")...)
		require.Equal(t, c.status, reply.Code, reply.Body)
		require.Contains(t, reply.Body.String(), c.want)
		require.Contains(t, reply.Header(), "x-mns-request-id", "in lower case, as the Python client looks it up")
	}
}
