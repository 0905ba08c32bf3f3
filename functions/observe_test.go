package functions_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/functions"
	"github.com/dibsq/dibsq/sql/store"
)

func TestExpiryAndDeadLetteringAreReportedWithTheirQueue(t *testing.T) {
	var log bytes.Buffer
	var total int
	var reports []string
	r := newRig(t, functions.Config{
		Logger: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelWarn})),
		Observer: functions.Observer{
			Removed: func(expired, deadLettered int) { total += expired + deadLettered },
			RemovedFrom: func(account, queue string, expired, deadLettered int) {
				reports = append(reports, fmt.Sprintf("%s/%s %d %d", account, queue, expired, deadLettered))
			},
		},
	})
	r.fill("jobs", 3, `{"body": "expires", "ttl_seconds": 10}`)
	r.api("PUT", "failing", `{"max_receives": 1}`)
	r.fill("failing", 1, `{"body": "fails"}`)
	r.receive("failing")
	r.now = r.now.Add(time.Minute)
	r.sweep()

	require.Equal(t, 4, total)
	require.ElementsMatch(t, []string{"devstoreaccount1/jobs 3 0", "devstoreaccount1/failing 0 1"}, reports)
	require.Contains(t, log.String(), `msg="messages expired" account=devstoreaccount1 queue=jobs count=3`)
	require.Contains(t, log.String(), `msg="messages were dead-lettered" account=devstoreaccount1 queue=failing count=1`)
}

func TestHealthSaysWhenTheStoreIsFullAndStaysUp(t *testing.T) {
	r := newRig(t, functions.Config{MaxStoreBytes: 2 << 20})
	requireHealth := func(want string) {
		t.Helper()
		reply := r.serve(httptest.NewRequest("GET", "/_dibsq/health", nil))
		require.Equal(t, 200, reply.Code)
		require.Equal(t, want+"\n", reply.Body.String())
	}
	requireHealth("ok")
	for sent := 0; r.api("POST", "jobs/messages", largeJob).Code != 503; sent++ {
		require.Less(t, sent, 64)
	}
	requireHealth("full: " + store.ErrFull.Error())
	require.Len(t, r.receive("jobs"), 1)

	r.api("POST", "jobs/purge", "")
	r.sweep()
	requireHealth("ok")
}
