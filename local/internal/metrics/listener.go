package metrics

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/netutil"
)

// maxConnections is far more than scrapers need, and bounds memory on a port that asks for no key.
const maxConnections = 64

// Listener serves the metrics on a port of their own, because they name queues and need no key.
type Listener struct {
	*metrics
	listener net.Listener
	server   http.Server
}

// Listen binds address. droppedLogs returns how many log records have been dropped.
func Listen(address string, droppedLogs func() int64) (*Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --metrics-listen HOST:PORT", err)
	}
	return &Listener{
		metrics: newMetrics(droppedLogs), listener: netutil.LimitListener(listener, maxConnections),
		server: http.Server{ReadTimeout: 10 * time.Second, WriteTimeout: 2 * scrapeTimeout, IdleTimeout: 5 * time.Minute, MaxHeaderBytes: 64 << 10},
	}, nil
}

// URL is the address to scrape.
func (l *Listener) URL() string { return "http://" + l.listener.Addr().String() + "/metrics" }

// Start serves in the background, until Close.
func (l *Listener) Start(source Source) {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", &scraper{metrics: l.metrics, Source: source, running: make(chan struct{}, maxScrapes)})
	l.server.Handler, l.server.ErrorLog = mux, slog.NewLogLogger(source.Logger.Handler(), slog.LevelWarn)
	go func() { _ = l.server.Serve(l.listener) }() // If the port fails, the scraper reports it.
}

// Close stops serving and frees the port, whether or not Start was called.
func (l *Listener) Close() {
	_ = l.server.Close()
	_ = l.listener.Close()
}
