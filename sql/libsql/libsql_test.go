package libsql

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/internal/rowset"
	"github.com/dibsq/dibsq/sql/store"
)

const token = "very.secret.token"

// openOn returns a store on a handler, and counts the requests that reach it.
func openOn(t *testing.T, handler http.HandlerFunc) (*Store, *atomic.Int64) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		_, _ = io.Copy(io.Discard, r.Body)
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	s, err := Open(server.URL, token+"\r\n")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s, &requests
}

func reply(result string) string {
	return `{"results":[{"type":"ok","response":{"type":"execute","result":` + result + `}}]}`
}

func TestAddresses(t *testing.T) {
	for address, pipeline := range map[string]string{
		"libsql://db.example":    "https://db.example/v2/pipeline",
		"LibSQL://db.example":    "https://db.example/v2/pipeline",
		"http://127.0.0.1:1/db/": "http://127.0.0.1:1/db/v2/pipeline",
	} {
		s, err := Open(" "+address+"\r\n", "")
		require.NoError(t, err)
		require.Equal(t, pipeline, s.server.pipeline)
	}
	for _, address := range []string{"hush.db", "wss://hush", "libsql://", "libsql://db?authToken=hush", "https://me:hush@db", "http://hush hush"} {
		_, err := Open(address, "")
		require.ErrorContains(t, err, "the address of a libSQL database")
		require.NotContains(t, err.Error(), "hush")
	}
}

func TestAFailureIsSentOnceAndNeverQuotesTheToken(t *testing.T) {
	echo := func(status int, before, after string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, before+r.Header.Get("Authorization")+after)
		}
	}
	for cause, handler := range map[string]http.HandlerFunc{
		"check DIBSQ_DB_TOKEN":       echo(401, "", ""),
		`HTTP 502: "Bearer [token]"`: echo(502, "", ""),
		"HTTP 307":                   echo(307, "", ""),
		"not what Hrana prescribes":  echo(200, "", ""),
		`said "Bearer [token]"`:      echo(200, `{"results":[{"type":"error","error":{"message":"`, `"}}]}`),
		store.ErrFull.Error():        echo(200, `{"results":[{"type":"error","error":{"code":"SQLITE_FULL","message":"`, `"}}]}`),
		"EOF":                        func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		s, requests := openOn(t, handler)
		_, err := s.writes.db.ExecContext(t.Context(), "DELETE FROM messages")
		require.ErrorContains(t, err, cause)
		require.NotContains(t, err.Error(), token)
		require.EqualValues(t, 1, requests.Load())
	}
}

func TestAStatementTimesOut(t *testing.T) {
	s, _ := openOn(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	require.Equal(t, statementTimeout, s.server.client.Timeout)
	s.server.client.Timeout = time.Millisecond
	_, err := s.reads.db.ExecContext(t.Context(), "SELECT 1")
	require.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestACallbackStartsOnlyOnceItHasATurn(t *testing.T) {
	s, _ := openOn(t, http.NotFound)
	s.upgrade.done.Store(true)
	for range maxWrites {
		s.writes.turns <- struct{}{}
	}
	gone, giveUp := context.WithCancel(t.Context())
	giveUp()
	ran := errors.New("it ran")
	run := func(context.Context, store.DBTX) error { return ran }
	require.ErrorIs(t, s.Write(gone, run), context.Canceled)
	<-s.writes.turns
	require.ErrorIs(t, s.Write(t.Context(), run), ran)
}

func parseRows(body []byte) (rowset.Rows, error) {
	got, err := parseReply(body, []request{{Type: "execute"}})
	if err != nil {
		return rowset.Rows{}, err
	}
	return got[0].rows()
}

func TestRepliesAreReadStrictly(t *testing.T) {
	one := func(value string) []byte { return []byte(reply(`{"cols":[{"name":null}],"rows":[[` + value + `]]}`)) }
	for value, expected := range map[string]driver.Value{
		`{"type":"blob","base64":"AA"}`:                 []byte{0},
		`{"type":"blob","base64":"AA=="}`:               []byte{0},
		`{"type":"blob","base64":""}`:                   []byte{},
		`{"type":"integer","value":"9007199254740993"}`: int64(9007199254740993),
	} {
		rows, err := parseRows(one(value))
		require.NoError(t, err)
		require.Equal(t, expected, rows.Values[0][0])
	}
	for _, body := range [][]byte{
		[]byte(`{}`), []byte(`{"results":[{"type":"ok"}]}`), []byte(`{"results":[{"type":"error"}]}`), []byte(reply(`{"cols":[]}`)),
		one(`{"type":"blob"}`), one(`{"type":"integer","value":1}`), one(`{"type":"text"}`), one(`null`),
	} {
		_, err := parseRows(body)
		require.ErrorIs(t, err, errNotHrana, "%s", body)
	}
}

func FuzzReply(f *testing.F) {
	f.Add([]byte(reply(`{"cols":[{"name":"a"},{"name":"b"}],"rows":[[{"type":"integer","value":"1"},{"type":"blob","base64":"AA"}]]}`)))
	f.Add([]byte(`{"results":[{"type":"ok","response":{"type":"batch","result":{"step_results":[{},{},null],"step_errors":[null]}}}]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		if got, err := parseReply(body, []request{{Type: "batch"}}); err == nil && got[0].committed(3) == nil {
			require.NotNil(t, got[0].StepResults[1], "a commit that did not run")
		}
		db := rowset.Open(func(context.Context, string, []driver.Value) (rowset.Rows, error) { return parseRows(body) })
		defer db.Close()
		var number int64
		var blob []byte
		if db.QueryRow("").Scan(&number, &blob) == nil {
			rows, _ := parseRows(body)
			require.Len(t, rows.Values[0], 2)
		}
	})
}
