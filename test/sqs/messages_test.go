package sqs

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	awssqs "github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/harness"
)

const (
	awkwardText = " a\r\n\tb <&>\"' \\ + %20 \u2028 ü 😀 \uFFFD "
	trace       = "Root=1-5759e988-bd862e3fe1be46a994272793;Parent=53995c3f42cd8ad8;Sampled=1"
)

func text(value string) harness.SQSAttribute {
	return harness.SQSAttribute{DataType: "String", StringValue: value}
}

// The SDK checks the digest of each body that it sends and receives.
func TestAMessageSurvivesItsCycle(t *testing.T) {
	q := standard(t, connect(t), nil)
	client, ctx := sdk(q.SQS), t.Context()
	sentAttributes := map[string]types.MessageAttributeValue{
		"øßä.text":       {DataType: new("String"), StringValue: new(awkwardText)},
		"count":          {DataType: new("Number.java.lang.Long"), StringValue: new("007")},
		"raw":            {DataType: new("Binary.gif"), BinaryValue: []byte{0, 1, 255}},
		"AWSTraceHeader": {DataType: new("String"), StringValue: new("the user's own")},
	}
	sent, err := client.SendMessage(ctx, &awssqs.SendMessageInput{
		QueueUrl: new(q.URL()), MessageBody: new(awkwardText), MessageAttributes: sentAttributes,
		MessageSystemAttributes: map[string]types.MessageSystemAttributeValue{"AWSTraceHeader": {DataType: new("String"), StringValue: new(trace)}},
	})
	require.NoError(t, err)
	require.Equal(t, uuid.MustParse(*sent.MessageId).String(), *sent.MessageId)
	require.Equal(t, "5ae4d5d7636402d80f4eb6d213245a88", *sent.MD5OfMessageSystemAttributes)
	require.Nil(t, sent.SequenceNumber)

	received, err := client.ReceiveMessage(ctx, &awssqs.ReceiveMessageInput{
		QueueUrl: new(q.URL()), MessageAttributeNames: []string{"All"}, MessageSystemAttributeNames: []types.MessageSystemAttributeName{"All"},
	})
	require.NoError(t, err)
	m := received.Messages[0]
	require.Equal(t, []string{*sent.MessageId, awkwardText, *sent.MD5OfMessageAttributes}, []string{*m.MessageId, *m.Body, *m.MD5OfMessageAttributes})
	require.Equal(t, sentAttributes, m.MessageAttributes)
	for _, name := range []string{"SentTimestamp", "ApproximateFirstReceiveTimestamp"} {
		at, err := strconv.ParseInt(m.Attributes[name], 10, 64)
		require.NoError(t, err)
		require.WithinDuration(t, q.Target.Now(), time.UnixMilli(at), 5*time.Minute)
		delete(m.Attributes, name)
	}
	require.Equal(t, attributes{"SenderId": "000000000000", "ApproximateReceiveCount": "1", "AWSTraceHeader": trace}, m.Attributes)

	_, err = client.ChangeMessageVisibility(ctx, &awssqs.ChangeMessageVisibilityInput{QueueUrl: new(q.URL()), ReceiptHandle: m.ReceiptHandle, VisibilityTimeout: 600})
	require.NoError(t, err)
	_, err = client.DeleteMessage(ctx, &awssqs.DeleteMessageInput{QueueUrl: new(q.URL()), ReceiptHandle: m.ReceiptHandle})
	require.NoError(t, err)
	require.Equal(t, "0 0 0", counts(t, q))
	require.Equal(t, "{}", succeeds(t, q.Call("ReceiveMessage", nil)).Body)
}

func TestAReceiveReturnsAndDigestsOnlyWhatItAsksFor(t *testing.T) {
	q := standard(t, connect(t), attributes{"VisibilityTimeout": "0"})
	request := q.Call("SendMessage", input{"MessageBody": "x", "MessageAttributes": input{
		"Hello": text("There"), "General": text("Kenobi"), "timestamp": harness.SQSAttribute{DataType: "Number", StringValue: "1493147359900"},
	}})
	request.Header.Set("X-Amzn-Trace-Id", trace)
	succeeds(t, request)
	for patterns, digest := range map[string]string{
		"Hel.* General": "fca026605781cb4126a1e9044df24232", "timestamp unknown": "235c5c510d26fb653d073faed50ae77c", "hello": "", "": "",
	} {
		m := q.Receive(t, input{"MessageAttributeNames": strings.Fields(patterns)})[0]
		require.Equal(t, digest, m.MD5OfMessageAttributes, patterns)
	}
	for _, all := range []string{"All", "*", ".*"} {
		require.Len(t, q.Receive(t, input{"MessageAttributeNames": []string{all}})[0].MessageAttributes, 3)
	}
	m := q.Receive(t, input{"AttributeNames": []string{"ApproximateReceiveCount"}, "MessageSystemAttributeNames": []string{"AWSTraceHeader"}})[0]
	require.Equal(t, attributes{"ApproximateReceiveCount": "8", "AWSTraceHeader": trace}, m.Attributes)

	bare := harness.SQSOutput[struct{ Messages []input }](t, harness.Do(t, q.Call("ReceiveMessage", nil))).Messages[0]
	require.Equal(t, []string{"Body", "MD5OfBody", "MessageId", "ReceiptHandle"}, slices.Sorted(maps.Keys(bare)))
}

