// Package quota shares a fixed amount of something, such as memory, between
// owners, so that none of them can take it all.
package quota

import (
	"context"
	"sync"
	"time"
)

// Share limits what one owner may hold, as a multiple of the pool's free amount. The
// limit shrinks as the pool fills, so a newcomer always finds some of it free, however
// many owners are greedy. Network switches share their buffers in the same way.
type Share int64

const (
	// Ordinary lets an owner that is alone take two thirds of the pool.
	Ordinary Share = 2
	// Urgent lets it take eight ninths, so urgent work still fits when ordinary work does not.
	Urgent Share = 8
)

const (
	// Patience is how long a caller should wait for room before it gives up.
	Patience = 2 * time.Second
	// maxWaiters bounds one owner's waiters, since every release wakes them all.
	maxWaiters = 256
)

// Pool is an amount and the owners that hold parts of it.
type Pool struct {
	mu   sync.Mutex
	free int64
	held map[string]int64
	// overdrawn is what owners use beyond their shares. It does not come out of free.
	overdrawn map[string]int64
	waiters   map[string]int
	// released is closed by the next Give. It is nil while nobody waits.
	released chan struct{}
}

// New returns a pool that is entirely free.
func New(capacity int64) *Pool {
	return &Pool{free: capacity, held: map[string]int64{}, overdrawn: map[string]int64{}, waiters: map[string]int{}}
}

// TryTake takes an amount if it is within the owner's share. An amount of 0
// tells whether the owner is within its share now.
func (p *Pool) TryTake(owner string, amount int64, share Share) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.take(owner, amount, share)
}

// Take is TryTake, but waits for room until the deadline or the end of ctx.
func (p *Pool) Take(ctx context.Context, owner string, amount int64, share Share, deadline time.Time) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.take(owner, amount, share) {
		return true
	}
	if p.waiters[owner] >= maxWaiters {
		return false
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	add(p.waiters, owner, 1)
	defer add(p.waiters, owner, -1)
	for ctx.Err() == nil {
		p.awaitRelease(ctx)
		if p.take(owner, amount, share) {
			return true
		}
	}
	return false
}

// awaitRelease unlocks the pool while it waits.
func (p *Pool) awaitRelease(ctx context.Context) {
	if p.released == nil {
		p.released = make(chan struct{})
	}
	released := p.released
	p.mu.Unlock()
	defer p.mu.Lock()
	select {
	case <-released:
	case <-ctx.Done():
	}
}

// take lets an owner that holds nothing have whatever is free, so that one
// large request is not refused for ever because others hold their shares.
func (p *Pool) take(owner string, amount int64, share Share) bool {
	held, left := p.held[owner], p.free-amount
	if p.overdrawn[owner] > 0 && share != Urgent {
		return false
	}
	if left < 0 || held > 0 && held+amount > int64(share)*left {
		return false
	}
	p.free = left
	add(p.held, owner, amount)
	return true
}

// Charge records an amount that is in use already. Any part beyond the owner's
// ordinary share is an overdraft: it costs other owners nothing, and this one
// can take only urgent amounts until it has given that much back.
func (p *Pool) Charge(owner string, amount int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	const share = int64(Ordinary)
	within := min(amount, max(0, (share*p.free-p.held[owner])/(share+1)))
	p.free -= within
	add(p.held, owner, within)
	add(p.overdrawn, owner, amount-within)
}

// Give returns an amount that was taken or charged.
func (p *Pool) Give(owner string, amount int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	repaid := min(amount, p.overdrawn[owner])
	add(p.overdrawn, owner, -repaid)
	add(p.held, owner, repaid-amount)
	p.free += amount - repaid
	if p.released != nil {
		close(p.released)
		p.released = nil
	}
}

// add drops a count of 0, so that the map does not grow with every owner ever seen.
func add[N int | int64](counts map[string]N, owner string, amount N) {
	if counts[owner] += amount; counts[owner] == 0 {
		delete(counts, owner)
	}
}
