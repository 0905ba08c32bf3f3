package sqlite

import (
	"sync"
	"sync/atomic"
)

// maxWALBytes is four times the size at which SQLite checkpoints the WAL by itself.
const maxWALBytes = 32 << 20

// walGate bounds the WAL. SQLite can reset the WAL only while nobody is reading
// it, and with overlapping reads that moment never comes. So once the WAL is too
// large, new reads wait for the old ones to end. Writes go on meanwhile.
type walGate struct {
	size       func() int64
	checkpoint func()
	reads      sync.RWMutex
	// stuckAt is the WAL's size after the last checkpoint. It is not 0 if a reader in another process blocked that.
	stuckAt atomic.Int64
}

// enter admits a read, which must call leave when it ends.
func (g *walGate) enter() {
	if g.isFull() {
		g.reads.Lock()
		if g.isFull() {
			g.checkpoint()
			g.stuckAt.Store(g.size())
		}
		g.reads.Unlock()
	}
	g.reads.RLock()
}

func (g *walGate) leave() { g.reads.RUnlock() }

func (g *walGate) isFull() bool {
	size := g.size()
	if size < g.stuckAt.Load() {
		g.stuckAt.Store(0)
	}
	return size > g.stuckAt.Load()+maxWALBytes
}
