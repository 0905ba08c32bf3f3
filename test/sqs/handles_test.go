package sqs

import (
	"testing"
	"time"

	awssqs "github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/harness"
)

const (
	gone    = "Message does not exist or is not available for visibility timeout change."
	expired = "The receipt handle has expired."
)

func TestAHandleOutlivesItsChanges(t *testing.T) {
	q := standard(t, connect(t), nil)
	send(t, q, "job")
	handle := receiveOne(t, q, 1).ReceiptHandle
	for range 3 {
		require.Empty(t, succeeds(t, q.Change(handle, 600)).Body)
	}
	q.Target.Pass(time.Second)
	require.Empty(t, q.Receive(t, nil))

	succeeds(t, q.Change(handle, 0))
	again := receiveOne(t, q, 600)
	require.NotEqual(t, handle, again.ReceiptHandle)
	require.Equal(t, "2", again.Attributes["ApproximateReceiveCount"])
}

func TestAStaleWorkerCannotTouchARedeliveredMessage(t *testing.T) {
	c := connect(t)
	for reason, q := range map[string]harness.SQSQueue{gone: standard(t, c, nil), expired: fifo(t, c, attributes{"ContentBasedDeduplication": "true"})} {
		q.Send(t, input{"MessageBody": "job", "MessageGroupId": "g"})
		stale, current := receiveOne(t, q, 0).ReceiptHandle, receiveOne(t, q, 600).ReceiptHandle

		require.Contains(t, fails(t, q.Change(stale, 0), 400, invalidValue), reason)
		require.Equal(t, "redelivered", succeeds(t, q.Delete(stale)).Header.Get("X-Dibsq-Reason"))
		require.Equal(t, "0 1 0", counts(t, q))

		require.Empty(t, succeeds(t, q.Delete(current)).Header.Get("X-Dibsq-Reason"))
		succeeds(t, q.Delete(current))
		require.Contains(t, fails(t, q.Change(current, 60), 400, invalidValue), gone)
		require.Equal(t, "0 0 0", counts(t, q))
	}
}

func TestALapsedHandleStillWorksOnAStandardQueue(t *testing.T) {
	q := standard(t, connect(t), nil)
	send(t, q, "job")
	handle := receiveOne(t, q, 0).ReceiptHandle
	succeeds(t, q.Change(handle, 600))
	require.Equal(t, "0 1 0", counts(t, q), "a success always means that the message is held")
	succeeds(t, q.Change(handle, 0))
	succeeds(t, q.Delete(handle))
	require.Equal(t, "0 0 0", counts(t, q))
}

func TestALapsedHandleHasExpiredOnAFIFOQueue(t *testing.T) {
	q := fifo(t, connect(t), nil)
	sendTo(t, q, "g", "job")
	handle := receiveOne(t, q, 1).ReceiptHandle
	q.Target.Pass(time.Second)
	require.Contains(t, fails(t, q.Change(handle, 600), 400, invalidValue), expired)
	require.Contains(t, fails(t, q.Delete(handle), 400, invalidValue), expired)
	require.Equal(t, "1 0 0", counts(t, q))
}

func TestAHandleWorksOnlyInItsOwnQueue(t *testing.T) {
	c := connect(t)
	q, other := standard(t, c, nil), standard(t, c, nil)
	send(t, q, "job")
	handle := receiveOne(t, q, 600).ReceiptHandle
	fails(t, other.Change(handle, 0), 400, invalidValue)
	succeeds(t, other.Delete(handle))
	require.Equal(t, "0 1 0", counts(t, q))
}

func TestBadChangesAreRefused(t *testing.T) {
	q := standard(t, connect(t), nil)
	send(t, q, "job")
	handle := receiveOne(t, q, 600).ReceiptHandle
	_, err := sdk(q.SQS).DeleteMessage(t.Context(), &awssqs.DeleteMessageInput{QueueUrl: &q.Name, ReceiptHandle: new("garbage")})
	requireTyped[*types.ReceiptHandleIsInvalid](t, err, "ReceiptHandleIsInvalid")
	fails(t, q.Change("garbage", 0), 404, "ReceiptHandleIsInvalid")
	fails(t, q.Change("", 0), 400, "MissingParameter")
	fails(t, q.Call("ChangeMessageVisibility", input{"ReceiptHandle": handle}), 400, "MissingParameter")
	fails(t, q.Change(handle, -1), 400, invalidValue)
	fails(t, q.Change(handle, 43201), 400, invalidValue)
	require.Equal(t, "0 1 0", counts(t, q))
}

func TestAMessageIsHeldForAtMostTwelveHours(t *testing.T) {
	c, _ := connectInProcess(t)
	q := standard(t, c, nil)
	send(t, q, "job")
	handle := receiveOne(t, q, 600).ReceiptHandle
	c.Target.Pass(time.Minute)
	require.Contains(t, fails(t, q.Change(handle, 43200-59), 400, invalidValue), "beyond the limit [43200 seconds]")
	succeeds(t, q.Change(handle, 43200-60))

	c.Target.Pass(12 * time.Hour)
	succeeds(t, q.Change(receiveOne(t, q, 600).ReceiptHandle, 43200))
}

func TestEntriesOfAChangeOrADeleteFailAlone(t *testing.T) {
	q := standard(t, connect(t), nil)
	for _, body := range []string{"a", "b", "c"} {
		send(t, q, body)
	}
	held := receiveTen(t, q)
	succeeds(t, q.Delete(held[2].ReceiptHandle))
	entries := input{"Entries": []input{
		{"Id": "garbage", "ReceiptHandle": "garbage", "VisibilityTimeout": 0},
		{"Id": "gone", "ReceiptHandle": held[2].ReceiptHandle, "VisibilityTimeout": 0},
		{"Id": "range", "ReceiptHandle": held[1].ReceiptHandle, "VisibilityTimeout": -1},
		{"Id": "good", "ReceiptHandle": held[0].ReceiptHandle, "VisibilityTimeout": 0},
	}}
	const invalid = "ReceiptHandleIsInvalid"
	require.Equal(t, attributes{"garbage": invalid, "gone": invalid, "range": invalidValue, "good": ""}, outcomes(t, q.Call("ChangeMessageVisibilityBatch", entries)))
	require.Equal(t, "1 1 0", counts(t, q))
	require.Equal(t, attributes{"garbage": invalid, "gone": "", "range": "", "good": ""}, outcomes(t, q.Call("DeleteMessageBatch", entries)))
	require.Equal(t, "0 0 0", counts(t, q))
}
