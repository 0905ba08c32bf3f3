//go:build unix

package work

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/internal/apiv1"
	"github.com/dibsq/dibsq/test/internal/harness"
)

// site is a server with a queue called "jobs", and a folder for jobs to run in.
type site struct {
	harness.Server
	t      *testing.T
	folder string
}

// newSite starts a parallel test, with a server whose clock can be advanced.
func newSite(t *testing.T, settings ...string) *site {
	t.Helper()
	t.Parallel()
	return siteOn(t, harness.Serve(t, ":memory:", "--testing"), settings...)
}

func siteOn(t *testing.T, server harness.Server, settings ...string) *site {
	t.Helper()
	s := &site{Server: server, t: t, folder: t.TempDir()}
	s.dibsq(append([]string{"queue", "create", "jobs"}, settings...)...)
	return s
}

func (s *site) dibsq(args ...string) string {
	s.t.Helper()
	return harness.Output(s.t, harness.Command([]string{"DIBSQ_URL=" + s.URL}, harness.Binary(s.t), args...))
}

// command prepares `dibsq work`. Its polls are short, since a worker waits for one to end before it exits.
func (s *site) command(flags []string, program ...string) *exec.Cmd {
	s.t.Helper()
	args := slices.Concat([]string{"work", "jobs", "--wait", "1s"}, flags, []string{"--"}, program)
	cmd := harness.Command([]string{"DIBSQ_URL=" + s.URL}, harness.Binary(s.t), args...)
	cmd.Dir = s.folder
	return cmd
}

// work starts a worker whose job is a shell script.
func (s *site) work(script string, flags ...string) *harness.Process {
	s.t.Helper()
	worker := harness.Start(s.t, s.command(flags, "sh", "-c", script))
	worker.Await(s.t, "waiting for messages")
	return worker
}

func (s *site) sendMany(count int) {
	s.t.Helper()
	s.write("lines", strings.Repeat("job\n", count))
	s.dibsq("send", "jobs", "--lines", filepath.Join(s.folder, "lines"))
}

func (s *site) stored(queue string) (messages []apiv1.Message) {
	s.t.Helper()
	require.NoError(s.t, json.Unmarshal([]byte(s.dibsq("browse", queue, "--limit", "0", "--json")), &messages))
	return messages
}

// requireUncharged checks that the queue holds so many messages, and that none has been charged a receive.
func (s *site) requireUncharged(count int) {
	s.t.Helper()
	require.Empty(s.t, s.stored("jobs-poison"))
	messages := s.stored("jobs")
	require.Len(s.t, messages, count)
	for _, m := range messages {
		require.Equal(s.t, "ready 0", fmt.Sprint(m.State, " ", m.ReceiveCount))
	}
}

func (s *site) write(name, content string) {
	s.t.Helper()
	// A process that another test forks while the file is open would keep it from being run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	require.NoError(s.t, os.WriteFile(filepath.Join(s.folder, name), []byte(content), 0o700))
}

func (s *site) runs() string {
	content, _ := os.ReadFile(filepath.Join(s.folder, "runs")) // empty until a job writes it
	return string(content)
}

func (s *site) eventually(what string, holds func() bool) {
	s.t.Helper()
	require.Eventually(s.t, holds, time.Minute, 20*time.Millisecond, what)
}

// holdsAChild starts a grandchild of the worker, and prints its process id.
const holdsAChild = `sleep 600 & echo "child $!"; wait`

func (s *site) awaitDeath(worker *harness.Process, pid string) {
	s.t.Helper()
	id, err := strconv.Atoi(pid)
	require.NoError(s.t, err, worker.Output())
	s.eventually("the job's child must die", func() bool {
		// An orphan stays a zombie where nothing reaps it.
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", id))
		return syscall.Kill(id, 0) != nil || strings.Contains(string(status), ") Z ")
	})
}
