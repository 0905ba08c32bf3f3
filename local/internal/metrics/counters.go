package metrics

import (
	"maps"
	"slices"
	"sync"
)

var pushOutcomes = [...]string{"delivered", "rejected", "failed", "deferred", "lost"}

type queueKey struct{ account, queue string }

// events counts what this server has done to one queue's messages.
type events struct {
	expired, deadLettered int64
	pushed                [len(pushOutcomes)]int64
}

// queueCounters has an entry for each queue that has had an event. A scrape reports 0 for the others.
type queueCounters struct {
	mu     sync.Mutex
	counts map[queueKey]events
}

func (c *queueCounters) removed(account, queue string, expired, deadLettered int) {
	c.update(queueKey{account, queue}, func(e *events) {
		e.expired += int64(expired)
		e.deadLettered += int64(deadLettered)
	})
}

func (c *queueCounters) pushed(account, queue, outcome string, messages int) {
	if i := slices.Index(pushOutcomes[:], outcome); i >= 0 {
		c.update(queueKey{account, queue}, func(e *events) { e.pushed[i] += int64(messages) })
	}
}

func (c *queueCounters) update(key queueKey, change func(*events)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.counts == nil {
		c.counts = map[queueKey]events{}
	}
	e := c.counts[key]
	change(&e)
	c.counts[key] = e
}

func (c *queueCounters) snapshot() map[queueKey]events {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.counts)
}

// forget drops the counters of deleted queues, so that short-lived queues do not leak memory.
func (c *queueCounters) forget(deleted map[queueKey]events) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key := range deleted {
		delete(c.counts, key)
	}
}
