package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/dibsq/dibsq/internal/apiclient"
	"github.com/dibsq/dibsq/internal/apiv1"
	"github.com/dibsq/dibsq/local/internal/show"
)

// Scripts branch on these, so they never change.
const (
	exitFailed = iota + 1
	exitBadInput
	exitNoMessage
	exitNoQueue
	exitReceiptRefused
	exitNotAuthorized
	exitNoAnswer
)

var errNoMessage = errors.New("no message is ready")

// usageError is a command line that makes no sense.
type usageError struct{ error }

func usage(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// exit prints one line, with something to try.
func exit(err error) {
	code, advice := diagnose(err)
	if advice != "" {
		advice = "; " + advice
	}
	fmt.Fprintln(os.Stderr, "dibsq:", show.Safe(err.Error())+advice)
	os.Exit(code)
}

func diagnose(err error) (code int, advice string) {
	if _, ok := errors.AsType[usageError](err); ok {
		return exitBadInput, "see --help"
	}
	switch {
	case errors.Is(err, errNoMessage):
		return exitNoMessage, "--wait 30s waits for one, and `dibsq browse` shows hidden ones"
	case errors.Is(err, apiclient.ErrNotText), errors.Is(err, errLinesRefused):
		return exitBadInput, ""
	case errors.Is(err, apiclient.ErrNoAnswer):
		return exitNoAnswer, "start `dibsq serve`, or check DIBSQ_URL"
	}
	switch apiclient.Code(err) {
	case apiv1.CodeInvalid, apiv1.CodeTooLarge:
		return exitBadInput, ""
	case apiv1.CodeNoQueue:
		return exitNoQueue, "`dibsq queue list` shows the queues, and `dibsq queue create` makes one"
	case apiv1.CodeQueueExists:
		return exitFailed, "change them with `dibsq queue set`"
	case apiv1.CodeReceiptRefused:
		return exitReceiptRefused, "only the newest receipt of a message works"
	case apiv1.CodeUnauthorized, apiv1.CodeForbidden:
		return exitNotAuthorized, "check DIBSQ_ACCOUNT and DIBSQ_KEY"
	case apiv1.CodeInternal, apiv1.CodeBusy:
		return exitNoAnswer, "see the server's log"
	}
	return exitFailed, ""
}
