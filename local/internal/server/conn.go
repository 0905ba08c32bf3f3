package server

import (
	"errors"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// A client has stallTimeout to take each stallBytes of a reply. One that stops
	// reading would otherwise keep the reply in memory until the request's own deadline.
	stallTimeout = 10 * time.Second
	stallBytes   = 128 << 10
)

// boundedListener limits how many connections are open, and how long each may stall a reply.
type boundedListener struct {
	*net.TCPListener
	stallTimeout time.Duration
	// slots holds one token for each open connection.
	slots  chan struct{}
	closed chan struct{}
	close  func() error
}

func bound(listener *net.TCPListener, connections int, stallTimeout time.Duration) *boundedListener {
	l := &boundedListener{TCPListener: listener, stallTimeout: stallTimeout, slots: make(chan struct{}, connections), closed: make(chan struct{})}
	l.close = sync.OnceValue(func() error {
		close(l.closed)
		return listener.Close()
	})
	return l
}

func (l *boundedListener) Accept() (net.Conn, error) {
	select {
	case l.slots <- struct{}{}:
	case <-l.closed:
		return nil, net.ErrClosed
	}
	tcp, err := l.AcceptTCP()
	if err != nil {
		<-l.slots
		return nil, err
	}
	return &conn{Conn: tcp, tcp: tcp, listener: l}, nil
}

func (l *boundedListener) Close() error { return l.close() }

// conn embeds the interface rather than the TCP connection, whose ReadFrom would bypass Write.
type conn struct {
	net.Conn
	tcp      *net.TCPConn
	listener *boundedListener
	release  sync.Once
	// writeDeadline is the caller's own deadline in Unix nanoseconds, or 0 for none.
	writeDeadline atomic.Int64
}

// SetWriteDeadline applies from the next piece that is written.
func (c *conn) SetWriteDeadline(deadline time.Time) error {
	if deadline.IsZero() {
		c.writeDeadline.Store(0)
	} else {
		c.writeDeadline.Store(deadline.UnixNano())
	}
	return nil
}

func (c *conn) SetDeadline(deadline time.Time) error {
	return errors.Join(c.SetReadDeadline(deadline), c.SetWriteDeadline(deadline))
}

func (c *conn) Write(data []byte) (written int, err error) {
	for piece := range slices.Chunk(data, stallBytes) {
		deadline := time.Now().Add(c.listener.stallTimeout)
		if own := c.writeDeadline.Load(); own != 0 && own < deadline.UnixNano() {
			deadline = time.Unix(0, own)
		}
		_ = c.tcp.SetWriteDeadline(deadline) // It fails only on a closed connection, which Write reports.
		n, err := c.tcp.Write(piece)
		written += n
		if errors.Is(err, os.ErrDeadlineExceeded) {
			// Close will now reset the connection, which frees the kernel's copy of the reply too.
			_ = c.tcp.SetLinger(0)
		}
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// CloseWrite lets net/http deliver a refusal to a client that is still uploading.
func (c *conn) CloseWrite() error { return c.tcp.CloseWrite() }

func (c *conn) Close() error {
	c.release.Do(func() { <-c.listener.slots })
	return c.tcp.Close()
}
