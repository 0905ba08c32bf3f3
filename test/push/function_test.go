package push

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-lambda-go/events"
	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/internal/apiv1"
	"github.com/dibsq/dibsq/test/internal/harness"
	"github.com/dibsq/dibsq/test/internal/hosts"
)

// handledFileVariable names the file in which handleJobs lists what it has handled.
const handledFileVariable = "PUSH_TEST_HANDLED_FILE"

// handleJobs is an ordinary SQS handler, which does what each message's body says.
func handleJobs(_ context.Context, event events.SQSEvent) (response events.SQSEventResponse, err error) {
	handled, err := os.OpenFile(os.Getenv(handledFileVariable), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return response, err
	}
	defer handled.Close()
	for _, record := range event.Records {
		switch record.Body {
		case "return an error":
			return response, errors.New("the job is broken")
		case "panic":
			panic("the job panicked")
		case "fail alone":
			response.BatchItemFailures = append(response.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: record.MessageId})
		default:
			fmt.Fprintf(handled, "%s, %s, receive %s of a batch of %d\n",
				record.Body, record.EventSource, record.Attributes["ApproximateReceiveCount"], len(event.Records))
		}
	}
	return response, nil
}

func TestARealHandlerUnderTheEmulatorGetsItsEvents(t *testing.T) {
	q := harness.Serve(t, newDatabase(t)).NewPushQueue(t, `{"max_receives": 1}`)
	self, err := os.Executable()
	require.NoError(t, err)
	handledFile := filepath.Join(t.TempDir(), "handled")
	function := hosts.Start(t, func(o hosts.Options) (hosts.Host, error) { return hosts.Emulate(o, self) },
		hosts.Options{Env: []string{handledFileVariable + "=" + handledFile}})

	for _, body := range []string{"first", "fail alone", "third"} {
		q.Send(t, body, "")
	}
	// The emulator takes one invocation at a time.
	q.PushTo(t, function.URL, `"format": "lambda"`, `"concurrency": 1`)
	q.AwaitCount(t, 0)
	for _, body := range []string{"return an error", "panic"} {
		q.Send(t, body, "")
		q.AwaitCount(t, 0)
	}

	handled, err := os.ReadFile(handledFile)
	require.NoError(t, err)
	require.Equal(t, "first, aws:sqs, receive 1 of a batch of 3\nthird, aws:sqs, receive 1 of a batch of 3\n", string(handled))
	lastErrors := map[string]string{}
	for _, m := range q.Poison().AwaitCount(t, 3) {
		lastErrors[m.Body] = m.LastError
	}
	require.Contains(t, lastErrors["fail alone"], "batchItemFailures")
	require.True(t, strings.HasPrefix(lastErrors["return an error"], `the function failed: {"errorMessage":"the job is broken"`), lastErrors)
	require.Contains(t, lastErrors["panic"], "the job panicked")
	require.Equal(t, apiv1.PushActive, q.Status(t).State)
}
