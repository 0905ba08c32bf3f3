package hosts

import (
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/dibsq/dibsq/test/internal/harness"
)

// ReserveAddress picks a loopback port for a program that does not report which port it got.
//
// It leaves a connection to the port in TIME_WAIT. For the next minute the kernel then
// gives the port to nobody who asks for a free one, but a server can still bind it by number.
func ReserveAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	address := listener.Addr().String()
	client, err := net.Dial("tcp", address)
	if err != nil {
		return "", err
	}
	accepted, err := listener.Accept()
	if err == nil {
		err = accepted.Close() // The end that closes first is the one that waits.
	}
	return address, errors.Join(err, client.Close())
}

// retryStart tries a few times to start a server on reserved ports. A child that a parallel
// test has just forked holds a copy of ReserveAddress's listener until it calls exec, and
// a server that finds its port taken exits.
func retryStart(start func() (Host, error)) (host Host, err error) {
	for range 3 {
		if host, err = start(); err == nil {
			break
		}
	}
	return host, err
}

// awaitAnswer waits for any HTTP reply. A connection alone proves nothing, since that copy of the listener accepts one too.
func awaitAnswer(p *harness.Process, url string) error {
	for deadline := time.After(time.Minute); ; {
		if reply, err := harness.Client.Get(url); err == nil {
			return reply.Body.Close()
		}
		select {
		case <-time.After(2 * time.Millisecond):
			continue
		case <-p.Exited():
		case <-deadline:
			p.Kill()
		}
		return fmt.Errorf("%s did not listen: %s", p.Cmd, p.Output())
	}
}
