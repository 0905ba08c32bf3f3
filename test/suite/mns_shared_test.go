package suite

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/internal/apiv1"
	"github.com/dibsq/dibsq/test/internal/harness"
)

func groupID(id string) string { return harness.Element("MessageGroupId", harness.Escape(id)) }

func TestMNSGroupsAreDeliveredInOrder(t *testing.T) {
	target, q := startMNS(t, longLease)
	const group = "<order> 号"
	q.Send(t, "first", groupID(group), "<Priority>16</Priority>")
	batch := harness.Element("Messages", harness.MNSBody("second", groupID(group), "<Priority>1</Priority>"), harness.MNSBody("plain", groupID("")))
	require.Equal(t, 201, q.Do(t, "POST", q.Messages(""), batch).Status)
	require.Contains(t, q.Do(t, "GET", q.Path(), "").Body, "<ActiveMessages>3<")
	waiting := harness.API[apiv1.Messages](t, target, "GET", "/"+q.Name+"/messages?state=waiting", "").Messages
	require.Equal(t, group, waiting[0].Group)

	held := harness.MNSBatch(t, q.Do(t, "GET", q.Messages("?numOfMessages=16"), ""), 200)
	require.Len(t, held, 2)
	require.Equal(t, []string{"plain", "", "first", group}, []string{held[0].Body, held[0].Group, held[1].Body, held[1].Group})

	next := poll(q, "?waitseconds=30")
	require.Equal(t, 204, q.Delete(t, held[1].Handle).Status)
	require.Equal(t, "second", harness.MNSOne(t, <-next, 200, "Message").Body)
}

func TestMNSGroupsHaveAtMost128Characters(t *testing.T) {
	_, q := startMNS(t)
	q.Send(t, "fits", groupID(strings.Repeat("号", 128)))
	refused := q.Do(t, "POST", q.Messages(""), harness.MNSBody("too long", groupID(strings.Repeat("x", 129))))
	require.Contains(t, harness.RequireMNSError(t, refused, 400, "InvalidArgument"), "128")
	require.Equal(t, []string{"fits"}, q.Peek(t))
}

func TestMNSDeadLettersSayWhereTheyCameFrom(t *testing.T) {
	target, q := startMNS(t)
	dead := target.MNS().NewQueue(t, "dead")
	harness.API[any](t, target, "PATCH", "/"+q.Name, `{"max_receives": 1, "dead_letter_queue": "`+dead.Name+`"}`)
	for reason, call := range map[string][2]string{"rejected": {"reject", ""}, "max-receives": {"extend", `, "lease_seconds": 0`}} {
		sent := q.Send(t, "job", systemProperty("DLQSourceArn", "forged"))
		harness.API[any](t, target, "POST", "/"+q.Name+"/"+call[0], `{"receipt": "`+q.Receive(t).Handle+`", "error": "failed"`+call[1]+`}`)

		reply := dead.Do(t, "GET", dead.Messages(""), "").Body
		require.Contains(t, reply, property("SystemPropertyValue", "DLQMessageType", reason, "STRING"))
		require.Contains(t, reply, property("SystemPropertyValue", "DLQOriginMessageId", sent.ID, "STRING"))
		require.Regexp(t, `DLQSourceArn</Name>\s<Value>acs:mns:[\w-]+:`+q.KeyID+":/queues/"+q.Name+"<", reply)
		require.NotContains(t, reply, "forged")
	}
}

func TestMNSGetsSQSAttributesAsPropertiesThatItsClientsKnow(t *testing.T) {
	target, q := startMNS(t)
	harness.SQSQueue{SQS: target.SQS(), Name: q.Name}.Send(t, harness.SQSInput{
		"MessageBody": "job",
		"MessageAttributes": map[string]harness.SQSInput{
			"count": {"DataType": "Number.java.lang.Long", "StringValue": "42"},
			"thumb": {"DataType": "Binary.png", "BinaryValue": "AP8A"},
		},
		"MessageSystemAttributes": map[string]harness.SQSInput{
			"AWSTraceHeader": {"DataType": "String", "StringValue": "Root=1-5759e988-bd862e3fe1be46a994272793"},
		},
	})
	reply := q.Do(t, "GET", q.Messages(""), "").Body
	require.Contains(t, reply, property("PropertyValue", "count", "42", "NUMBER"))
	require.Contains(t, reply, property("PropertyValue", "thumb", "AP8A", "BINARY"))
	require.NotContains(t, reply, "SystemProperties")
}

func TestMNSUsesButCannotCreateAQueueWithAnotherDialectsName(t *testing.T) {
	t.Parallel()
	target := harness.New(t)
	q := harness.MNSQueue{MNS: target.MNS(), Name: harness.Name("snake_case")}
	harness.RequireMNSError(t, q.Do(t, "PUT", q.Path(), ""), 400, "InvalidQueueName")
	harness.API[any](t, target, "PUT", "/"+q.Name, "")
	q.Send(t, "job")
	require.Equal(t, "job", q.Receive(t).Body)
	require.Equal(t, 204, q.Do(t, "DELETE", q.Path(), "").Status)
}
