// Package reactor answers a host's calls to the edge module. One instance serves
// many databases, one call at a time. docs/wasi.md specifies the calls.
package reactor

import (
	"context"
	"database/sql/driver"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dibsq/dibsq/functions"
	"github.com/dibsq/dibsq/wasm/internal/values"
)

var errUnknownCall = errors.New("the host made a call that this module does not know")

// Reactor holds the module's settings, and what the current call has to tell the host.
type Reactor struct {
	config   func() (functions.Config, error)
	db       *hostStore
	handlers map[string]*functions.Handler
	polls    polls
	// pushWasSet tells that the current call has set or resumed a push.
	pushWasSet bool
}

// New returns a reactor that passes each statement to sql, as an encoded list of values.
func New(config func() (functions.Config, error), sql func(statement []byte) (result []byte)) *Reactor {
	return &Reactor{config: sync.OnceValues(config), db: newHostStore(sql), handlers: map[string]*functions.Handler{}}
}

// Call answers one encoded call, and appends the encoded answer to out.
func (r *Reactor) Call(out, input []byte) []byte {
	r.polls, r.pushWasSet, r.db.writes, r.db.closedBy = polls{}, false, 0, nil
	answer, err := r.dispatch(input)
	if err == nil {
		head := []driver.Value{nil, int64(len(r.polls.ready) / 3)}
		var encoded []byte
		if encoded, err = values.Append(out, slices.Concat(head, r.polls.ready, answer)...); err == nil {
			return encoded
		}
	}
	out, _ = values.Append(out, strings.ToValidUTF8(err.Error(), "?")) // valid text always encodes
	return out
}

func (r *Reactor) dispatch(input []byte) ([]driver.Value, error) {
	call, err := values.Decode(input)
	if err != nil {
		return nil, err
	}
	args := &arguments{left: call}
	switch next[string](args) {
	case "migrate":
		return nil, r.db.migrate()
	case "upgrade":
		return r.upgrade()
	case "serve":
		return r.serve(args)
	case "route":
		return r.route(args)
	case "refuse":
		return refuse(args)
	case "restore":
		return r.restore(args)
	case "sweep":
		return r.sweep()
	case "next-push":
		return r.nextPush()
	case "start-push":
		return r.startPush(args)
	case "renew-push":
		return r.renewPush(args)
	case "finish-push":
		return nil, r.finishPush(args)
	}
	return nil, errUnknownCall
}

func (r *Reactor) sweep() ([]driver.Value, error) {
	handler, err := r.handlerOf(everyAccount)
	if err != nil {
		return nil, err
	}
	next, err := handler.Sweep(context.Background())
	if errors.Is(err, errTooManyWrites) {
		next, err = time.Now(), nil
	}
	return []driver.Value{unixMilliOrNull(next)}, err
}

func oneIf(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

func unixMilliOrNull(t time.Time) driver.Value {
	if t.IsZero() {
		return nil
	}
	return t.UnixMilli()
}
