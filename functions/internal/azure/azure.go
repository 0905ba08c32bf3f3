// Package azure speaks Azure Queue Storage: it authenticates a request, parses
// it, calls package queue and writes the reply.
package azure

import (
	"cmp"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/dibsq/dibsq/functions/internal/account"
	"github.com/dibsq/dibsq/functions/internal/queue"
	"github.com/dibsq/dibsq/functions/internal/wire"
	"github.com/dibsq/dibsq/functions/internal/xmldoc"
)

// newestVersion is the API version in the reply to a request that names none.
const newestVersion = "2026-04-06"

// Dialect is a wire.Dialect.
type Dialect struct {
	Queues   *queue.Service
	Accounts *account.Directory
}

// New returns the dialect. leasePastExpiry lets an update hide a message beyond its expiry.
func New(queues *queue.Service, accounts *account.Directory, leasePastExpiry bool) *Dialect {
	return &Dialect{Queues: queues.Under(queue.Rules{Limits: limits, RefusePastExpiry: !leasePastExpiry}), Accounts: accounts}
}

// request is a call with what has been parsed of it.
type request struct {
	*Dialect
	*wire.Call
	ctx   context.Context
	query wire.Query
	address
	version   string
	requestID string // the client's, which makes an update safe to repeat
}

// Name implements wire.Dialect.
func (*Dialect) Name() string { return "azure" }

// Owns implements wire.Dialect. A request with a SAS, or with no credentials, has nothing that marks it as Azure's.
func (*Dialect) Owns(*wire.Call) bool { return true }

// AccountOf implements wire.Dialect.
func (d *Dialect) AccountOf(call *wire.Call) string {
	addressed, err := resolve(d.Accounts, call.HostLabel(), call.Path())
	if err != nil {
		return ""
	}
	return addressed.account.Name
}

// BodyLimit implements wire.Dialect.
func (*Dialect) BodyLimit() int64 { return wire.SmallBodyLimit }

// Serve implements wire.Dialect.
func (d *Dialect) Serve(call *wire.Call) (err error) {
	r := &request{Dialect: d, Call: call, requestID: identify(call)}
	// Azure reads a "+" in the query as a space.
	if r.query, err = wire.ParseQuery(strings.ReplaceAll(call.RawQuery(), "+", "%20")); err != nil {
		return err
	}
	versionErr := r.readVersion()
	if r.address, err = resolve(d.Accounts, call.HostLabel(), call.Path()); err != nil {
		return err
	}
	call.Account = r.account.Name

	limit, timeoutErr := r.timeout()
	var cancel context.CancelFunc
	r.ctx, cancel = call.Within(limit)
	defer cancel()

	if call.Request.Method == http.MethodOptions {
		call.Operation = "Preflight"
		return r.preflight()
	}
	if err := cmp.Or(r.applyCORS(), versionErr, timeoutErr); err != nil {
		return err
	}
	return r.dispatch()
}

func (r *request) dispatch() error {
	op, routeErr := r.route()
	r.Operation = op.name
	permits, err := r.authenticate()
	if err := cmp.Or(err, routeErr); err != nil {
		return err
	}
	if err := permits(op); err != nil {
		return err
	}
	if r.secondary && !op.readOnly {
		return errSecondaryWrite
	}
	if op.level != serviceLevel {
		if err := checkQueueName(r.queueName()); err != nil {
			return err
		}
		r.Queue = r.queueName()
	}
	if r.Request.Method == http.MethodGet {
		r.SetHeader("Cache-Control", "no-cache")
	}
	return op.run(r)
}

// identify sets the headers of every reply, and returns the client's request id.
func identify(call *wire.Call) string {
	call.RequestID = uuid.NewString()
	call.SetHeader("x-ms-request-id", call.RequestID)
	call.SetHeader("x-ms-version", newestVersion)
	call.SetHeader("Server", "dibsq")
	clientID := call.TakeClientRequestID("X-Ms-Client-Request-Id")
	if call.ClientRequestID != "" {
		call.SetHeader("x-ms-client-request-id", call.ClientRequestID)
	}
	return clientID
}

// readVersion accepts any date: new versions come often, and seldom touch queues.
func (r *request) readVersion() error {
	header := r.Request.Header.Get("X-Ms-Version")
	version := cmp.Or(header, r.query.Get("api-version"), r.query.Get("sv"))
	switch {
	case isVersion(version):
		r.version = version
		r.SetHeader("x-ms-version", version)
	case header != "":
		return invalidHeader("x-ms-version", header, "an API version is a date, such as "+newestVersion)
	case r.query.Has("api-version"):
		return invalidParameter("api-version", version, "an API version is a date, such as "+newestVersion)
	}
	return nil
}

func isVersion(text string) bool {
	_, err := time.Parse(time.DateOnly, text)
	return err == nil
}

func (r *request) timeout() (time.Duration, error) {
	seconds, err := r.number("timeout", queue.Range{Min: 0, Max: math.MaxInt32})
	if err != nil || seconds == nil || *seconds == 0 {
		return wire.Timeout, err
	}
	return min(time.Duration(*seconds)*time.Second, wire.Timeout), nil
}

// number returns a parameter's value, or nil if it is absent.
func (r *request) number(name string, allowed queue.Range) (*int64, error) {
	if !r.query.Has(name) {
		return nil, nil
	}
	text := r.query.Get(name)
	// On overflow ParseInt returns the nearest int64, which the range check then handles.
	value, err := strconv.ParseInt(text, 10, 64)
	if errors.Is(err, strconv.ErrSyntax) {
		return nil, invalidParameter(name, text, "it must be a whole number")
	}
	if allowed.Check(&value) != nil {
		return nil, outOfRange(name, text, allowed)
	}
	return &value, nil
}

func (r *request) ref() queue.Ref { return queue.Ref{Account: r.account.Name, Name: r.queueName()} }

// document reads the body, and returns nil if there is none.
func (r *request) document(root string) (*xmldoc.Element, error) {
	body, err := r.Body(r.ctx)
	if err != nil {
		return nil, err
	}
	if claimed := r.Request.Header.Get("Content-MD5"); claimed != "" {
		if digest := md5.Sum(body); claimed != base64.StdEncoding.EncodeToString(digest[:]) {
			return nil, errMD5Mismatch
		}
	}
	if xmldoc.IsBlank(body) {
		return nil, nil
	}
	return xmldoc.Parse(body, root)
}

func replyXML(call *wire.Call, status int, root string, content func(*xmldoc.Writer), attributes ...string) error {
	w := xmldoc.NewWriter()
	w.Element(root, func() { content(w) }, attributes...)
	return call.ReplyWith(status, "application/xml", w.Bytes())
}
