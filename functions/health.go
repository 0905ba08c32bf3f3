package functions

import (
	"net/http"

	"github.com/dibsq/dibsq/functions/internal/queue"
	"github.com/dibsq/dibsq/functions/internal/wire"
)

const healthPath = "/_dibsq/health"

// health tells anyone whether the store is usable, and nothing more.
type health struct {
	queues *queue.Service
}

func (health) Name() string                { return "health" }
func (health) Owns(call *wire.Call) bool   { return call.Path() == healthPath }
func (health) AccountOf(*wire.Call) string { return "" }
func (health) BodyLimit() int64            { return wire.SmallBodyLimit }

func (h health) Serve(call *wire.Call) error {
	ctx, cancel := call.Within(wire.Timeout)
	defer cancel()
	if err := h.queues.Ping(ctx); err != nil {
		return err
	}
	return call.ReplyWith(http.StatusOK, wire.PlainText, []byte("ok\n"))
}

func (health) Fail(call *wire.Call, err error) {
	reason := "the database is not answering"
	if failure := wire.FailureOf(err); failure.Status == http.StatusServiceUnavailable {
		reason = failure.Message
	}
	_ = call.ReplyWith(http.StatusServiceUnavailable, wire.PlainText, []byte(reason+"\n"))
}
