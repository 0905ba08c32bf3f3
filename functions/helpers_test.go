package functions_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/functions"
	"github.com/dibsq/dibsq/internal/apiv1"
	"github.com/dibsq/dibsq/sql/sqlite"
	"github.com/dibsq/dibsq/sql/store"
)

type callback = func(context.Context, store.DBTX) error

// rig is a handler with a queue called "jobs", a clock that stands still, and a store that a test can break.
type rig struct {
	*functions.Handler
	store.Store
	t   *testing.T
	now time.Time
	// aroundWrite, if set, stands between the handler and the store.
	aroundWrite func(write func() error) error
}

func newRig(t *testing.T, config functions.Config) *rig {
	t.Helper()
	db, err := sqlite.Open(t.Context(), ":memory:")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	r := &rig{Store: db, t: t, now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}
	config.Accounts, config.Now = append(config.Accounts, functions.DevAccount()), func() time.Time { return r.now }
	r.Handler, err = functions.New(config, r)
	require.NoError(t, err)
	require.Equal(t, 201, r.api("PUT", "jobs", "").Code)
	return r
}

func (r *rig) Write(ctx context.Context, fn callback) error {
	write := func() error { return r.Store.Write(ctx, fn) }
	if r.aroundWrite != nil {
		return r.aroundWrite(write)
	}
	return write()
}

func (r *rig) serve(request *http.Request, headers ...string) *httptest.ResponseRecorder {
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	reply := httptest.NewRecorder()
	r.ServeHTTP(reply, request)
	return reply
}

func (r *rig) api(method, path, body string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(method, apiv1.Root+"queues/"+path, strings.NewReader(body))
	request.SetBasicAuth(functions.DevAccount().Name, functions.DevAccount().Keys[0])
	return r.serve(request)
}

// accountSAS allows everything until 2030. It was made by @azure/storage-queue.
const accountSAS = "sv=2026-04-06&ss=q&srt=sco&se=2030-01-01T00%3A00%3A00Z&sp=rwdlacup&sig=xS5SfaExv%2BrpZDXCvBGvRJpTNPRwwyCIyl3A3EPxhNs%3D"

// azure sends a request whose target has a "?".
func (r *rig) azure(method, target, body string, headers ...string) *httptest.ResponseRecorder {
	return r.serve(httptest.NewRequest(method, "/devstoreaccount1/"+target+"&"+accountSAS, strings.NewReader(body)), headers...)
}

// headerAsSpelt is needed because a recorder, unlike a client, leaves a name in the case that it was set in.
func headerAsSpelt(reply *httptest.ResponseRecorder, name string) string {
	return reply.Header()[name][0]
}

func decode[T any](t *testing.T, reply *httptest.ResponseRecorder) (value T) {
	t.Helper()
	require.Less(t, reply.Code, 300, reply.Body)
	require.NoError(t, json.Unmarshal(reply.Body.Bytes(), &value))
	return value
}

// fill sends count copies of a draft.
func (r *rig) fill(queue string, count int, draft string) {
	r.t.Helper()
	for ; count > 0; count -= apiv1.MaxBatch {
		drafts := strings.Repeat(draft+",", min(count, apiv1.MaxBatch)-1) + draft
		reply := r.api("POST", queue+"/batch", `{"messages": [`+drafts+`]}`)
		require.NotContains(r.t, reply.Body.String(), `"detail"`)
	}
}

func (r *rig) receive(queue string) []apiv1.Message {
	r.t.Helper()
	return decode[apiv1.Messages](r.t, r.api("POST", queue+"/receive", "")).Messages
}

func (r *rig) rows(table string) (count int) {
	r.t.Helper()
	require.NoError(r.t, r.Read(r.t.Context(), func(ctx context.Context, db store.DBTX) error {
		return db.QueryRowContext(ctx, "SELECT count(*) FROM "+table+"_v2").Scan(&count)
	}))
	return count
}
