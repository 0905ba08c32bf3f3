package api

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/dibsq/dibsq/functions/internal/queue"
	"github.com/dibsq/dibsq/functions/internal/wire"
	"github.com/dibsq/dibsq/internal/apiv1"
	"github.com/dibsq/dibsq/sql/store"
)

func problem(status int, code, detail string) *apiv1.Problem {
	return &apiv1.Problem{Title: http.StatusText(status), Status: status, Code: code, Detail: detail}
}

func invalid(format string, args ...any) *apiv1.Problem {
	return problem(http.StatusBadRequest, apiv1.CodeInvalid, fmt.Sprintf(format, args...))
}

var refusals = map[queue.Reason]string{
	queue.Superseded:  "a later extension has replaced this receipt",
	queue.Redelivered: "the message has been received again since this receipt was issued",
	queue.Gone:        "the message has been deleted, has expired or is in another queue",
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// translate turns any error into a reply. It passes on the core's messages, but a store's failure goes only to the log.
func translate(err error) *apiv1.Problem {
	if p, ok := errors.AsType[*apiv1.Problem](err); ok {
		return p
	}
	if refused, ok := errors.AsType[*queue.RefusedError](err); ok {
		p := problem(http.StatusNotFound, apiv1.CodeReceiptRefused, refusals[refused.Reason])
		p.Reason = string(refused.Reason)
		return p
	}
	switch {
	case errors.Is(err, queue.ErrNoQueue):
		return problem(http.StatusNotFound, apiv1.CodeNoQueue, err.Error())
	case is[*queue.TooLargeError](err), errors.Is(err, wire.ErrBodyTooLarge):
		return problem(http.StatusRequestEntityTooLarge, apiv1.CodeTooLarge, err.Error())
	case is[*queue.RangeError](err), is[queue.InvalidError](err), is[*wire.QueryError](err), errors.Is(err, wire.ErrBodyCut),
		errors.Is(err, queue.ErrNameForm), errors.Is(err, queue.ErrNameLength),
		errors.Is(err, queue.ErrMalformedReceipt), errors.Is(err, queue.ErrExpiresHidden):
		return invalid("%s", err)
	// These replies use the sentinel's text, because the errors that wrap it may name files.
	case errors.Is(err, store.ErrFull):
		return problem(http.StatusServiceUnavailable, apiv1.CodeStoreFull, store.ErrFull.Error())
	case errors.Is(err, store.ErrUpgrading):
		return problem(http.StatusServiceUnavailable, apiv1.CodeUpgrading, store.ErrUpgrading.Error())
	case errors.Is(err, store.ErrNewerFormat):
		return problem(http.StatusServiceUnavailable, apiv1.CodeNewerFormat, store.ErrNewerFormat.Error())
	case errors.Is(err, store.ErrBusy):
		return problem(http.StatusServiceUnavailable, apiv1.CodeBusy, "the server is busy; try again")
	}
	return problem(http.StatusInternalServerError, apiv1.CodeInternal, "the server failed, and the request may or may not have taken effect")
}

// Fail implements wire.Dialect.
func (*Dialect) Fail(call *wire.Call, err error) {
	p := translate(err)
	call.Code = p.Code
	_ = replyJSON(call, p.Status, "application/problem+json", p) // a Problem always encodes
}
