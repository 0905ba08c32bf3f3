package waitroom

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

const pollLimit = 30 * time.Second

// scene is one room and the messages of its queues, on synctest's clock.
type scene struct {
	*Room
	drain func()

	mu                         sync.Mutex
	visibleAt                  []time.Time
	attempts, delivered, ended int
}

func play(t *testing.T, act func(*testing.T, *scene)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		draining := make(chan struct{})
		s := &scene{Room: New(draining), drain: sync.OnceFunc(func() { close(draining) })}
		defer s.drain()
		act(t, s)
	})
}

func (s *scene) attempt() (limit, due time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attempts++
	switch {
	case len(s.visibleAt) == 0:
		return pollLimit, math.MaxInt64
	case s.visibleAt[0].After(time.Now()):
		return pollLimit, time.Until(s.visibleAt[0])
	}
	s.visibleAt = s.visibleAt[1:]
	s.delivered++
	return 0, 0
}

// wait adds waiters, and forgets the attempts that they make on arriving.
func (s *scene) wait(ctx context.Context, queue string, count int) {
	for range count {
		go func() {
			s.Wait(ctx, queue, s.attempt)
			s.mu.Lock()
			defer s.mu.Unlock()
			s.ended++
		}()
	}
	s.settle()
}

func (s *scene) store(count int, delay time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.visibleAt = append(s.visibleAt, slices.Repeat([]time.Time{time.Now().Add(delay)}, count)...)
}

type tally struct{ attempts, delivered, ended int }

// settle lets the waiters do all that they can without time passing, and returns what they did since it was last called.
func (s *scene) settle() tally {
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	done := tally{s.attempts, s.delivered, s.ended}
	s.attempts, s.delivered, s.ended = 0, 0, 0
	return done
}

func TestAsManyWakeAsThereAreMessages(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		s.wait(t.Context(), "jobs", 100)
		s.wait(t.Context(), "other", 1)
		s.store(3, 0)
		s.Ready("jobs", 3, 0)
		require.Equal(t, tally{attempts: 3, delivered: 3, ended: 3}, s.settle())
	})
}

func TestMessagesThatFallDueAreDeliveredAtThatInstant(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		s.wait(t.Context(), "jobs", 100)
		const delay = 7777 * time.Millisecond
		s.store(3, delay)
		s.Ready("jobs", 3, delay)
		time.Sleep(delay - time.Millisecond)
		require.Zero(t, s.settle().delivered)
		time.Sleep(time.Millisecond)
		require.Equal(t, tally{attempts: 4, delivered: 3, ended: 3}, s.settle(), "one more finds that there are no more")
	})
}

func TestAWaiterThatHasHungUpIsGivenNothing(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		ctx, hangUp := context.WithCancel(t.Context())
		s.wait(ctx, "jobs", 5)
		s.wait(t.Context(), "jobs", 1)
		s.store(1, 0)
		hangUp()
		s.Ready("jobs", 1, 0)
		require.Equal(t, tally{attempts: 1, delivered: 1, ended: 6}, s.settle())
	})
}

func TestASendByAnotherProcessIsFoundByOneWaiterPolling(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		s.wait(t.Context(), "jobs", 1000)
		time.Sleep(20 * time.Second)
		require.Less(t, s.settle().attempts, 30)
		s.store(2, 0)
		time.Sleep(maxPoll)
		require.Equal(t, 2, s.settle().delivered)
	})
}

func TestPollingOfManyQueuesIsBounded(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		for i := range 500 {
			s.wait(t.Context(), fmt.Sprint(i), 1)
		}
		time.Sleep(20 * time.Second)
		require.LessOrEqual(t, s.settle().attempts, 500+20*50)
	})
}

func TestAWaitEndsAtItsLimitBeforeItsDeadlineOrOnDraining(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		hurried, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		started := time.Now()
		s.Wait(hurried, "jobs", s.attempt)
		require.Equal(t, 4*time.Second, time.Since(started))

		started = time.Now()
		s.Wait(t.Context(), "jobs", s.attempt)
		require.Equal(t, pollLimit, time.Since(started))

		s.wait(t.Context(), "jobs", 10)
		s.drain()
		require.Equal(t, tally{ended: 10}, s.settle())
		require.Empty(t, s.lines)
	})
}

func TestAnnouncingNoMessagesWakesNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		room, attempts := New(nil), 0
		go room.Wait(t.Context(), "jobs", func() (limit, due time.Duration) {
			attempts++
			return time.Minute, time.Hour
		})
		synctest.Wait()
		room.Ready("jobs", 0, 0)
		room.Ready("jobs", 0, time.Millisecond)
		time.Sleep(firstPoll - time.Millisecond)
		synctest.Wait()
		require.Equal(t, 1, attempts)
	})
}
