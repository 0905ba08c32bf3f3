// Package server hosts the handler in a long-lived process: it listens, bounds
// slow clients and stops cleanly.
package server

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"runtime"
	"runtime/debug"
	"time"
)

const (
	headerTimeout = 10 * time.Second
	readTimeout   = 30 * time.Second
	// writeTimeout runs from the request's headers, so it must cover the longest poll.
	// A client that stops reading is cut off sooner, by stallTimeout.
	writeTimeout   = 90 * time.Second
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 64 << 10
	drainTimeout   = 10 * time.Second
	// The live heap is so small that the garbage collector would run thirty times a second
	// under load. The ballast counts as live, but is never touched, so it is not resident.
	ballastBytes = 12 << 20
)

// Run serves until ctx ends, and then finishes the requests that have started.
func Run(ctx context.Context, l *Listener, handler http.Handler, proxies []netip.Prefix, logger *slog.Logger) error {
	defer runtime.KeepAlive(make([]byte, ballastBytes))
	// An idle server seldom runs the garbage collector, so it would otherwise keep its start-up garbage.
	debug.FreeOSMemory()
	server := &http.Server{
		Handler:           behindProxies(proxies, handler),
		TLSConfig:         l.tls,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       readTimeout,
		WriteTimeout:      writeTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
		// HTTP/2 would put header names in lower case, and Java's MNS client needs "Location".
		Protocols: new(http.Protocols),
	}
	server.Protocols.SetHTTP1(true)

	failed := make(chan error, 1)
	go func() {
		if l.tls != nil {
			failed <- server.ServeTLS(l.listener, "", "")
		} else {
			failed <- server.Serve(l.listener)
		}
	}()
	select {
	case err := <-failed:
		return fmt.Errorf("serve: %w", err)
	case <-ctx.Done():
	}

	logger.Info("stopping")
	drain, stopDraining := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer stopDraining()
	if server.Shutdown(drain) != nil {
		logger.Warn("closing connections that did not finish in time", "waited", drainTimeout)
		return server.Close()
	}
	return nil
}
