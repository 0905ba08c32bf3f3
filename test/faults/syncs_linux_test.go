package faults

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/harness"
)

// serveTraced runs the server under strace, which -D keeps from standing between it and our signals.
func serveTraced(t *testing.T, file, trace string, options ...string) harness.Server {
	args := append(append([]string{"-D", "-f", "-qq", "-o", trace}, options...),
		harness.Binary(t), "serve", "--listen", "127.0.0.1:0", "--db", file, "--log-level", "warn")
	return harness.AwaitServer(t, harness.Start(t, harness.Command(harness.Env(), "strace", args...)))
}

// Every request carries a mark as its id, which its reply echoes. A send or an update also stores it.
var marks = regexp.MustCompile(`mark-\d+-\d+-[a-z]+\.`)

func TestNoReplyLeavesBeforeTheSyncThatCoversIt(t *testing.T) {
	t.Parallel()
	const clients, cycles = 8, 10
	trace := filepath.Join(t.TempDir(), "trace")
	server := serveTraced(t, newFile(t), trace, "-y", "-s", "5000", "-e", "trace=read,write,pwrite64,fsync,fdatasync")
	var running sync.WaitGroup
	for i := range clients {
		c := newQueue(t, server.Target, hour, hour)
		running.Go(func() {
			for n := range cycles {
				if !markedCycle(c, fmt.Sprintf("mark-%d-%d-", i, n)) {
					t.Error("a call failed")
				}
			}
		})
	}
	running.Wait()
	require.Zero(t, server.Stop())

	text, err := os.ReadFile(trace)
	require.NoError(t, err)
	require.Equal(t, clients*cycles*4, checkSyncs(t, string(text)))
}

func markedCycle(c client, mark string) bool {
	const header = "x-ms-client-request-id"
	q := c.azure()
	c.do(azure, q.Request("POST", q.Messages(""), harness.AzureBody(mark+"stored."), header, mark+"stored."))
	got := c.do(azure, q.Request(http.MethodGet, q.Messages(""), "", header, mark+"receive."))
	if !got.won {
		return false
	}
	id := got.messages[0].id
	got = c.extend(id, extension{azure, got.messages[0].receipt, 60, mark + "restored.", mark + "restored."})
	return got.won && c.do(azure, q.Request("DELETE", q.Messages("/"+id+"?popreceipt="+got.messages[0].receipt), "", header, mark+"delete.")).won
}

// checkSyncs requires that, before each reply, a sync of the WAL began and ended after
// the request was read and, if it stores its mark, after that was written. It counts the replies.
func checkSyncs(t *testing.T, trace string) (replies int) {
	needsSyncAfter, written := map[string]int{}, map[string]bool{}
	syncBegan := map[string]int{} // by thread
	lastSyncedFrom := -1
	for at, line := range strings.Split(trace, "\n") {
		thread, syscall, _ := strings.Cut(line, " ")
		isWAL, mark := strings.Contains(syscall, ".db-wal>"), marks.FindString(syscall)
		if strings.Contains(syscall, "sync(") && isWAL {
			syncBegan[thread] = at
		}
		switch began, syncing := syncBegan[thread]; {
		case syncing && strings.HasSuffix(syscall, "= 0"):
			lastSyncedFrom = began
			delete(syncBegan, thread)
		case strings.Contains(syscall, "pwrite64(") && isWAL:
			for _, mark := range marks.FindAllString(syscall, -1) {
				if !written[mark] {
					written[mark], needsSyncAfter[mark] = true, at
				}
			}
		case mark != "" && strings.Contains(syscall, `"HTTP/1.1 20`):
			require.Contains(t, needsSyncAfter, mark)
			require.Equal(t, strings.HasSuffix(mark, "stored."), written[mark], "%s was answered before it was written", mark)
			require.Greater(t, lastSyncedFrom, needsSyncAfter[mark], "%s was answered before it was synced", mark)
			replies++
		case mark != "" && strings.Contains(syscall, ` HTTP/1.1\r\n`):
			needsSyncAfter[mark] = at
		}
	}
	return replies
}

func TestAFullDiskOrAFailedSyncIsRetryableAndPasses(t *testing.T) {
	for name, fault := range map[string]struct {
		inject, code string
		status       int
	}{
		"a full disk":   {"pwrite64:error=ENOSPC", "ServerBusy", 503},
		"a failed sync": {"fsync,fdatasync:error=EIO", "InternalError", 500},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// strace breaks only calls on one path, so renaming the folder turns the fault on and off.
			sound, broken := filepath.Join(t.TempDir(), "sound"), filepath.Join(t.TempDir(), "broken")
			require.NoError(t, os.Mkdir(sound, 0o700))
			file := filepath.Join(sound, "dibsq.db")
			server := serveTraced(t, file, os.DevNull, "-P", filepath.Join(broken, "dibsq.db-wal"), "-e", "inject="+fault.inject)
			q := server.Azure().NewQueue(t)
			held := q.Put(t, "before", "?visibilitytimeout=600")

			require.NoError(t, os.Rename(sound, broken))
			replies := harness.Race(t, 16, func(i int) *http.Request {
				if i%2 == 0 {
					return q.UpdateRequest(held, 0, "")
				}
				return q.Request("POST", q.Messages(""), harness.AzureBody("during"))
			})
			require.Len(t, replies[fault.status], 16, "neither a success nor a refusal may rest on a commit that failed")
			harness.RequireAzureError(t, replies[fault.status][0], fault.status, fault.code)

			require.NoError(t, os.Rename(broken, sound))
			q.Update(t, held, 0)
			q.Put(t, "after", "")
			server.Kill()
			require.Equal(t, []string{"before", "after"}, q.On(serveQuietly(t, file).Target).Peek(t))
			harness.Output(t, harness.Command(nil, harness.Binary(t), "check", file))
		})
	}
}
