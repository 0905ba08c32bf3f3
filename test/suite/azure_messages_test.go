package suite

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue/v2"
	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/harness"
)

func TestAzureMessagesComeOutInTheOrderSent(t *testing.T) {
	_, q := start(t)
	var texts []string
	for i := range 34 {
		texts = append(texts, fmt.Sprint("job ", i))
		q.Put(t, texts[i], "")
	}
	require.Equal(t, texts[:32], q.Peek(t))
	require.Equal(t, texts[0], q.Get(t, "")[0].Text)
	batch := q.Get(t, "?numofmessages=32")
	require.Len(t, batch, 32)
	for i, m := range batch {
		require.Equal(t, texts[i+1], m.Text)
	}
	require.Len(t, q.Get(t, "?numofmessages=32"), 1)
	require.Contains(t, q.Do(t, "GET", q.Messages(""), "").Body, "<QueueMessagesList />")
}

func TestAzureRepliesHoldTheElementsOfEachCallInOrder(t *testing.T) {
	_, q := start(t)
	const identity = `<QueueMessage><MessageId>[0-9a-f-]{36}</MessageId><InsertionTime>[^<]+ GMT</InsertionTime><ExpirationTime>[^<]+</ExpirationTime>`
	const lease = `<PopReceipt>[^<]+</PopReceipt><TimeNextVisible>[^<]+</TimeNextVisible>`
	require.Regexp(t, identity+lease+`</QueueMessage>`, q.Do(t, "POST", q.Messages(""), harness.AzureBody("")).Body)
	require.Regexp(t, identity+`<DequeueCount>0</DequeueCount><MessageText /></QueueMessage>`, q.Do(t, "GET", q.Messages("?peekOnly=True"), "").Body)
	reply := q.Do(t, "GET", q.Messages(""), "")
	require.Regexp(t, identity+lease+`<DequeueCount>1</DequeueCount><MessageText /></QueueMessage>`, reply.Body)
	require.Equal(t, "application/xml", reply.Header.Get("Content-Type"))
	require.Equal(t, "no-cache", reply.Header.Get("Cache-Control"))
}

func TestAzureTextArrivesUnchanged(t *testing.T) {
	target, q := start(t)
	client := sdk(t, target).NewQueueClient(q.Name)
	for _, text := range []string{
		`{"a":"b\tc"}`, "tab\there", " spaces ", "crlf\r\nlf\n", "<a b='c'>&amp;</a>]]>", "队列 😀", "\uFEFFmark", "\uFFFD&#xD800;", "aGVsbG8=",
		"'); DROP TABLE messages; --", strings.Repeat("é", 32768),
	} {
		_, err := client.EnqueueMessage(t.Context(), text, nil)
		require.NoError(t, err)
		got, err := client.DequeueMessage(t.Context(), &azqueue.DequeueMessageOptions{VisibilityTimeout: new(int32(600))})
		require.NoError(t, err)
		require.Equal(t, text, *got.Messages[0].MessageText)
	}

	q.Put(t, "\"quotes\"\t'and'\n<>&", "")
	require.Contains(t, q.Do(t, "GET", q.Messages(""), "").Body, "\"quotes\"\t'and'\n&lt;&gt;&amp;", "no numeric references")
}

func TestAzureTakesXMLAsClientsWriteIt(t *testing.T) {
	_, q := start(t)
	const message = "<QueueMessage><MessageText>a&amp;b</MessageText></QueueMessage>"
	for _, body := range []string{
		message,
		"\uFEFF<?xml version=\"1.0\" encoding=\"utf-8\"?>" + message,
		"<?xml version='1.0' encoding='UTF-8' standalone='yes'?>\n" + message,
		"\r\n\r\n<QueueMessage>\r\n  <MessageText>a&#38;b</MessageText>\r\n</QueueMessage>\r\n\r\n",
		`<QueueMessage xmlns="urn:any"><!-- note --><MessageText>a<![CDATA[&]]>b</MessageText></QueueMessage>`,
	} {
		require.Equal(t, 201, q.Do(t, "POST", q.Messages(""), body).Status, body)
		require.Equal(t, "a&b", q.Get(t, "")[0].Text, body)
	}
}

func TestAzureRefusesABadBodyAndStoresNothing(t *testing.T) {
	_, q := start(t)
	wrap := func(content string) string {
		return harness.Element("QueueMessage", harness.Element("MessageText", content))
	}
	for body, cause := range map[string]string{
		"":                                   "the body is empty",
		`{"text":"hello"}`:                   "one root element",
		wrap("a\x01b"):                       "U+0001",
		wrap("a&#1;b"):                       "U+0001",
		wrap("a&#xD800;b"):                   "half of a character",
		wrap("&#55357;&#56832;"):             "half of a character",
		wrap("a\xffb"):                       "invalid UTF-8",
		wrap("a & b"):                        "entity",
		wrap("a<b>c</b>"):                    "holds markup",
		wrap("a") + wrap("b"):                "one root element",
		wrap("a</MessageText><MessageText>"): "is repeated",
		"<QueueMessage><MessageText>cut":     "unexpected EOF",
		"<QueueMessage><messagetext>a</messagetext></QueueMessage>": "must be spelt MessageText",
		"<Message>a</Message>":                                   "must be QueueMessage",
		`<!DOCTYPE a [<!ENTITY e "x">]>` + wrap("&e;"):           "document type",
		`<?xml version="1.0" encoding="ISO-8859-1"?>` + wrap(""): "only UTF-8",
		wrap(strings.Repeat("<a>", 100000)):                      "deep",
	} {
		reply := q.Do(t, "POST", q.Messages(""), body)
		harness.RequireAzureError(t, reply, 400, "InvalidXmlDocument")
		require.Contains(t, reply.Body, cause)
	}
	reply := q.Do(t, "POST", q.Messages(""), harness.AzureBody(strings.Repeat("é", 32768)+"x"))
	harness.RequireAzureError(t, reply, 413, "RequestBodyTooLarge")
	require.Contains(t, reply.Body, "<MaxLimit>65536</MaxLimit>")
	harness.RequireAzureError(t, q.Do(t, "POST", q.Messages(""), wrap("a"), "Content-MD5", "1B2M2Y8AsgTpgAmY7PhCfg=="), 400, "Md5Mismatch")

	require.Equal(t, "0", q.Do(t, "GET", "/"+q.Name+"?comp=metadata", "").Header.Get("x-ms-approximate-messages-count"))
}

