package sandbox

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/functions"
	"github.com/dibsq/dibsq/internal/apiv1"
)

func call(handler http.Handler, method, path, body string) int {
	request, reply := httptest.NewRequest(method, apiv1.Root+path, strings.NewReader(body)), httptest.NewRecorder()
	request.SetBasicAuth(functions.DevAccount().Name, functions.DevAccount().Keys[0])
	handler.ServeHTTP(reply, request)
	return reply.Code
}

func start(t *testing.T, seed Seed) *Sandbox {
	s, err := Start(t.Context(), functions.Config{Accounts: []functions.Account{functions.DevAccount()}}, seed)
	require.NoError(t, err)
	t.Cleanup(s.Close)
	return s
}

func TestRequestsDuringResetsAlwaysFindAWholeServer(t *testing.T) {
	s := start(t, func(_ context.Context, handler *functions.Handler) error {
		assert.Equal(t, http.StatusCreated, call(handler, "PUT", "queues/jobs", "{}"))
		return nil
	})
	resetting, stop := context.WithCancel(t.Context())
	var resetters, users sync.WaitGroup
	for range 2 {
		resetters.Go(func() {
			for range 3 {
				assert.Equal(t, http.StatusNoContent, call(s, "POST", "testing/reset", ""))
			}
		})
		users.Go(func() {
			for resetting.Err() == nil {
				assert.Equal(t, http.StatusCreated, call(s, "POST", "queues/jobs/messages", `{"body": "job"}`))
				assert.Equal(t, http.StatusOK, call(s, "POST", "testing/advance", `{"seconds": 60}`))
			}
		})
	}
	resetters.Wait()
	stop()
	users.Wait()
}

func TestAResetThatFailsLeavesTheServerAsItWas(t *testing.T) {
	var failure error
	s := start(t, func(context.Context, *functions.Handler) error { return failure })
	require.Equal(t, http.StatusCreated, call(s, "PUT", "queues/jobs", "{}"))
	failure = errors.New("the seed failed")
	require.Equal(t, http.StatusInternalServerError, call(s, "POST", "testing/reset", ""))
	require.Equal(t, http.StatusOK, call(s, "GET", "queues/jobs", ""))
}
