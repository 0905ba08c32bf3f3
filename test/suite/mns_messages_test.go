package suite

import (
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/harness"
)

func TestMNSSendPeekReceive(t *testing.T) {
	target, q := startMNS(t, "<VisibilityTimeout>50</VisibilityTimeout>")
	require.Equal(t, "Message not exist.", harness.RequireMNSError(t, q.Do(t, "GET", q.Messages(""), ""), 404, "MessageNotExist"))
	started := target.Now()
	sent := q.Send(t, "hello")
	require.Regexp(t, `^[0-9A-F]{32}$`, sent.ID)
	require.Equal(t, harness.MNSMessage{ID: sent.ID, MD5: "5D41402ABC4B2A76B9719D911017C592"}, sent)

	peeked := harness.MNSOne(t, q.Do(t, "GET", q.Messages("?peekonly=true"), ""), 200, "Message")
	target.RequireBetween(t, started, time.UnixMilli(peeked.EnqueueTime))
	want := harness.MNSMessage{ID: sent.ID, MD5: sent.MD5, Body: "hello", Priority: 8, EnqueueTime: peeked.EnqueueTime, FirstDequeueTime: peeked.EnqueueTime}
	require.Equal(t, want, peeked)

	m := q.Receive(t)
	want.DequeueCount, want.Handle, want.FirstDequeueTime, want.NextVisibleTime = 1, m.Handle, m.FirstDequeueTime, m.FirstDequeueTime+50000
	require.Equal(t, want, m)
	require.Empty(t, q.Peek(t))
}

func TestMNSBodiesAreNeverEncodedOrDecoded(t *testing.T) {
	_, q := startMNS(t, longLease)
	for _, text := range []string{"aGVsbG8=", "not base64!", "", " <a>&\"\t\r\n", strings.Repeat("x", 65536)} {
		require.Equal(t, fmt.Sprintf("%X", md5.Sum([]byte(text))), q.Send(t, text).MD5)
		require.Equal(t, text, q.Receive(t).Body)
	}
}

func TestMNSTakesEitherFormOfDigest(t *testing.T) {
	_, q := startMNS(t)
	body := harness.MNSBody("你好，队列")
	digest := md5.Sum([]byte(body))
	send := func(body string, digest []byte) harness.Reply {
		return q.Do(t, "POST", q.Messages(""), body, "Content-MD5", base64.StdEncoding.EncodeToString(digest))
	}
	for _, form := range [][]byte{digest[:], fmt.Appendf(nil, "%x", digest)} {
		require.Equal(t, 201, send(body, form).Status)
		harness.RequireMNSError(t, send(harness.MNSBody("再见"), form), 400, "InvalidDigest")
	}
	require.Equal(t, []string{"你好，队列", "你好，队列"}, q.Peek(t))
}

func TestMNSDeliversByPriorityThenOrder(t *testing.T) {
	_, q := startMNS(t)
	q.Send(t, "last", "<Priority>16</Priority>")
	q.Send(t, "usual 1")
	q.Send(t, "urgent", "<Priority>1</Priority>")
	q.Send(t, "usual 2", "<Priority>8</Priority>")
	want := []string{"urgent", "usual 1", "usual 2", "last"}
	require.Equal(t, want, q.Peek(t))

	require.Equal(t, "urgent", harness.MNSBatch(t, q.Do(t, "GET", q.Messages("?numofmessages=1"), ""), 200)[0].Body)
	rest := harness.MNSBatch(t, q.Do(t, "GET", q.Messages("?NumOfMessages=16&WaitSeconds=0"), ""), 200)
	require.Len(t, rest, 3)
	for i, m := range rest {
		require.Equal(t, want[i+1], m.Body)
	}
}

