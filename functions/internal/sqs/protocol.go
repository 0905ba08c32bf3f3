package sqs

import (
	"net/http"
	"strings"

	"github.com/dibsq/dibsq/functions/internal/wire"
)

// protocol is one of the two encodings of SQS's operations.
type protocol interface {
	// open parses a request far enough to name its operation. decode then fills
	// in that operation's input.
	open(call *wire.Call, body []byte) (operation string, decode func(input any) error, err error)
	// reply sends an operation's output, which is nil if it has none.
	reply(call *wire.Call, output any) error
	// fail sends an error.
	fail(call *wire.Call, f fault)
}

func protocolOf(r *http.Request) protocol {
	if r.Header.Get(targetHeader) != "" || strings.HasPrefix(r.Header.Get("Content-Type"), jsonContentType) {
		return jsonProtocol{}
	}
	return queryProtocol{}
}
