package main

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-lambda-go/events"

	"github.com/dibsq/dibsq/internal/hosted"
)

// maxBase64Body is the largest body that fits in Lambda's 6 MiB as base64, with room for headers.
const maxBase64Body = (6<<20 - 64<<10) / 4 * 3

// requestOf reads a Function URL's event. Signatures cover the path, the query and
// the headers, so it uses the raw fields and does not split a header at its commas.
func requestOf(event events.LambdaFunctionURLRequest) (hosted.Request, error) {
	if event.Version != "2.0" || !strings.HasPrefix(event.RawPath, "/") {
		return hosted.Request{}, errors.New("the event is neither from a Function URL nor " + wakeEvent)
	}
	r := hosted.Request{
		Method: event.RequestContext.HTTP.Method, Target: event.RawPath, Header: http.Header{}, Body: []byte(event.Body),
		Host: cmp.Or(event.Headers["host"], event.RequestContext.DomainName), ClientIP: event.RequestContext.HTTP.SourceIP,
		Secure: event.Headers["x-forwarded-proto"] != "http",
	}
	if event.RawQueryString != "" {
		r.Target += "?" + event.RawQueryString
	}
	for name, value := range event.Headers {
		r.Header.Set(name, value)
	}
	if event.IsBase64Encoded {
		var err error
		if r.Body, err = base64.StdEncoding.DecodeString(event.Body); err != nil {
			return hosted.Request{}, fmt.Errorf("the event's body: %w", err)
		}
	}
	return r, nil
}

// responseOf prefers base64, which grows every body by the same third.
func responseOf(reply *hosted.Reply) events.LambdaFunctionURLResponse {
	response := events.LambdaFunctionURLResponse{StatusCode: reply.Status, Headers: make(map[string]string, len(reply.Header()))}
	for name, values := range reply.Header() {
		response.Headers[name] = strings.Join(values, ", ")
	}
	delete(response.Headers, "Date") // AWS sets its own, and would rename ours

	// Only one message of nearly 1 MiB gets this large, when XML has escaped most of
	// its characters. Those escapes do not grow again in JSON, so as text it fits.
	if len(reply.Body) > maxBase64Body && utf8.Valid(reply.Body) {
		response.Body = string(reply.Body)
		return response
	}
	response.Body, response.IsBase64Encoded = base64.StdEncoding.EncodeToString(reply.Body), true
	return response
}
