package sqs

import (
	"net/http"
	"slices"
	"testing"
	"time"

	awssqs "github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/harness"
)

// sendTo uses the body as the deduplication id.
func sendTo(t *testing.T, q harness.SQSQueue, group, body string) harness.SQSMessage {
	t.Helper()
	return q.Send(t, input{"MessageBody": body, "MessageGroupId": group, "MessageDeduplicationId": body})
}

func TestAReceiveTakesAllItCanOfOneGroupFirst(t *testing.T) {
	q := fifo(t, connect(t), nil)
	var numbers []string
	for _, body := range []string{"a1", "b1", "a2", "b2", "a3"} {
		numbers = append(numbers, sendTo(t, q, body[:1], body).SequenceNumber)
	}
	require.IsIncreasing(t, numbers)

	held := q.Receive(t, input{"MaxNumberOfMessages": 4})
	require.Equal(t, []string{"a1", "a2", "a3", "b1"}, bodies(held))
	got := held[1].Attributes
	require.Equal(t, []string{"a", "a2", numbers[2]}, []string{got["MessageGroupId"], got["MessageDeduplicationId"], got["SequenceNumber"]})
	require.Empty(t, receiveTen(t, q))
	require.Equal(t, "1 4 0", counts(t, q), "a message behind a blocked group counts as available")
}

func TestAGroupDeliversUpToItsFirstHiddenMessage(t *testing.T) {
	q := fifo(t, connect(t), nil)
	for _, body := range []string{"1", "2", "3"} {
		sendTo(t, q, "g", body)
	}
	held := q.Receive(t, input{"MaxNumberOfMessages": 2, "VisibilityTimeout": 600})
	succeeds(t, q.Change(held[0].ReceiptHandle, 0))
	again := receiveTen(t, q)
	require.Equal(t, []string{"1"}, bodies(again))

	succeeds(t, q.Delete(again[0].ReceiptHandle))
	waiting := poll(q)
	succeeds(t, q.Delete(held[1].ReceiptHandle))
	require.Equal(t, []string{"3"}, bodies(harness.SQSMessages(t, <-waiting)))
}

func TestConsumersThatRaceGetAGroupOnce(t *testing.T) {
	q := fifo(t, connect(t), nil)
	want := []string{"1", "2", "3", "4", "5"}
	var entries []input
	for _, body := range want {
		entries = append(entries, input{"Id": body, "MessageBody": body, "MessageGroupId": "g", "MessageDeduplicationId": body})
	}
	succeeds(t, q.Call("SendMessageBatch", input{"Entries": entries}))
	replies := harness.Race(t, 8, func(int) *http.Request {
		return q.Call("ReceiveMessage", input{"MaxNumberOfMessages": 3, "VisibilityTimeout": 600})
	})
	require.Len(t, replies[200], 8)
	var got []string
	for _, reply := range replies[200] {
		got = append(got, bodies(harness.SQSMessages(t, reply))...)
	}
	require.Equal(t, want[:3], got)
}

func TestADuplicateGetsTheFirstIDAndItsOwnDigest(t *testing.T) {
	q := fifo(t, connect(t), nil)
	first := sendTo(t, q, "g", "first")
	succeeds(t, q.Delete(receiveOne(t, q, 600).ReceiptHandle))

	// The SDK fails the call unless the digest is of this body.
	duplicate, err := sdk(q.SQS).SendMessage(t.Context(), &awssqs.SendMessageInput{
		QueueUrl: &q.Name, MessageBody: new("another body"), MessageGroupId: new("another"), MessageDeduplicationId: new("first"),
	})
	require.NoError(t, err)
	require.Equal(t, []string{first.ID, first.SequenceNumber}, []string{*duplicate.MessageId, *duplicate.SequenceNumber})
	require.Equal(t, "0 0 0", counts(t, q))

	succeeds(t, q.Call("PurgeQueue", nil))
	require.NotEqual(t, first.ID, sendTo(t, q, "g", "first").ID, "a purge forgets the ids")
}

func TestDuplicatesWithinOneBatch(t *testing.T) {
	q := fifo(t, connect(t), nil)
	entry := func(id string) input {
		return input{"Id": id, "MessageBody": id, "MessageGroupId": "g", "MessageDeduplicationId": "same"}
	}
	reply := harness.Do(t, q.Call("SendMessageBatch", input{"Entries": []input{entry("a"), entry("b")}}))
	sent := harness.SQSOutput[struct{ Successful []struct{ MessageID string } }](t, reply).Successful
	require.Equal(t, sent[0], sent[1])
	require.Equal(t, []string{"a"}, bodies(receiveTen(t, q)))
}

