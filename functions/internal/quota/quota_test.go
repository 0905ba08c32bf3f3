package quota

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// takeAll takes one unit at a time until it is refused, and returns how many it got.
func takeAll(p *Pool, owner string, share Share) (taken int64) {
	for p.TryTake(owner, 1, share) {
		taken++
	}
	return taken
}

func TestGreedyOwnersLeaveRoomForUrgentWorkAndForOthers(t *testing.T) {
	p := New(900)
	require.EqualValues(t, 600, takeAll(p, "greedy", Ordinary))
	require.EqualValues(t, 200, takeAll(p, "greedy", Urgent))
	for i := range 3 {
		require.Positive(t, takeAll(p, fmt.Sprint("newcomer", i), Ordinary))
	}
	require.Positive(t, p.free)
}

func TestAChargeBeyondTheShareBlocksOnlyItsOwner(t *testing.T) {
	p := New(900)
	p.Charge("greedy", 1000)
	require.False(t, p.TryTake("greedy", 0, Ordinary))
	require.EqualValues(t, 200, takeAll(p, "other", Ordinary))
	p.Give("other", 200)
	require.True(t, p.TryTake("greedy", 1, Urgent))
	p.Give("greedy", 1001)
	require.True(t, p.TryTake("greedy", 900, Ordinary), "an owner that holds nothing may have what is free")
	p.Give("greedy", 900)
	require.Empty(t, p.held)
	require.Empty(t, p.overdrawn)
}

func TestTakeWaitsForARelease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New(900)
		takeAll(p, "owner", Ordinary)
		started, results := time.Now(), make(chan bool)
		for range maxWaiters + 1 {
			go func() { results <- p.Take(t.Context(), "owner", 1, Ordinary, started.Add(Patience)) }()
		}
		require.False(t, <-results, "one too many is refused at once")
		p.Give("owner", 1)
		require.True(t, <-results)
		require.Zero(t, time.Since(started))
		for range maxWaiters - 1 {
			require.False(t, <-results)
		}
		require.Equal(t, Patience, time.Since(started))
		require.Empty(t, p.waiters)
	})
}