func TestMNSRefusesBadMessagesAndStoresNothing(t *testing.T) {
	_, q := startMNS(t, "<MaximumMessageSize>1024</MaximumMessageSize>")
	for body, want := range map[string][2]string{
		"": {"MalformedXML", "not well-formed"},
		"<Message><MessageBody>a & b</MessageBody></Message>":    {"MalformedXML", "entity"},
		"<Message><MessageBody><b>a</b></MessageBody></Message>": {"InvalidArgument", `"MessageBody" Element`},
		"<Message/>":             {"InvalidArgument", `"MessageBody" Element`},
		"<Queue/>":               {"InvalidArgument", `"Queue" Element`},
		harness.MNSBody("a\x01"): {"MalformedXML", "U+0001"},
		harness.MNSBody(strings.Repeat("x", 1025)):                                                  {"InvalidArgument", "between 0 and 1024 bytes."},
		harness.MNSBody(strings.Repeat("x", 1020), userProperty("a", "b", "STRING")):                {"InvalidArgument", "1024 bytes."},
		harness.MNSBody("a", "<Priority>0</Priority>"):                                              {"InvalidArgument", "Priority should between 1 and 16."},
		harness.MNSBody("a", "<Priority>17</Priority>"):                                             {"InvalidArgument", "Priority should between 1 and 16."},
		harness.MNSBody("a", "<Priority>high</Priority>"):                                           {"InvalidArgument", `"Priority" Element`},
		harness.MNSBody("a", "<DelaySeconds>604801</DelaySeconds>"):                                 {"InvalidArgument", "DelaySeconds should between 0 and 604800 seconds."},
		harness.MNSBody("a", userProperty("a..b", "v", "STRING")):                                   {"InvalidArgument", "Name"},
		harness.MNSBody("a", userProperty("a", "v", "DATE")):                                        {"InvalidArgument", "Type"},
		harness.MNSBody("a", systemProperty("unknown", "v")):                                        {"InvalidArgument", "Name"},
		harness.Element("Messages"):                                                                 {"InvalidArgument", "between 1 and 16."},
		harness.Element("Messages", strings.Repeat(harness.MNSBody("a"), 17)):                       {"InvalidArgument", "between 1 and 16."},
		harness.Element("Messages", strings.Repeat(harness.MNSBody(strings.Repeat("x", 32769)), 2)): {"InvalidArgument", "65536 bytes."},
	} {
		require.Contains(t, harness.RequireMNSError(t, q.Do(t, "POST", q.Messages(""), body), 400, want[0]), want[1])
	}
	require.Empty(t, q.Peek(t))

	for _, query := range []string{"?numOfMessages=0", "?numOfMessages=17", "?peekonly=true&numOfMessages=17", "?waitseconds=31", "?waitseconds=-1"} {
		harness.RequireMNSError(t, q.Do(t, "GET", q.Messages(query), ""), 400, "InvalidArgument")
	}
	harness.RequireMNSError(t, q.Do(t, "GET", q.Messages("?peekonly=1"), ""), 400, "InvalidQueryString")
}

func TestMNSBatchSendRepliesInOrderAndStoresWhatItCan(t *testing.T) {
	_, q := startMNS(t, "<MaximumMessageSize>1024</MaximumMessageSize>")
	send := func(messages ...string) harness.Reply {
		return q.Do(t, "POST", q.Messages(""), harness.Element("Messages", messages...))
	}
	delayed := harness.MNSBody("delayed", "<DelaySeconds>600</DelaySeconds>")
	whole := harness.MNSBatch(t, send(harness.MNSBody("hello"), delayed), 201)
	require.Equal(t, "5D41402ABC4B2A76B9719D911017C592", whole[0].MD5)
	require.Equal(t, 204, q.Delete(t, whole[1].Handle).Status)

	partial := harness.MNSBatch(t, send(
		harness.MNSBody(strings.Repeat("x", 1025)), harness.MNSBody("kept"), harness.MNSBody("a", "<Priority>99</Priority>"), delayed), 500)
	require.Len(t, partial, 4)
	for i, m := range partial {
		if i%2 == 0 {
			require.Equal(t, harness.MNSMessage{ErrorCode: "InvalidArgument"}, m)
		} else {
			require.Len(t, m.ID+m.MD5+m.Handle+m.ErrorCode, 64, "an id and a digest, and nothing else")
		}
	}
	require.Equal(t, []string{"hello", "kept"}, q.Peek(t))
}

func property(entry, name, value, kind string) string {
	return harness.Element(entry, harness.Element("Name", name), "\n", harness.Element("Value", value), "\n", harness.Element("Type", kind), "\n") + "\n"
}

func userProperty(name, value, kind string) string {
	return harness.Element("UserProperties", "\n", property("PropertyValue", name, value, kind))
}

func systemProperty(name, value string) string {
	return harness.Element("SystemProperties", "\n", property("SystemPropertyValue", name, value, "STRING"))
}

// The PHP client needs this order and this white space, and reads nothing after the user's properties.
func TestMNSPropertiesComeLastOnPeekAndReceive(t *testing.T) {
	_, q := startMNS(t)
	user, system := userProperty("order.id", " &lt;42&gt; 号", "NUMBER"), systemProperty("traceparent", "00-ab-01")
	q.Send(t, "job", user, system)
	require.Contains(t, q.Do(t, "GET", q.Messages("?peekonly=true"), "").Body, system+user+"</Message>")
	require.Contains(t, q.Do(t, "GET", q.Messages(""), "").Body, "</NextVisibleTime>"+system+user+"</Message>")
}