func TestDeduplicationLastsFiveMinutes(t *testing.T) {
	c, _ := connectInProcess(t)
	q := fifo(t, c, nil)
	first := sendTo(t, q, "g", "job")
	c.Target.Pass(5*time.Minute - time.Second)
	require.Equal(t, first.ID, sendTo(t, q, "g", "job").ID)
	c.Target.Pass(time.Second)
	require.NotEqual(t, first.ID, sendTo(t, q, "g", "job").ID)
}

func TestContentDeduplicationInBothScopes(t *testing.T) {
	c := connect(t)
	for scope, want := range map[string]string{"queue": "2 0 0", "messageGroup": "3 0 0"} {
		q := fifo(t, c, attributes{"ContentBasedDeduplication": "True", "DeduplicationScope": scope})
		for _, group := range []string{"a", "a", "b"} {
			q.Send(t, input{"MessageBody": "hello", "MessageGroupId": group})
		}
		q.Send(t, input{"MessageBody": "hello", "MessageGroupId": "a", "MessageDeduplicationId": "explicit"})
		require.Equal(t, want, counts(t, q), scope)
		require.Equal(t, "2cf24dba5fb0a30e26e83b2ac5b9e29e1b161e5c1fa7425e73043362938b9824", receiveOne(t, q, 600).Attributes["MessageDeduplicationId"])
	}
}

func TestAFIFOSendNeedsItsIDs(t *testing.T) {
	q := fifo(t, connect(t), attributes{"DelaySeconds": "900"})
	good := input{"Id": "good", "MessageBody": "x", "MessageGroupId": "g", "MessageDeduplicationId": "d", "DelaySeconds": 0}
	noGroup := input{"Id": "bad", "MessageBody": "x", "MessageDeduplicationId": "d"}
	noID := input{"Id": "bad", "MessageBody": "x", "MessageGroupId": "g"}
	fails(t, q.Call("SendMessage", noGroup), 400, "MissingParameter")
	require.Contains(t, fails(t, q.Call("SendMessage", noID), 400, invalidValue), "ContentBasedDeduplication")
	for _, bad := range []input{noGroup, noID} {
		fails(t, q.Call("SendMessageBatch", input{"Entries": []input{good, bad}}), 400, invalidValue)
	}
	noID["MessageDeduplicationId"], noID["DelaySeconds"] = "d", 1
	require.Contains(t, fails(t, q.Call("SendMessage", noID), 400, invalidValue), "not valid for this queue type")
	require.Equal(t, "0 0 0", counts(t, q))

	q.Send(t, good)
	require.Equal(t, "0 0 1", counts(t, q), "a delay of 0 means the queue's")
}

func TestARetriedReceiveGetsTheSameMessages(t *testing.T) {
	q := fifo(t, connect(t), nil)
	sendTo(t, q, "g", "1")
	sendTo(t, q, "g", "2")
	attempt := func(id string) []harness.SQSMessage {
		return q.Receive(t, input{"MaxNumberOfMessages": 10, "VisibilityTimeout": 600, "ReceiveRequestAttemptId": id})
	}
	first := attempt("one")
	require.Equal(t, []string{"1", "2"}, bodies(first))
	require.Equal(t, first, attempt("one"))
	require.Empty(t, attempt("two"))

	succeeds(t, q.Delete(first[0].ReceiptHandle))
	require.Empty(t, attempt("one"), "after a delete it is an ordinary receive")
	fails(t, q.Call("ReceiveMessage", input{"ReceiveRequestAttemptId": "a b"}), 400, invalidValue)
}

func TestAGroupOrdersNothingOnAStandardQueue(t *testing.T) {
	q := standard(t, connect(t), nil)
	for range 2 {
		q.Send(t, input{"MessageBody": "x", "MessageGroupId": "tenant"})
	}
	held := slices.Concat(q.Receive(t, nil), q.Receive(t, nil))
	require.Len(t, held, 2)
	require.Equal(t, "tenant", held[1].Attributes["MessageGroupId"])
	require.NotContains(t, held[1].Attributes, "SequenceNumber")
	require.Empty(t, held[1].MessageAttributes)
}
