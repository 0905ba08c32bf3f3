package stores

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/functions"
	"github.com/dibsq/dibsq/internal/apiv1"
	"github.com/dibsq/dibsq/sql/store"
	"github.com/dibsq/dibsq/test/internal/harness"
)

// scene is a scenario's test, and a queue of its own on a handler in this process.
type scene struct {
	*testing.T
	target  *harness.Target
	queue   harness.AzureQueue
	handler *functions.Handler
	db      store.Store
}

func newScene(t *testing.T, target *harness.Target, handler *functions.Handler, db store.Store) scene {
	return scene{t, target, target.Azure().NewQueue(t), handler, db}
}

// poison is the same scene on the queue's default dead-letter queue, which it deletes at the end.
func (s scene) poison() scene {
	s.queue.Name += "-poison"
	s.Cleanup(func() { s.status("DELETE", "") })
	return s
}

// call makes a JSON call below the queue's path, which must succeed. The body is a format.
func call[T any](s scene, method, path, body string, args ...any) T {
	s.Helper()
	return harness.API[T](s, s.target, method, "/"+s.queue.Name+path, fmt.Sprintf(body, args...))
}

func (s scene) status(method, path string) int {
	return harness.Do(s, s.target.APIRequest(method, "/"+s.queue.Name+path, "")).Status
}

func (s scene) send(draft string, args ...any) apiv1.Sent {
	s.Helper()
	return call[apiv1.Sent](s, "POST", "/messages", draft, args...)
}

func (s scene) receive(count int) []apiv1.Message {
	s.Helper()
	return call[apiv1.Messages](s, "POST", "/receive", `{"count": %d, "lease_seconds": 60}`, count).Messages
}

func (s scene) browse(query string) []string {
	s.Helper()
	return bodies(call[apiv1.Messages](s, "GET", "/messages"+query, "").Messages)
}

func bodies(messages []apiv1.Message) (texts []string) {
	for _, m := range messages {
		texts = append(texts, m.Body)
	}
	return texts
}

func (s scene) counts(query string) apiv1.Counts {
	s.Helper()
	return call[apiv1.Queue](s, "GET", query, "").Counts
}

func (s scene) number(query string, args ...any) int {
	s.Helper()
	n, err := selectOne[int](s.T, s.db, query, args...)
	require.NoError(s, err)
	return n
}

// stock adds ready messages through SQL, which is faster than sending thousands.
func (s scene) stock(count int) {
	s.Helper()
	const chunk = 1000
	for ; count > 0; count -= chunk {
		require.NoError(s, exec(s.T, s.db, `
			INSERT INTO messages_v2 (uuid, storage_id, priority, visible_at, expires_at, sent_at, token, properties, body)
			SELECT randomblob(16), (SELECT storage_id FROM queues_v2 WHERE account = ?1 AND name = ?2), 8, ?3, ?3 + 86400000, ?3, randomblob(16), x'', x'78'
			FROM json_each(?4)`, s.queue.Account.Name, s.queue.Name, s.target.Now().UnixMilli(), "["+strings.Repeat("0,", min(count, chunk)-1)+"0]"))
	}
}

// sweep does all the clean-up that is due.
func (s scene) sweep() {
	s.Helper()
	for range 200 {
		next, err := s.handler.Sweep(s.Context())
		require.NoError(s, err)
		if next.IsZero() || next.After(s.target.Now()) {
			return
		}
	}
	s.Fatal("the sweeps do not end")
}
