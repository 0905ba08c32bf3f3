package server

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/url"
	"strconv"
)

// maxConnections bounds memory under a flood. Further clients wait in the kernel's backlog.
const maxConnections = 16384

// Listener is a bound port, with its certificate if it serves HTTPS.
type Listener struct {
	listener net.Listener
	address  *net.TCPAddr
	tls      *tls.Config
}

// Listen binds address. It serves HTTPS if certFile is not empty.
func Listen(address, certFile, keyFile string) (*Listener, error) {
	l := &Listener{}
	if certFile != "" || keyFile != "" {
		certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err != nil {
			return nil, fmt.Errorf("--tls-cert %q and --tls-key %q: %w", certFile, keyFile, err)
		}
		l.tls = &tls.Config{Certificates: []tls.Certificate{certificate}}
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen HOST:PORT", err)
	}
	l.listener, l.address = bound(listener.(*net.TCPListener), maxConnections, stallTimeout), listener.Addr().(*net.TCPAddr)
	return l, nil
}

// Close frees the port. It is safe to call after Run, which does the same.
func (l *Listener) Close() { _ = l.listener.Close() }

// IsLoopback reports whether only this machine can connect.
func (l *Listener) IsLoopback() bool { return l.address.IP.IsLoopback() }

// URL is where a client on this machine connects.
func (l *Listener) URL() *url.URL {
	endpoint := &url.URL{Scheme: "http", Host: l.address.String()}
	if l.tls != nil {
		endpoint.Scheme = "https"
	}
	if l.address.IP.IsUnspecified() {
		endpoint.Host = net.JoinHostPort("127.0.0.1", strconv.Itoa(l.address.Port))
	}
	return endpoint
}
