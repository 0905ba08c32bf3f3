package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/internal/apiclient"
	"github.com/dibsq/dibsq/internal/apiv1"
)

const leaseTime = 30 * time.Second

// server is one message behind the API, on synctest's clock.
type server struct {
	mu                     sync.Mutex
	receipt, previous, key string
	serial                 int
	visibleAt              time.Time
	receives               int64
	deleted                bool
	// fault says whether a request at some time is dropped, or is applied and its reply dropped.
	fault func(elapsed time.Duration) (dropRequest, dropReply bool)
	began time.Time
}

func (s *server) call(ctx context.Context, apply func() error) error {
	dropRequest, dropReply := s.fault(time.Since(s.began))
	if !dropRequest {
		s.mu.Lock()
		err := apply()
		s.mu.Unlock()
		if !dropReply {
			return err
		}
	}
	<-ctx.Done()
	return apiclient.ErrNoAnswer
}

func (s *server) issue(seconds int64, key string) {
	s.serial++
	s.previous, s.receipt, s.key = s.receipt, fmt.Sprint(s.serial), key
	s.visibleAt = time.Now().Add(time.Duration(seconds) * time.Second)
}

func (s *server) Receive(ctx context.Context, _ string, ask apiv1.Receive) ([]apiv1.Message, error) {
	if s.receives > 0 {
		<-ctx.Done()
		return nil, apiclient.ErrNoAnswer
	}
	time.Sleep(time.Until(s.visibleAt))
	s.receives = 3
	s.issue(*ask.LeaseSeconds, "")
	return []apiv1.Message{{Receipt: s.receipt, ReceiveCount: s.receives}}, nil
}

func (s *server) Extend(ctx context.Context, _ string, ask apiv1.Extend, key string) (lease apiv1.Lease, err error) {
	err = s.call(ctx, func() error {
		if ask.Receipt == s.receipt {
			s.issue(*ask.LeaseSeconds, key)
		} else if ask.Receipt != s.previous || key != s.key {
			return &apiv1.Problem{Code: apiv1.CodeReceiptRefused}
		}
		lease.Receipt = s.receipt
		return nil
	})
	return lease, err
}

func (s *server) Delete(ctx context.Context, _, receipt string) error {
	return s.call(ctx, func() error {
		if s.deleted || receipt != s.receipt {
			return &apiv1.Problem{Code: apiv1.CodeReceiptRefused, Reason: "gone"}
		}
		s.deleted = true
		return nil
	})
}

// job runs for a time and then ends with its result.
type job struct {
	takes         time.Duration
	result        error
	ignoresAsking bool

	stop                 chan error
	askedToStop, stopped time.Duration
	began                time.Time
	// overran is set if the job was ever running while its message was visible.
	overran bool
	server  *server
}

func (j *job) Wait() error {
	defer func() { j.stopped = time.Since(j.began) }()
	for done := time.After(j.takes); ; {
		j.server.mu.Lock()
		j.overran = j.overran || !j.server.visibleAt.After(time.Now())
		j.server.mu.Unlock()
		select {
		case <-done:
			return j.result
		case err := <-j.stop:
			return err
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (j *job) Terminate() {
	if j.askedToStop = time.Since(j.began); !j.ignoresAsking {
		j.stop <- nil // as a script that traps the signal and exits 0
	}
}
func (j *job) Kill()                   { j.stop <- errors.New("killed") }
func (j *job) KillAfter(time.Duration) {}

// run has a worker take the one message, drains it meanwhile, and checks that the job kept within its lease.
func run(t *testing.T, w Worker, s *server, j *job) (hiddenFor time.Duration) {
	t.Helper()
	if s.began = time.Now(); s.fault == nil {
		s.fault = func(time.Duration) (bool, bool) { return false, false }
	}
	accepting, drain := context.WithCancel(t.Context())
	defer drain()
	w.API, w.Logger, w.Concurrency, w.Lease = s, slog.New(slog.DiscardHandler), 1, cmp.Or(w.Lease, leaseTime)
	w.Backoff, w.MaxBackoff = 2*time.Second, time.Minute
	w.Start = func(apiv1.Message) (Process, error) {
		drain()
		j.server, j.began, j.stop = s, time.Now(), make(chan error, 3)
		return j, nil
	}
	require.NoError(t, w.Run(accepting, t.Context()))
	require.False(t, j.overran, "the job ran outside its lease")
	return time.Until(s.visibleAt)
}

func between(from, to time.Duration, dropRequest, dropReply bool) func(time.Duration) (bool, bool) {
	return func(elapsed time.Duration) (bool, bool) {
		during := from <= elapsed && elapsed < to
		return during && dropRequest, during && dropReply
	}
}

func TestALongJobKeepsItsLeaseThroughFaultsAndIsDeleted(t *testing.T) {
	for name, fault := range map[string]func(time.Duration) (bool, bool){
		"no fault":                       nil,
		"a lost reply":                   between(10*time.Second, 11*time.Second, false, true),
		"a restart":                      between(9*time.Second, 16*time.Second, true, false),
		"a lost reply as the job ends":   between(100*time.Second, 101*time.Second, false, true),
		"a lost reply to the delete too": between(100*time.Second, 110*time.Second, false, true),
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, j := &server{fault: fault}, &job{takes: 102 * time.Second}
				run(t, Worker{}, s, j)
				require.Equal(t, j.takes, j.stopped)
				require.True(t, s.deleted)
			})
		})
	}
}

func TestAJobThatCannotBeRenewedIsStoppedBeforeItsLeaseEnds(t *testing.T) {
	for _, dropRequest := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			s, j := &server{fault: between(15*time.Second, time.Hour, dropRequest, true)}, &job{takes: time.Hour, ignoresAsking: true}
			run(t, Worker{}, s, j)
			// The last renewal that was answered was sent at 10 s.
			require.Equal(t, 34*time.Second, j.askedToStop)
			require.Equal(t, 37*time.Second, j.stopped)
			require.False(t, s.deleted)
		})
	}
}

func TestAMessageFromALongPollIsRenewedBeforeItsJobStarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, j := &server{visibleAt: time.Now().Add(19 * time.Second)}, &job{takes: 6 * time.Second}
		run(t, Worker{Lease: 2 * time.Second}, s, j)
		require.True(t, s.deleted)
	})
}

func TestAJobWhoseLeaseIsLostIsKilledAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, j := &server{}, &job{takes: time.Hour, ignoresAsking: true}
		time.AfterFunc(5*time.Second, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.issue(600, "another worker")
		})
		run(t, Worker{}, s, j)
		require.Equal(t, 10*time.Second, j.stopped)
	})
}

func TestAFailedOrOverdueJobIsReleasedWithBackoff(t *testing.T) {
	for want, j := range map[time.Duration]*job{
		time.Second:      {takes: time.Second, result: errors.New("exit status 1")},
		45 * time.Second: {takes: time.Hour},
		50 * time.Second: {takes: time.Hour, ignoresAsking: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := &server{}
			require.Equal(t, 8*time.Second, run(t, Worker{TimeLimit: 45 * time.Second}, s, j), "doubled for each earlier receive")
			require.Equal(t, want, j.stopped)
			require.False(t, s.deleted)
		})
	}
	require.Equal(t, time.Minute, (&Worker{Backoff: time.Second, MaxBackoff: time.Minute}).backoff(1<<40))
}
