package sqs

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/dibsq/dibsq/functions/internal/account"
	"github.com/dibsq/dibsq/functions/internal/queue"
	"github.com/dibsq/dibsq/functions/internal/wire"
)

// translate returns the error that SQS would reply with.
func translate(err error) fault {
	if f, ok := errors.AsType[fault](err); ok {
		return f
	}
	if e, ok := errors.AsType[*account.DeniedError](err); ok {
		return accessDenied("Access to the resource is denied: %v.", e)
	}
	if e, ok := errors.AsType[*queue.TooLargeError](err); ok {
		return invalidParameter("One or more parameters are invalid. Reason: Message must be shorter than %d bytes.", e.Limit)
	}
	if e, ok := errors.AsType[*wire.QueryError](err); ok {
		return malformedQuery("The parameter %.100s is not validly percent-encoded.", e.Name)
	}
	if e, ok := errors.AsType[*queue.RangeError](err); ok {
		return outOfRange(e)
	}
	if e, ok := errors.AsType[*handleError](err); ok {
		return e.alone()
	}
	_, invalid := errors.AsType[queue.InvalidError](err)
	switch {
	case errors.Is(err, queue.ErrNoQueue):
		return errNoQueue
	case invalid, errors.Is(err, queue.ErrNameForm), errors.Is(err, queue.ErrNameLength):
		return invalidParameter("One or more parameters are invalid. Reason: %v.", err)
	}
	switch failure := wire.FailureOf(err); failure.Status {
	case http.StatusServiceUnavailable:
		return unavailable("%s", failure.Message)
	case http.StatusInternalServerError:
		return internalFailure("%s", failure.Message)
	default:
		return invalidParameter("One or more parameters are invalid. Reason: %s.", failure.Message)
	}
}

func outOfRange(e *queue.RangeError) fault {
	reason := "Must be between %d and %d, if provided."
	if e.Range.Min == 0 {
		reason = "Must be >= %d and <= %d, if provided."
	}
	return invalidValue(e.Value, e.Range.Name, fmt.Sprintf(reason, e.Range.Min, e.Range.Max))
}
