package suite

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptrace"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/client"
	"github.com/dibsq/dibsq/test/internal/harness"
)

// startClient begins a parallel test with a queue that dead-letters after one
// receive, and a client for the account or one of its users.
func startClient(t *testing.T, user string) (*client.Client, apiQueue) {
	t.Helper()
	q := startAPI(t, `{"max_receives": 1}`)
	caller := q
	if user != "" {
		caller = q.as(user)
	}
	c, err := client.New(client.Config{
		URL: q.target.URL, Account: caller.keyID, Key: caller.secret, HTTPClient: &http.Client{Transport: harness.Client.Transport},
	})
	require.NoError(t, err)
	return c, q
}

// Lambda and Workers go on with a poll whose client has hung up, so a consumer that abandoned one would lose the message to it.
func TestClientStoppedDuringAPollChargesNoReceive(t *testing.T) {
	c, q := startClient(t, "")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { stop() }})
	var consumer sync.WaitGroup
	var consumeErr error
	consumer.Go(func() {
		consumeErr = c.Consume(ctx, q.name, client.ConsumeOptions{Wait: 30 * time.Second}, func(context.Context, *client.Job) error {
			t.Error("a job started after the stop")
			return nil
		})
	})
	<-ctx.Done()
	_, err := c.Send(t.Context(), q.name, client.Draft{Body: "late"})
	consumer.Wait()
	require.NoError(t, err)
	require.NoError(t, consumeErr)

	messages, err := c.Receive(t.Context(), q.name, client.ReceiveOptions{})
	require.NoError(t, err)
	require.Len(t, messages, 1)
	require.Equal(t, 1, messages[0].ReceiveCount)
}

func TestClientConsumesWithOnlyAWorkersRights(t *testing.T) {
	c, q := startClient(t, "worker")
	require.Equal(t, 200, q.do("POST", "/batch", `{"messages": [{"body": "done"}, {"body": "failed"}, {"body": "rejected"}]}`).Status)
	options := client.ConsumeOptions{Drain: true, Concurrency: 3, Logger: slog.New(slog.NewTextHandler(t.Output(), nil))}
	require.NoError(t, c.Consume(t.Context(), q.name, options, func(_ context.Context, job *client.Job) error {
		return map[string]error{"failed": context.DeadlineExceeded, "rejected": client.Permanent(context.Canceled)}[job.Body]
	}))

	require.NotContains(t, q.do("GET", "/messages", "").Body, `"body"`)
	dead := q.poison().do("GET", "/messages", "").Body
	require.Contains(t, dead, `"reason":"max-receives"`)
	require.Contains(t, dead, `"reason":"rejected"`)
	require.NotContains(t, dead, `"done"`)
}

func TestClientRecordsAFailureWhenItMayNotReject(t *testing.T) {
	c, q := startClient(t, "worker")
	// Without a policy, a reject needs the right to create and fill the dead-letter queue.
	require.Less(t, q.do("PATCH", "", `{"max_receives": 0}`).Status, 300)
	require.Equal(t, 201, q.do("POST", "/messages", `{"body": "job"}`).Status)
	options := client.ConsumeOptions{MaxJobs: 1, Logger: slog.New(slog.NewTextHandler(t.Output(), nil))}
	require.NoError(t, c.Consume(t.Context(), q.name, options, func(context.Context, *client.Job) error {
		return client.Permanent(errors.New("hopeless"))
	}))
	require.Contains(t, q.do("GET", "/messages", "").Body, `"last_error":"hopeless"`)
}