func TestAzureRangeErrorsCarryTheirBounds(t *testing.T) {
	_, q := start(t)
	for _, c := range []struct{ method, name, value, low, high string }{
		{"GET", "numofmessages", "0", "1", "32"},
		{"GET", "numofmessages", "33", "1", "32"},
		{"GET", "numofmessages", "99999999999999999999", "1", "32"},
		{"GET", "visibilitytimeout", "0", "1", "604800"},
		{"GET", "visibilitytimeout", "604801", "1", "604800"},
		{"POST", "visibilitytimeout", "-1", "0", "604800"},
	} {
		reply := q.Do(t, c.method, q.Messages("?"+c.name+"="+c.value), "")
		harness.RequireAzureError(t, reply, 400, "OutOfRangeQueryParameterValue")
		require.Contains(t, reply.Body, harness.Element("QueryParameterName", c.name)+harness.Element("QueryParameterValue", c.value)+
			harness.Element("MinimumAllowed", c.low)+harness.Element("MaximumAllowed", c.high))
	}
	harness.RequireAzureError(t, q.Do(t, "GET", q.Messages("?peekonly=yes"), ""), 400, "InvalidQueryParameterValue")
}

func TestAzureTimeToLive(t *testing.T) {
	target, q := start(t)
	for _, query := range []string{"messagettl=0", "messagettl=-2", "messagettl=5&visibilitytimeout=5", "visibilitytimeout=604800"} {
		harness.RequireAzureError(t, q.Do(t, "POST", q.Messages("?"+query), harness.AzureBody("x")), 400, "InvalidQueryParameterValue")
	}
	for _, ttl := range []string{"-1", "999999999999999", "99999999999999999999"} {
		reply := q.Do(t, "POST", q.Messages("?visibilitytimeout=604800&messagettl="+ttl), harness.AzureBody("x"))
		require.Contains(t, reply.Body, "<ExpirationTime>Fri, 31 Dec 9999 23:59:59 GMT</ExpirationTime>")
	}
	sent, err := sdk(t, target).NewQueueClient(q.Name).EnqueueMessage(t.Context(), "x",
		&azqueue.EnqueueMessageOptions{TimeToLive: new(int32(1 << 30)), VisibilityTimeout: new(int32(3600))})
	require.NoError(t, err)
	require.Equal(t, (1<<30)*time.Second, sent.Messages[0].ExpirationTime.Sub(*sent.Messages[0].InsertionTime))
}

func TestAzureExpiredMessagesAreNeitherDeliveredNorCounted(t *testing.T) {
	target, q := start(t)
	for _, text := range []string{"a", "b"} {
		q.Put(t, "expires", "?messagettl=1")
		q.Put(t, text, "")
	}
	q.Put(t, "hidden", "?visibilitytimeout=3600")
	target.Pass(time.Second)

	require.Equal(t, "3", q.Do(t, "HEAD", "/"+q.Name+"?comp=metadata", "").Header.Get("x-ms-approximate-messages-count"))
	batch := q.Get(t, "?numofmessages=2")
	require.Len(t, batch, 2)
	require.Equal(t, "ab", batch[0].Text+batch[1].Text)
}

func TestAzureClearRemovesHiddenMessagesToo(t *testing.T) {
	target, q := start(t)
	neighbour := target.Azure().NewQueue(t)
	neighbour.Put(t, "stays", "")
	m := q.Put(t, "visible", "")
	hidden := q.Put(t, "hidden", "?visibilitytimeout=3600")

	for _, lostID := range []string{"?popreceipt=" + m.Receipt, "?popreceipt=", "/?popreceipt=" + m.Receipt, "/"} {
		require.Equal(t, 400, q.Do(t, "DELETE", q.Messages(lostID), "").Status, lostID)
	}
	require.Equal(t, []string{"visible"}, q.Peek(t))

	_, err := sdk(t, target).NewQueueClient(q.Name).ClearMessages(t.Context(), nil)
	require.NoError(t, err)
	require.Empty(t, q.Peek(t))
	requireRefused(t, q.Delete(t, hidden), "gone")
	q.Put(t, "after", "")
	require.Equal(t, []string{"after"}, q.Peek(t))
	require.Equal(t, []string{"stays"}, neighbour.Peek(t))
}
