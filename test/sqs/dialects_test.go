package sqs

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/internal/apiv1"
	"github.com/dibsq/dibsq/test/internal/harness"
)

func TestWhatSQSSendsEveryDialectReceives(t *testing.T) {
	q := standard(t, connect(t), nil)
	sent := q.Send(t, input{"MessageBody": awkwardText, "MessageGroupId": "tenant", "MessageAttributes": input{
		"count": harness.SQSAttribute{DataType: "Number.int", StringValue: "7"},
		"raw":   harness.SQSAttribute{DataType: "Binary", BinaryValue: []byte{0, 255}},
	}})

	shown := harness.API[apiv1.Message](t, q.Target, http.MethodGet, "/"+q.Name+"/messages/"+sent.ID, "")
	require.Equal(t, awkwardText, shown.Body)
	require.Subset(t, shown.Properties, []apiv1.Property{
		{Name: "count", Value: "7", Type: "NUMBER", Label: "int"}, {Name: "raw", Value: "AP8=", Type: "BINARY"},
	})

	mns := harness.MNSQueue{MNS: q.Target.MNS(), Name: q.Name}
	require.Equal(t, []string{awkwardText}, mns.Peek(t))
	peeked := mns.Do(t, http.MethodGet, mns.Messages("?peekonly=true"), "").Body
	require.Regexp(t, `<Name>count</Name>\s*<Value>7</Value>\s*<Type>NUMBER</Type>`, peeked)
	require.NotContains(t, peeked, "tenant", "MNS's Java client throws on a system property that it does not know")

	azure := harness.AzureQueue{Azure: q.Target.Azure(), Name: q.Name}
	held := azure.Get(t, "")[0]
	require.Equal(t, []string{sent.ID, awkwardText}, []string{held.ID, held.Text})
	require.Equal(t, "0 1 0", counts(t, q))
}

func TestSQSReceivesWhatEveryDialectSends(t *testing.T) {
	q := standard(t, connect(t), nil)
	harness.AzureQueue{Azure: q.Target.Azure(), Name: q.Name}.Put(t, "from Azure", "")
	require.Equal(t, "from Azure", receiveOne(t, q, 600).Body)

	property := func(name, value, kind string) string {
		return "<PropertyValue><Name>" + name + "</Name><Value>" + value + "</Value><Type>" + kind + "</Type></PropertyValue>"
	}
	harness.MNSQueue{MNS: q.Target.MNS(), Name: q.Name}.Send(t, "from MNS",
		harness.Element("UserProperties", property("on", "true", "BOOLEAN"), property("raw", "AP8=", "BINARY")))
	require.Equal(t, map[string]harness.SQSAttribute{
		"on": {DataType: "String.Boolean", StringValue: "true"}, "raw": {DataType: "Binary", BinaryValue: []byte{0, 255}},
	}, receiveOne(t, q, 600).MessageAttributes)

	harness.API[apiv1.Sent](t, q.Target, http.MethodPost, "/"+q.Name+"/messages", `{"body":"from JSON","group":"g","properties":[{"name":"a","value":"b"}]}`)
	m := receiveOne(t, q, 600)
	require.Equal(t, []any{"g", text("b")}, []any{m.Attributes["MessageGroupId"], m.MessageAttributes["a"]})
}

func TestAFIFOQueueIsOrderedInEveryDialect(t *testing.T) {
	q := fifo(t, connect(t), nil)
	sendTo(t, q, "g", "1")
	sendTo(t, q, "g", "2")
	receive := func() []apiv1.Message {
		return harness.API[apiv1.Messages](t, q.Target, http.MethodPost, "/"+q.Name+"/receive", `{"count":10}`).Messages
	}
	held := receive()
	require.Len(t, held, 1, "only SQS takes several of a group at once")
	require.Equal(t, []string{"1", "g"}, []string{held[0].Body, held[0].Group})
	require.Empty(t, receiveTen(t, q))

	plain := harness.API[apiv1.Sent](t, q.Target, http.MethodPost, "/"+q.Name+"/messages", `{"body":"no group"}`)
	require.Equal(t, plain.ID, receiveOne(t, q, 600).Attributes["MessageGroupId"])
}

func TestTheRedrivePolicyIsTheDeadLetterSetting(t *testing.T) {
	c := connect(t)
	first, second := standard(t, c, nil), standard(t, c, nil)
	q := standard(t, c, redriveTo(first.ARN(), 3))
	harness.API[struct{}](t, c.Target, http.MethodPatch, "/"+q.Name, `{"dead_letter_queue":"`+second.Name+`"}`)
	require.Equal(t, redriveTo(second.ARN(), 3)["RedrivePolicy"], attributesOf(t, q)["RedrivePolicy"])
}

func TestTagsAreSharedWithTheJSONAPI(t *testing.T) {
	q := standard(t, connect(t), nil)
	long := strings.Repeat("v", 257)
	harness.API[struct{}](t, q.Target, http.MethodPatch, "/"+q.Name, `{"tags":{"note":"`+long+`"}}`)
	succeeds(t, q.Call("TagQueue", input{"Tags": attributes{"team": "a"}}))

	// These are within SQS's limits, but the JSON API, and so an import, would refuse them.
	large := attributes{}
	for i := range 40 {
		large[strconv.Itoa(i)] = strings.Repeat("😀", 256)
	}
	require.Contains(t, fails(t, q.Call("TagQueue", input{"Tags": large}), 400, invalidValue), "32768 bytes")
	require.Equal(t, attributes{"note": long, "team": "a"}, harness.API[apiv1.Queue](t, q.Target, http.MethodGet, "/"+q.Name, "").Settings.Tags)
}

func TestAttributesThatTheJSONAPIStored(t *testing.T) {
	q := fifo(t, connect(t), nil)
	harness.API[struct{}](t, q.Target, http.MethodPatch, "/"+q.Name, `{"attributes":{"ContentBasedDeduplication":"True","Policy":"garbage"}}`)
	for range 2 {
		q.Send(t, input{"MessageBody": "same", "MessageGroupId": "g"})
	}
	require.Equal(t, "1 0 0", counts(t, q))
	fails(t, q.Call("RemovePermission", input{"Label": "any"}), 400, "InvalidAttributeValue")
}
