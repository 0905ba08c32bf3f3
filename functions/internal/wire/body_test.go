package wire

import (
	"io"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/functions/internal/quota"
)

func TestBodiesAreReadWholeUpToTheLimitAndTheirMemoryIsGivenBack(t *testing.T) {
	const limit = 50_000
	budget := NewBudget()
	read := func(body io.Reader, declared int) ([]byte, error) {
		request := httptest.NewRequest("POST", "/", body)
		request.ContentLength = int64(declared)
		call := NewCall(httptest.NewRecorder(), request, time.Now(), budget)
		call.Account, call.MaxBodyBytes = "one", limit
		defer call.Done()
		return call.Body(t.Context())
	}
	for _, size := range []int{0, 1, freeBytes, freeBytes + 1, 2*freeBytes + 3, limit, limit + 1} {
		text := strings.Repeat("0123456789", limit)[:size]
		for _, declared := range []int{size, -1} {
			body, err := read(iotest.HalfReader(strings.NewReader(text)), declared)
			if size > limit {
				require.ErrorIs(t, err, ErrBodyTooLarge)
				continue
			}
			require.NoError(t, err)
			require.Equal(t, text, string(body))
		}
	}
	cut := io.MultiReader(strings.NewReader(strings.Repeat("x", 2*freeBytes)), iotest.ErrReader(io.ErrUnexpectedEOF))
	_, err := read(cut, limit)
	require.ErrorIs(t, err, ErrBodyCut)

	require.True(t, budget.accounts.TryTake("one", accountsBytes, quota.Ordinary))
}