func TestAMebibyteFitsAndOneByteMoreDoesNot(t *testing.T) {
	q := standard(t, connect(t), nil)
	with := input{"k": harness.SQSAttribute{DataType: "Binary.x", BinaryValue: []byte{1, 2, 3}}}
	body := strings.Repeat("é\"<", 1<<18)[:1<<20-len("k"+"Binary.x"+"123")]
	message := fails(t, q.Call("SendMessage", input{"MessageBody": body + "x", "MessageAttributes": with}), 400, invalidValue)
	require.Contains(t, message, "shorter than 1048576 bytes")
	q.Send(t, input{"MessageBody": body, "MessageAttributes": with, "MessageGroupId": "does-not-count"})
	require.True(t, slices.Equal([]string{body}, bodies(receiveTen(t, q))))

	succeeds(t, set(q, attributes{"MaximumMessageSize": "1024"}))
	send(t, q, strings.Repeat("x", 1024))
	require.Contains(t, fails(t, q.Call("SendMessage", input{"MessageBody": strings.Repeat("x", 1025)}), 400, invalidValue), "shorter than 1024 bytes")
}

func TestABadMessageIsRefusedAndNotStored(t *testing.T) {
	q := standard(t, connect(t), nil)
	eleven := input{}
	for i := range 11 {
		eleven[fmt.Sprint("a", i)] = text("x")
	}
	named := func(name string) input { return input{"MessageAttributes": input{name: text("x")}} }
	typed := func(dataType, value string) input {
		return input{"MessageAttributes": input{"a": harness.SQSAttribute{DataType: dataType, StringValue: value}}}
	}
	for code, cases := range map[string][]input{
		"MissingParameter":       {{"MessageBody": ""}, {"MessageBody": nil}},
		"InvalidMessageContents": {{"MessageBody": "\x00"}, {"MessageBody": "\uFFFE"}},
		"MalformedInput":         {{"MessageBody": 1}, {"DelaySeconds": "1"}, {"DelaySeconds": 1.5}, {"MessageAttributes": []int{}}},
		invalidValue: {
			{"DelaySeconds": -1}, {"DelaySeconds": 901}, {"MessageDeduplicationId": "only-on-fifo"}, {"MessageGroupId": "a b"},
			{"MessageAttributes": eleven}, {"MessageSystemAttributes": input{"SenderId": text("x")}},
			named(""), named("a b"), named(".a"), named("a."), named("a..b"), named("aWs.x"), named("Amazon.x"), named(strings.Repeat("n", 257)),
			typed("", "x"), typed("string", "x"), typed("String.", "x"), typed("String", ""), typed("String", "\x01"), typed("Binary", "x"),
			typed("Number", "0x10"), typed("Number", strings.Repeat("9", 39)),
		},
	} {
		for _, bad := range cases {
			message := input{"MessageBody": "x"}
			maps.Copy(message, bad)
			got, _ := harness.SQSError(harness.Do(t, q.Call("SendMessage", message)))
			require.Equal(t, code, got, "%q", bad)
		}
	}
	for _, damaged := range []string{`\ud800`, "\xff"} {
		fails(t, q.Request("SendMessage", `{"QueueUrl":"`+q.Name+`","MessageBody":"`+damaged+`"}`), 400, "InvalidMessageContents")
	}
	fails(t, q.Request("SendMessage", `{"QueueUrl":"`+q.Name+`","MessageBody":"x"`), 400, "MalformedInput")
	require.Equal(t, "0 0 0", counts(t, q))
}

