package reactor

import (
	"context"
	"database/sql/driver"
	"encoding/base64"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/functions"
	"github.com/dibsq/dibsq/sql/store"
	"github.com/dibsq/dibsq/wasm/internal/values"
)

// The places of the status in the answers to a "serve" and a "route" that announce nothing.
const status, routedStatus = 5, 7

func twoAccounts() (functions.Config, error) {
	return functions.Config{
		Accounts: []functions.Account{{Name: "one", Keys: []string{"b25l"}}, {Name: "two", Keys: []string{"dHdv"}}},
		Users:    []functions.User{{Account: "two", Name: "user", Secret: "s", Policy: []byte(`"AliyunMNSFullAccess"`)}},
	}, nil
}

func withSizeLimit(limit int64) func() (functions.Config, error) {
	return func() (functions.Config, error) {
		config, err := twoAccounts()
		config.MaxStoreBytes = limit
		return config, err
	}
}

var createQueue = encode("serve", []byte{}, "one", "PUT", "https://q.example/_dibsq/v1/queues/jobs", "", "authorization", "Basic b25lOmIyNWw=")

func encode(list ...driver.Value) []byte {
	encoded, err := values.Append(nil, list...)
	if err != nil {
		panic(err)
	}
	return encoded
}

func listQueues(account, credentials string) []byte {
	return encode("serve", []byte{}, account, "GET", "https://q.example/_dibsq/v1/queues", "192.0.2.1",
		"authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(credentials)))
}

func call(t *testing.T, r *Reactor, input []byte) []driver.Value {
	answer, err := values.Decode(r.Call(nil, input))
	require.NoError(t, err)
	require.NotEmpty(t, answer)
	return answer
}

func TestARequestThatIsRoutedToAnotherAccountsDatabaseCannotTouchIt(t *testing.T) {
	statements := 0
	r := New(twoAccounts, func([]byte) []byte { statements++; return encode(int64(0)) })
	for _, credentials := range []string{"two:dHdv", "two.user:s"} {
		require.EqualValues(t, 200, call(t, r, listQueues("two", credentials))[status])
		statements = 0
		require.EqualValues(t, 401, call(t, r, listQueues("one", credentials))[status])
		require.Zero(t, statements)
	}
}

func TestAMigrationThatFailsHalfwayFailsTheCall(t *testing.T) {
	db := newTestHost(t)
	db.failOn = "CREATE TABLE messages_v2"
	require.Contains(t, call(t, New(twoAccounts, db.run), encode("migrate"))[0], "disk is full")
}

func TestAFailedStepIsAStateThatRequestsAreRefusedWith(t *testing.T) {
	db := newTestHost(t)
	db.failOn = "CREATE TABLE messages_v2"
	r := New(twoAccounts, db.run)
	answer := call(t, r, encode("upgrade"))
	require.Equal(t, string(stateFull), answer[2])
	require.Contains(t, answer[4], "disk is full")

	for state, cause := range map[databaseState]error{
		stateUpgrading: store.ErrUpgrading, stateFailed: store.ErrUpgrading, stateFull: store.ErrFull, stateNewer: store.ErrNewerFormat,
	} {
		answer := call(t, r, append(encode("route", string(state)), listQueues("one", "one:b25l")...))
		require.EqualValues(t, 503, answer[routedStatus], state)
		require.Contains(t, string(answer[routedStatus+1].([]byte)), cause.Error())
	}
}

func TestARouteNamesTheRightAccountWithoutUsingTheDatabase(t *testing.T) {
	r := New(twoAccounts, func([]byte) []byte { t.Error("a statement ran"); return nil })
	answer := call(t, r, append(encode("route", "ready"), listQueues("one", "two.user:s")...))
	require.Equal(t, []driver.Value{nil, int64(0), "two"}, answer)
}

func TestACountOfZeroIsNotAnnounced(t *testing.T) {
	var p polls
	p.Ready("one/jobs", 0, 0)
	p.Ready("one/jobs", 2, 1500*time.Microsecond)
	require.Equal(t, []driver.Value{"one/jobs", int64(2), int64(2)}, p.ready)
}

func TestOneCallMakesBoundedWritesAlthoughTheClockStandsStill(t *testing.T) {
	db := newHostStore(newTestHost(t).run)
	nothing := func(context.Context, store.DBTX) error { return nil }
	for range maxWrites {
		require.NoError(t, db.Write(t.Context(), nothing))
	}
	require.ErrorIs(t, db.Write(t.Context(), nothing), store.ErrBusy)
}

func TestTheSizeQueryIsPlainSQLiteAndIsRunOnlyUnderALimit(t *testing.T) {
	for limit, want := range map[int64]int64{1: 503, 1 << 30: 201, 0: 201} {
		db := newTestHost(t)
		if limit == 0 {
			db.failOn = "pragma"
		}
		r := New(withSizeLimit(limit), db.run)
		require.Nil(t, call(t, r, encode("migrate"))[0])
		require.Equal(t, want, call(t, r, createQueue)[status], "a limit of %d", limit)
	}
}

func FuzzCall(f *testing.F) {
	f.Add(listQueues("one", "one:b25l"), encode(int64(2), int64(1), "a"))
	f.Add(encode("sweep"), encode(int64(2), int64(1<<52), int64(0)))
	f.Add(encode("migrate"), encode("no"))
	f.Add(encode("upgrade"), encode(int64(2), int64(1), int64(0)))
	f.Add(encode("start-push", "one/jobs", int64(1)), encode(int64(0)))
	f.Add(encode("finish-push", []byte("{}"), int64(200), []byte{}, ""), encode(int64(0)))
	for _, head := range [][]byte{encode("route", "ready"), encode("refuse", "busy"), encode("restore")} {
		f.Add(append(head, listQueues("one", "one:b25l")...), encode(int64(0)))
	}
	f.Fuzz(func(t *testing.T, input, result []byte) {
		statements := 0
		answer := call(t, New(twoAccounts, func([]byte) []byte {
			if statements++; statements > 20 {
				return encode("enough")
			}
			return result
		}), input)
		if answer[0] != nil {
			require.Len(t, answer, 1)
			require.NotEmpty(t, answer[0].(string))
		}
	})
}
