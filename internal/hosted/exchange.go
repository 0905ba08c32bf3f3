package hosted

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// Request is a request that a platform has read.
type Request struct {
	Method string
	Secure bool
	Host   string
	// Target is the path and query exactly as sent, since signatures cover them.
	Target   string
	ClientIP string
	Header   http.Header
	Body     []byte
}

// Reply is a reply for a platform to send. It is an http.ResponseWriter.
type Reply struct {
	Status int
	Body   []byte
	header http.Header
}

// Header implements http.ResponseWriter.
func (r *Reply) Header() http.Header { return r.header }

// WriteHeader implements http.ResponseWriter.
func (r *Reply) WriteHeader(status int) { r.Status = cmp.Or(r.Status, status) }

// Write implements http.ResponseWriter.
func (r *Reply) Write(data []byte) (int, error) {
	r.WriteHeader(http.StatusOK)
	r.Body = append(r.Body, data...)
	return len(data), nil
}

// Serve passes a request to a handler, and returns its reply. Content-Length is left for the platform to set.
func Serve(ctx context.Context, handler http.Handler, r Request) *Reply {
	// The target is not parsed here, so that the handler can refuse a malformed one in the caller's dialect.
	path, query, _ := strings.Cut(r.Target, "?")
	request := &http.Request{
		Method: r.Method, Host: r.Host, RequestURI: r.Target, URL: &url.URL{Opaque: path, RawQuery: query},
		Header: r.Header, RemoteAddr: net.JoinHostPort(r.ClientIP, "0"),
		Body: io.NopCloser(bytes.NewReader(r.Body)), ContentLength: int64(len(r.Body)),
	}
	if r.Secure {
		request.TLS = &tls.ConnectionState{}
	}
	reply := &Reply{header: http.Header{}}
	handler.ServeHTTP(reply, request.WithContext(ctx))
	delete(reply.header, "Content-Length")
	if r.Method == http.MethodHead {
		reply.Body = nil
	}
	return reply
}