func TestAReceiveChecksItsNumbers(t *testing.T) {
	q := standard(t, connect(t), nil)
	send(t, q, "x")
	for name, limits := range map[string][2]int{"MaxNumberOfMessages": {1, 10}, "WaitTimeSeconds": {0, 20}, "VisibilityTimeout": {0, 43200}} {
		for _, past := range []int{limits[0] - 1, limits[1] + 1} {
			message := fails(t, q.Call("ReceiveMessage", input{name: past}), 400, invalidValue)
			require.Contains(t, message, fmt.Sprintf("Value %d for parameter %s is invalid.", past, name))
		}
	}
	require.Equal(t, "1 0 0", counts(t, q))
}

func TestEntriesOfASendFailAlone(t *testing.T) {
	q := standard(t, connect(t), attributes{"MaximumMessageSize": "1024"})
	entry := func(id, body string) types.SendMessageBatchRequestEntry {
		return types.SendMessageBatchRequestEntry{Id: &id, MessageBody: &body}
	}
	late := entry("late", "x")
	late.DelaySeconds = 901
	sent, err := sdk(q.SQS).SendMessageBatch(t.Context(), &awssqs.SendMessageBatchInput{QueueUrl: &q.Name, Entries: []types.SendMessageBatchRequestEntry{
		entry("nul", "\x00"), entry("first", "one"), entry("large", strings.Repeat("x", 1025)), late, entry("last", "two"),
	}})
	require.NoError(t, err)
	codes, ids := attributes{}, attributes{}
	for _, failed := range sent.Failed {
		require.True(t, failed.SenderFault)
		codes[*failed.Id] = *failed.Code
	}
	require.Equal(t, attributes{"nul": "InvalidMessageContents", "large": invalidValue, "late": invalidValue}, codes)
	for _, m := range receiveTen(t, q) {
		ids[m.ID] = m.Body
	}
	require.Equal(t, attributes{*sent.Successful[0].MessageId: "one", *sent.Successful[1].MessageId: "two"}, ids)
}

func TestAMalformedBatchFailsWhole(t *testing.T) {
	q := standard(t, connect(t), nil)
	try := func(body string, ids ...string) error {
		entries := []types.SendMessageBatchRequestEntry{}
		for _, id := range ids {
			entries = append(entries, types.SendMessageBatchRequestEntry{Id: &id, MessageBody: &body})
		}
		_, err := sdk(q.SQS).SendMessageBatch(t.Context(), &awssqs.SendMessageBatchInput{QueueUrl: &q.Name, Entries: entries})
		return err
	}
	const legacy = "AWS.SimpleQueueService."
	requireTyped[*types.EmptyBatchRequest](t, try("x"), legacy+"EmptyBatchRequest")
	requireTyped[*types.TooManyEntriesInBatchRequest](t, try("x", strings.Fields("a b c d e f g h i j k")...), legacy+"TooManyEntriesInBatchRequest")
	requireTyped[*types.BatchEntryIdsNotDistinct](t, try("x", "a", "a"), legacy+"BatchEntryIdsNotDistinct")
	requireTyped[*types.InvalidBatchEntryId](t, try("x", "a", "b.c"), legacy+"InvalidBatchEntryId")
	requireTyped[*types.BatchRequestTooLong](t, try(strings.Repeat("x", 1<<19+1), "a", "b"), legacy+"BatchRequestTooLong")
	require.Equal(t, "0 0 0", counts(t, q))
}

func TestAMessagesDelayOverridesTheQueues(t *testing.T) {
	q := standard(t, connect(t), attributes{"DelaySeconds": "900", "MessageRetentionPeriod": "600"})
	send(t, q, "queue's delay")
	q.Send(t, input{"MessageBody": "one second", "DelaySeconds": 1})
	q.Send(t, input{"MessageBody": "none", "DelaySeconds": 0})
	q.Target.Pass(time.Second)
	require.ElementsMatch(t, []string{"none", "one second"}, bodies(receiveTen(t, q)))
	require.Equal(t, "0 2 1", counts(t, q))
}

func poll(q harness.SQSQueue) <-chan harness.Reply {
	return q.Target.Poll(q.Call("ReceiveMessage", input{"WaitTimeSeconds": 20, "MaxNumberOfMessages": 10}))
}

func TestALongPollIsAnsweredByASend(t *testing.T) {
	q := standard(t, connect(t), nil)
	waiting := poll(q)
	send(t, q, "news")
	require.Equal(t, []string{"news"}, bodies(harness.SQSMessages(t, <-waiting)))
}

func TestAnEmptyReceiveWaitsAsLongAsTheQueueSays(t *testing.T) {
	q := standard(t, connect(t), attributes{"ReceiveMessageWaitTimeSeconds": "1"})
	started := time.Now()
	require.Empty(t, q.Receive(t, nil))
	require.GreaterOrEqual(t, time.Since(started), 900*time.Millisecond)
}
