package harness

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/xml"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// MNS is a small client, since Alibaba's Go SDK is not on the module proxy. It
// shares no code with the server, and is checked against real clients' signatures.
type MNS struct {
	Target        *Target
	KeyID, Secret string
}

// MNS returns a client with the first account's own key.
func (g *Target) MNS() MNS { return MNS{g, g.Account().Name, g.Account().Keys[0]} }

// Unsigned builds a request. headers are pairs of name and value; an empty value removes the header.
func (c MNS) Unsigned(method, target, body string, headers ...string) *http.Request {
	request, err := http.NewRequestWithContext(context.Background(), method, c.Target.URL+target, strings.NewReader(body))
	if err != nil {
		panic(err)
	}
	request.Header.Set("x-mns-version", "2015-06-06")
	request.Header.Set("Date", c.Target.Now().UTC().Format(http.TimeFormat))
	if method != "GET" {
		request.Header.Set("Content-Type", "text/xml")
	}
	setHeaders(request, headers)
	return request
}

// Request builds a request and signs it with V2.
func (c MNS) Request(method, target, body string, headers ...string) *http.Request {
	r := c.Unsigned(method, target, body, headers...)
	mac := hmac.New(sha1.New, []byte(c.Secret))
	mac.Write([]byte(method + "\n" + r.Header.Get("Content-MD5") + "\n" + r.Header.Get("Content-Type") + "\n" +
		cmp.Or(r.Header.Get("Date"), r.Header.Get("x-mns-date")) + "\n" + CanonicalHeaders(r.Header, "x-mns-") + target))
	r.Header.Set("Authorization", "MNS "+c.KeyID+":"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	return r
}

// RequestV4 builds a request and signs it as the Java client does.
func (c MNS) RequestV4(method, target, body string, headers ...string) *http.Request {
	r := c.Unsigned(method, target, body, headers...)
	sign := func(key []byte, text string) []byte {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(text))
		return mac.Sum(nil)
	}
	date, err := http.ParseTime(r.Header.Get("Date"))
	if err != nil {
		panic(err)
	}
	var query []string
	for item := range strings.FieldsFuncSeq(r.URL.RawQuery, func(r rune) bool { return r == '&' }) {
		name, value, _ := strings.Cut(item, "=")
		query = append(query, strings.ToLower(name)+"="+url.QueryEscape(value))
	}
	slices.Sort(query)
	scope := date.Format("20060102") + "/cn-hangzhou/mns/aliyun_v4_request"
	key := []byte("aliyun_v4" + c.Secret)
	for part := range strings.SplitSeq(scope, "/") {
		key = sign(key, part)
	}
	text := "MNS4-HMAC-SHA256\n" + date.Format("20060102T150405Z") + "\n" + scope + "\n" + method + "\n" + r.URL.Path + "\n" +
		strings.Join(query, "&") + "\n" + CanonicalHeaders(r.Header, "content-") + CanonicalHeaders(r.Header, "x-mns-") + "\n"
	r.Header.Set("Authorization", "MNS4-HMAC-SHA256 Credential="+c.KeyID+"/"+scope+",Signature="+hex.EncodeToString(sign(key, text)))
	return r
}

// Do sends a signed request.
func (c MNS) Do(t testing.TB, method, target, body string, headers ...string) Reply {
	t.Helper()
	return Do(t, c.Request(method, target, body, headers...))
}

// MNSMessage is a Message or a ChangeVisibility in a reply.
type MNSMessage struct {
	ID                                             string `xml:"MessageId"`
	MD5                                            string `xml:"MessageBodyMD5"`
	Body                                           string `xml:"MessageBody"`
	Handle                                         string `xml:"ReceiptHandle"`
	Group                                          string `xml:"MessageGroupId"`
	EnqueueTime, FirstDequeueTime, NextVisibleTime int64
	DequeueCount, Priority                         int
	ErrorCode                                      string
}

// MNSQueue is a client for one queue.
type MNSQueue struct {
	MNS
	Name string
}

// NewQueue creates a queue with a name of its own, and with attributes given as XML.
func (c MNS) NewQueue(t testing.TB, prefix string, attributes ...string) MNSQueue {
	t.Helper()
	q := MNSQueue{c, Name(prefix)}
	reply := c.Do(t, "PUT", q.Path(), Element("Queue", attributes...))
	require.Equal(t, 201, reply.Status, reply.Body)
	// The server may be gone by then, and its queue with it.
	t.Cleanup(func() { _, _ = Try(c.Request("DELETE", q.Path(), "")) })
	return q
}

