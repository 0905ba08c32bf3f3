// Package sqs speaks Amazon SQS, API version 2012-11-05, in its JSON and query
// protocols. It authenticates a request, decodes it, calls package queue and
// encodes the reply.
package sqs

import (
	"context"
	"net/http"
	"strings"

	"github.com/google/uuid"

	"github.com/dibsq/dibsq/functions/internal/account"
	"github.com/dibsq/dibsq/functions/internal/queue"
	"github.com/dibsq/dibsq/functions/internal/wire"
)

// Dialect is a wire.Dialect.
type Dialect struct {
	standard, fifo *queue.Service
	accounts       *account.Directory
	keys           keyring
}

// New returns the dialect for a service and its accounts.
func New(queues *queue.Service, accounts *account.Directory) *Dialect {
	return &Dialect{standard: queues.Under(rulesFor(false)), fifo: queues.Under(rulesFor(true)), accounts: accounts}
}

// Name implements wire.Dialect.
func (*Dialect) Name() string { return "sqs" }

// BodyLimit implements wire.Dialect.
func (*Dialect) BodyLimit() int64 { return wire.LargeBodyLimit }

// Owns implements wire.Dialect. A path alone cannot decide, because
// /{account}/{queue} is Azure's form too.
func (*Dialect) Owns(call *wire.Call) bool {
	header := call.Request.Header
	if authorization := header.Get("Authorization"); authorization != "" {
		return strings.HasPrefix(authorization, "AWS4-") || header.Get(targetHeader) != ""
	}
	query := "&" + call.RawQuery()
	if header.Get(targetHeader) != "" || strings.Contains(query, "&Action=") || strings.Contains(query, "&"+algorithmParameter+"=") {
		return true
	}
	// curl calls any body a form, also one that it posts to an Azure SAS URL.
	return strings.HasPrefix(header.Get("Content-Type"), "application/x-www-form-urlencoded") &&
		call.Request.Method == http.MethodPost && !strings.Contains(query, "&sig=") &&
		(call.Path() == "/" || strings.HasPrefix(call.Path(), "/"+accountNumber+"/"))
}

// request is an authenticated call.
type request struct {
	*Dialect
	*wire.Call
	ctx    context.Context
	caller *account.Caller
	// region is the one that the client signed for, and so the one that it expects in ARNs.
	region string
}

// Serve implements wire.Dialect.
func (d *Dialect) Serve(call *wire.Call) error {
	identify(call)
	ctx, cancel := call.Within(wire.Timeout)
	defer cancel()
	r := &request{Dialect: d, Call: call, ctx: ctx}
	body, err := r.authenticate()
	if err != nil {
		return err
	}
	if method := call.Request.Method; method != http.MethodPost && method != http.MethodGet {
		return unsupported("SQS takes only POST and GET requests.")
	}

	protocol := protocolOf(call.Request)
	name, decode, err := protocol.open(call, body)
	if err != nil {
		return err
	}
	run, known := operations[name]
	if !known {
		return invalidAction(name)
	}
	call.Operation = name
	output, err := run(r, decode)
	if err != nil {
		return err
	}
	return protocol.reply(call, output)
}

// Fail implements wire.Dialect.
func (*Dialect) Fail(call *wire.Call, err error) {
	if call.RequestID == "" {
		identify(call)
	}
	f := translate(err)
	call.Code = f.code
	protocolOf(call.Request).fail(call, f)
}

func identify(call *wire.Call) {
	call.RequestID = uuid.NewString()
	call.SetHeader("x-amzn-RequestId", call.RequestID)
	call.SetHeader("Server", "dibsq")
	call.TakeClientRequestID("Amz-Sdk-Invocation-Id")
}

// queues is the core, under the rules for the kind of queue that the request is about.
func (r *request) queues() *queue.Service {
	if isFIFO(r.Queue) {
		return r.fifo
	}
	return r.standard
}

// ref names the queue that the request is about.
func (r *request) ref() queue.Ref { return r.refTo(r.Queue) }

func (r *request) refTo(name string) queue.Ref { return queue.Ref{Account: r.Account, Name: name} }

// authorize checks a permission on the queue that the request is about.
func (r *request) authorize(batch bool, permissions ...account.Permission) error {
	return r.Authorize(r.caller, r.Queue, batch, permissions...)
}
