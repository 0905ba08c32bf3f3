package embed

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue/v2"
	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/client"
	"github.com/dibsq/dibsq/dibsqtest"
	"github.com/dibsq/dibsq/test/internal/harness"
)

func TestRequestsSignedByTheRealClockPassAfterDaysHaveBeenSkipped(t *testing.T) {
	server := dibsqtest.Start(t)
	jobs, err := azqueue.NewQueueClientFromConnectionString(server.AzureConnectionString, "jobs", nil)
	require.NoError(t, err)
	_, err = jobs.Create(t.Context(), nil)
	require.NoError(t, err)
	for range 3 {
		_, err = jobs.EnqueueMessage(t.Context(), "later", &azqueue.EnqueueMessageOptions{VisibilityTimeout: new(int32(3 * 86400))})
		require.NoError(t, err)
	}

	server.Advance(3 * 24 * time.Hour)
	received, err := jobs.DequeueMessage(t.Context(), nil)
	require.NoError(t, err)
	require.Len(t, received.Messages, 1)
	target := harness.At(t, server.URL)
	require.Equal(t, "later", harness.MNSQueue{MNS: target.MNS(), Name: "jobs"}.Receive(t).Body)
	require.Len(t, harness.SQSQueue{SQS: target.SQS(), Name: "jobs"}.Receive(t, harness.SQSInput{}), 1)
}

func TestAdvanceDeliversADelayedPush(t *testing.T) {
	bodies := make(chan string, 1)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		bodies <- string(must(io.ReadAll(r.Body)))
	}))
	t.Cleanup(receiver.Close)
	server := dibsqtest.Start(t)
	require.NoError(t, server.Client.CreateQueue(t.Context(), "jobs", client.Settings{}))
	harness.API[any](t, harness.At(t, server.URL), "PUT", "/jobs/push", `{"url": "`+receiver.URL+`"}`)
	_, err := server.Client.Send(t.Context(), "jobs", client.Draft{Body: "tomorrow", Delay: 24 * time.Hour})
	require.NoError(t, err)

	server.Advance(24 * time.Hour)
	select {
	case body := <-bodies:
		require.Equal(t, "tomorrow", body)
	case <-time.After(time.Minute):
		require.Fail(t, "the message was not pushed")
	}
}

// The module is outside the checkout, so it can import only what is public.
func TestTheGuidesWorkInAnotherModule(t *testing.T) {
	module := t.TempDir()
	requirements := string(must(os.ReadFile(harness.Path("go.mod"))))
	requirements = strings.Replace(requirements, "module github.com/dibsq/dibsq", "module example.com/shop", 1)
	for name, text := range map[string]string{
		"go.mod":       requirements + "\nrequire github.com/dibsq/dibsq v0.0.0\nreplace github.com/dibsq/dibsq => " + harness.Path() + "\n",
		"go.sum":       string(must(os.ReadFile(harness.Path("go.sum")))),
		"main.go":      harness.Example(t, "docs/embedding.md", "package main"),
		"main_test.go": harness.Example(t, "docs/testing.md", "dibsqtest.Start(t)"),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(module, name), []byte(text), 0o600))
	}
	run := func(args ...string) string {
		cmd := harness.Command([]string{"CGO_ENABLED=0"}, "go", args...)
		cmd.Dir = module
		return harness.Output(t, cmd)
	}
	require.Contains(t, run("test", "-v", "-vet=off"), "--- PASS")

	run("build", "-o", "shop")
	cmd := harness.Command(append(harness.Env(), "LISTEN=127.0.0.1:0"), filepath.Join(module, "shop"))
	cmd.Dir = module
	program := harness.Start(t, cmd)
	q := harness.At(t, "http://"+program.Await(t, `address=(\S+)\n`)[1]).Azure().NewQueue(t)
	q.Put(t, "job", "")
	require.Equal(t, []string{"job"}, q.Peek(t))
	require.Zero(t, program.Stop())
}
