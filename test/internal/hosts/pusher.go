package hosts

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"time"
)

const (
	// defaultSchedule is quicker than the template's minute, so that a developer need not wait for a retry.
	defaultSchedule = 5 * time.Second
	// scheduledEvent is the Input of the template's schedule.
	scheduledEvent = `{"dibsq": "push"}`
	pusherPath     = "/2015-03-31/functions/pusher/invocations"
)

// pusher stands in for the template's second function, with its schedule and
// with Lambda's asynchronous Invoke API. As in the template, one instance runs at a time.
type pusher struct {
	emulators *emulators
	api       *httptest.Server
	// events holds at most one event that waits for the instance. More would find nothing to do.
	events        chan []byte
	stopping, end chan struct{}
}

func startPusher(o Options) *pusher {
	o.Env = append(slices.Clone(o.Env), "AWS_LAMBDA_FUNCTION_TIMEOUT=900")
	p := &pusher{emulators: newEmulators(o, 1), events: make(chan []byte, 1), stopping: make(chan struct{}), end: make(chan struct{})}
	p.api = httptest.NewServer(p)
	go p.run(o)
	return p
}

// env points a function at this pusher. The made-up credentials replace any that the developer has.
func (p *pusher) env() []string {
	return []string{
		"DIBSQ_PUSHER_URL=" + p.api.URL + pusherPath, "AWS_REGION=us-east-1",
		"AWS_ACCESS_KEY_ID=bridge-key", "AWS_SECRET_ACCESS_KEY=bridge-secret", "AWS_SESSION_TOKEN=bridge-token",
	}
}

// ServeHTTP takes an asynchronous invocation. It does not check the signature.
func (p *pusher) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	event, err := io.ReadAll(io.LimitReader(r.Body, maxPayloadBytes))
	if err != nil || r.Method != http.MethodPost || r.URL.Path != pusherPath || r.Header.Get("X-Amz-Invocation-Type") != "Event" {
		http.Error(w, "this is not an asynchronous invocation of the pusher", http.StatusBadRequest)
		return
	}
	select {
	case p.events <- event:
	default:
	}
	w.WriteHeader(http.StatusAccepted)
}

func (p *pusher) run(o Options) {
	defer close(p.end)
	schedule := time.NewTicker(cmp.Or(o.Schedule, defaultSchedule))
	defer schedule.Stop()
	for {
		event := []byte(scheduledEvent)
		select {
		case <-p.stopping:
			return
		case event = <-p.events:
		case <-schedule.C:
		}
		if _, err := p.emulators.invoke(event); err != nil && o.Log != nil {
			fmt.Fprintln(o.Log, "the pusher was not invoked:", err)
		}
	}
}

func (p *pusher) stop() {
	p.api.Close()
	close(p.stopping)
	p.emulators.stop()
	<-p.end
}