// Path is the queue's path.
func (q MNSQueue) Path() string { return "/queues/" + q.Name }

// Messages is the path of the queue's messages, and then query.
func (q MNSQueue) Messages(query string) string { return q.Path() + "/messages" + query }

// MNSBody is a Message to send, with more elements given as XML.
func MNSBody(text string, more ...string) string {
	return Element("Message", Element("MessageBody", Escape(text)), strings.Join(more, ""))
}

// Send sends a message.
func (q MNSQueue) Send(t testing.TB, text string, more ...string) MNSMessage {
	t.Helper()
	return MNSOne(t, q.Do(t, "POST", q.Messages(""), MNSBody(text, more...)), 201, "Message")
}

// Receive receives a message that must be there.
func (q MNSQueue) Receive(t testing.TB) MNSMessage {
	t.Helper()
	return MNSOne(t, q.Do(t, "GET", q.Messages(""), ""), 200, "Message")
}

// Peek returns the bodies of the first 16 visible messages.
func (q MNSQueue) Peek(t testing.TB) []string {
	t.Helper()
	reply := q.Do(t, "GET", q.Messages("?peekonly=true&numOfMessages=16"), "")
	if reply.Status == 404 {
		RequireMNSError(t, reply, 404, "MessageNotExist")
		return nil
	}
	var bodies []string
	for _, m := range MNSBatch(t, reply, 200) {
		bodies = append(bodies, m.Body)
	}
	return bodies
}

// ChangeRequest builds a ChangeMessageVisibility.
func (q MNSQueue) ChangeRequest(handle string, seconds int, headers ...string) *http.Request {
	return q.Request("PUT", q.Messages("?receiptHandle="+handle+"&visibilityTimeout="+strconv.Itoa(seconds)), "", headers...)
}

// Change sends a ChangeMessageVisibility that must win.
func (q MNSQueue) Change(t testing.TB, handle string, seconds int) MNSMessage {
	t.Helper()
	return MNSOne(t, Do(t, q.ChangeRequest(handle, seconds)), 200, "ChangeVisibility")
}

// Delete sends a DeleteMessage.
func (q MNSQueue) Delete(t testing.TB, handle string) Reply {
	t.Helper()
	return q.Do(t, "DELETE", q.Messages("?ReceiptHandle="+handle), "")
}

// MNSOne reads a reply that must have this status and root.
func MNSOne(t testing.TB, reply Reply, status int, root string) (m MNSMessage) {
	t.Helper()
	decodeMNS(t, reply, status, root, &m)
	return m
}

// MNSBatch reads the Messages of a reply that must have this status.
func MNSBatch(t testing.TB, reply Reply, status int) []MNSMessage {
	t.Helper()
	var batch struct{ Message []MNSMessage }
	decodeMNS(t, reply, status, "Messages", &batch)
	return batch.Message
}

// RequireMNSError checks a reply's status and code, and that its body is whole. It returns the message.
func RequireMNSError(t testing.TB, reply Reply, status int, code string) string {
	t.Helper()
	var body struct {
		Code, Message string
		RequestID     string `xml:"RequestId"`
		HostID        string `xml:"HostId"`
	}
	decodeMNS(t, reply, status, "Error", &body)
	require.Equal(t, code, body.Code, reply.Body)
	require.Equal(t, reply.Header.Get("x-mns-request-id"), body.RequestID)
	require.Regexp(t, `^[0-9A-F]{24}$`, body.RequestID)
	require.Regexp(t, `^https?://.`, body.HostID)
	require.NotEmpty(t, body.Message)
	return body.Message
}

func decodeMNS(t testing.TB, reply Reply, status int, root string, into any) {
	t.Helper()
	require.Equal(t, status, reply.Status, reply.Body)
	require.Equal(t, "text/xml;charset=utf-8", reply.Header.Get("Content-Type"))
	require.Contains(t, reply.Body, "?><"+root+` xmlns="http://mns.aliyuncs.com/doc/v1"`)
	require.NoError(t, xml.Unmarshal([]byte(reply.Body), into))
}
