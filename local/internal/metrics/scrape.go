package metrics

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"log/slog"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/expfmt"

	"github.com/dibsq/dibsq/functions"
	"github.com/dibsq/dibsq/internal/apiv1"
	"github.com/dibsq/dibsq/sql/store"
)

const (
	// scrapeTimeout bounds the wait for the database, and then the wait for the scraper to read.
	scrapeTimeout = 30 * time.Second
	// maxScrapes bounds the memory of concurrent scrapes. It allows for a pair of Prometheus servers.
	maxScrapes = 2
)

var pushStates = []string{apiv1.PushActive, apiv1.PushPaused, apiv1.PushBackingOff, apiv1.PushNotAllowed}

// Source is what a scrape reads.
type Source struct {
	// Handler is a function because a test server replaces its handler at each reset.
	Handler  func() *functions.Handler
	Accounts []functions.Account
	// Store is nil unless the database can measure its size.
	Store  store.Measurer
	Logger *slog.Logger
}

// scraper serves /metrics.
type scraper struct {
	*metrics
	Source
	running chan struct{}
}

func (s *scraper) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	select {
	case s.running <- struct{}{}:
		defer func() { <-s.running }()
	default:
		http.Error(w, "too many scrapes are running", http.StatusServiceUnavailable)
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), scrapeTimeout)
	defer cancel()

	var body io.Writer = w
	w.Header().Set("Content-Type", string(expfmt.NewFormat(expfmt.TypeTextPlain)))
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.Header().Set("Content-Encoding", "gzip")
		zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // It fails only for an unknown level.
		defer zipped.Close()
		body = zipped
	}
	page := &page{bufio.NewWriterSize(body, 64<<10)}
	defer page.Flush()

	// When the database fails, the other metrics matter all the more, so the scrape still succeeds.
	handler := s.Handler()
	queues, err := s.readQueues(ctx, handler)
	page.queueSeries(queues)
	err = cmp.Or(err, s.writeStore(ctx, page, handler))
	page.gauge("dibsq_database_up", "1 if this scrape could read the database.", boolean(err == nil))
	if err != nil && r.Context().Err() == nil {
		s.Logger.Warn("a scrape could not read the database", "error", err)
	}
	families, _ := s.registry.Gather() // It returns whatever it could gather.
	for _, family := range families {
		_, _ = expfmt.MetricFamilyToText(page, family) // A scraper that has gone cannot be told.
	}
}

// queue is what one scrape reports about one queue.
type queue struct {
	// labels is the text `account="a",queue="q"`.
	labels string
	counts *functions.Counts
	events *events
	push   *functions.PushState
}

func (s *scraper) readQueues(ctx context.Context, handler *functions.Handler) ([]queue, error) {
	// This comes before the listing, so a queue that is here and not in the listing has been deleted.
	unlisted := s.queues.snapshot()
	states, err := handler.PushStates(ctx)
	if err != nil {
		return nil, err
	}
	pushes := make(map[queueKey]*functions.PushState, len(states))
	for i, state := range states {
		pushes[queueKey{state.Account, state.Queue}] = &states[i]
	}

	var queues []queue
	var none events
	for _, account := range s.Accounts {
		counts, err := handler.Counts(ctx, account.Name)
		if err != nil {
			return nil, err
		}
		for i, c := range counts {
			key := queueKey{account.Name, c.Queue}
			labels := "account=" + strconv.Quote(key.account) + ",queue=" + strconv.Quote(key.queue)
			q := queue{labels: labels, counts: &counts[i], events: &none, push: pushes[key]}
			if seen, ok := unlisted[key]; ok {
				q.events = new(seen)
				delete(unlisted, key)
			}
			queues = append(queues, q)
		}
	}
	s.queues.forget(unlisted)
	return queues, nil
}

func (s *scraper) writeStore(ctx context.Context, page *page, handler *functions.Handler) error {
	room := handler.Room(ctx)
	if room != nil && !errors.Is(room, store.ErrFull) {
		return room
	}
	page.gauge("dibsq_store_full", "1 while sends are refused because the store is full.", boolean(room != nil))
	if s.Store == nil {
		return nil
	}
	used, free, err := s.Store.Measure(ctx)
	if err != nil {
		return err
	}
	page.gauge("dibsq_store_used_bytes", "Bytes of the database that hold data.", used)
	if free != math.MaxInt64 {
		page.gauge("dibsq_store_free_bytes", "Bytes that the disk still has for new messages.", free)
	}
	return nil
}

func boolean(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
