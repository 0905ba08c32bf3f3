package push

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/internal/apiv1"
	"github.com/dibsq/dibsq/test/internal/harness"
	"github.com/dibsq/dibsq/test/internal/hosts"
)

func TestAnOperatorSeesTheStateAndTheLastFailure(t *testing.T) {
	db, receiver := newDatabase(t), harness.NewReceiver(t)
	server := harness.Serve(t, db, "--metrics-listen", "127.0.0.1:0")
	scrape, err := http.NewRequest("GET", server.Await(t, `serving metrics" url=(\S+)\n`)[1], nil)
	require.NoError(t, err)
	q := server.NewPushQueue(t, "")
	dibsq := func(args ...string) string {
		return harness.Output(t, harness.Command([]string{"DIBSQ_URL=" + server.URL}, harness.Binary(t), append(args, q.Name)...))
	}
	awaitMetric := func(name, label string, value int64) {
		line := fmt.Sprintf("%s{account=%q,queue=%q%s} %d\n", name, server.Account().Name, q.Name, label, value)
		harness.Poll(t, func() string { return harness.Do(t, scrape).Body }, func(page string) bool { return strings.Contains(page, line) })
	}

	secret := q.PushTo(t, receiver.URL+"/?token=hush").Secret
	q.Send(t, "private body", "")
	receiver.Next(t).Answer(429, "too busy for private body", "Retry-After", "600")
	status := q.AwaitState(t, apiv1.PushBackingOff)
	require.Regexp(t, `(?s)backing.off.*HTTP 429: too busy`, dibsq("push", "show"))
	server.Await(t, `push is backing off.*`+q.Name+`.*HTTP 429`)
	awaitMetric("dibsq_push_state", `,state="backing-off"`, 1)
	awaitMetric("dibsq_push_messages_total", `,outcome="deferred"`, 1)
	awaitMetric("dibsq_push_last_failure_timestamp_seconds", "", status.LastErrorAt.Unix())

	dibsq("push", "pause")
	require.Regexp(t, `(?s)paused.*HTTP 429: too busy`, dibsq("push", "show"))
	server.Await(t, `push set.*`+q.Name+`.*paused\W+true`)
	awaitMetric("dibsq_push_state", `,state="paused"`, 1)

	dibsq("push", "resume")
	receiver.Next(t).Answer(200, "")
	awaitMetric("dibsq_push_messages_total", `,outcome="delivered"`, 1)
	for _, private := range []string{"hush", "private body", secret} {
		require.NotContains(t, server.Output(), private)
	}
}

func TestTheReceiverInTheDocsChecksSignatures(t *testing.T) {
	server, folder := harness.Serve(t, newDatabase(t)), t.TempDir()
	address, err := hosts.ReserveAddress()
	require.NoError(t, err)
	example := func(holding string) string {
		return strings.ReplaceAll(harness.Example(t, "docs/push.md", holding), "127.0.0.1:8080", address)
	}
	source, program := filepath.Join(folder, "main.go"), filepath.Join(folder, "receiver")
	require.NoError(t, os.WriteFile(source, []byte(example("package main")), 0o600))
	harness.Output(t, harness.Command([]string{"CGO_ENABLED=0"}, "go", "-C", "test", "build", "-o", program, source))

	env := []string{"DIBSQ_URL=" + server.URL, "PATH=" + filepath.Dir(harness.Binary(t)) + ":" + os.Getenv("PATH")}
	harness.Output(t, harness.Command(env, "bash", "-euc", example("dibsq push set jobs")))
	secret := harness.API[apiv1.Push](t, server.Target, "GET", "/jobs/push", "").Secret
	receiver := harness.Start(t, harness.Command([]string{"PUSH_SECRET=" + secret}, program))
	receiver.Await(t, `job \S+: resize 42\n`)
	harness.PushQueue{Target: server.Target, Name: "jobs"}.AwaitCount(t, 0)

	// Another queue's pushes are signed with another secret.
	stranger := server.NewPushQueue(t, `{"max_receives": 1}`)
	stranger.PushTo(t, "http://"+address+"/jobs")
	stranger.Send(t, "forged", "")
	require.Equal(t, "HTTP 401: bad signature", stranger.Poison().AwaitCount(t, 1)[0].LastError)
	require.NotContains(t, receiver.Output(), "forged")
}
