package hosts

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/aws/aws-lambda-go/events"
)

// maxPayloadBytes is Lambda's limit on an event and on a reply.
const maxPayloadBytes = 6 << 20

// FunctionURL serves dist/lambda/bootstrap as we understand a Function URL to.
type FunctionURL struct {
	URL       string
	server    *http.Server
	emulators *emulators
	pusher    *pusher // nil without DIBSQ_PUSH_ALLOW
}

// Lambda starts a FunctionURL on a database. Like the template, it adds the pusher if DIBSQ_PUSH_ALLOW is set.
func Lambda(o Options, database string) (*FunctionURL, error) {
	listener, err := net.Listen("tcp", o.address())
	if err != nil {
		return nil, err
	}
	o.Env = append(slices.Clone(o.Env), "DIBSQ_DB="+database)
	f := &FunctionURL{URL: "http://" + listener.Addr().String()}
	if allowsPush(o.Env) {
		f.pusher = startPusher(o)
		o.Env = append(f.pusher.env(), o.Env...)
	}
	f.emulators = newEmulators(o, maxEmulators)
	f.server = &http.Server{Handler: f, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = f.server.Serve(listener) }() // until Stop
	return f, nil
}

// Stop ends the server and its emulators.
func (f *FunctionURL) Stop() {
	_ = f.server.Close()
	f.emulators.stop()
	if f.pusher != nil {
		f.pusher.stop()
	}
}

// allowsPush uses the variable's last entry in the environment, as a process does.
func allowsPush(env []string) (allowed bool) {
	for _, entry := range env {
		if origins, ok := strings.CutPrefix(entry, "DIBSQ_PUSH_ALLOW="); ok {
			allowed = origins != ""
		}
	}
	return allowed
}

func (f *FunctionURL) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	event, err := eventOf(r)
	if err != nil || len(event) > maxPayloadBytes {
		http.Error(w, "the request is cut short, or too large for Lambda", http.StatusRequestEntityTooLarge)
		return
	}
	response, body, err := f.invoke(event)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	for name, value := range response.Headers {
		w.Header()[name] = []string{value}
	}
	w.WriteHeader(response.StatusCode)
	_, _ = w.Write(body) // the client may have gone
}

func (f *FunctionURL) invoke(event []byte) (response events.LambdaFunctionURLResponse, body []byte, err error) {
	reply, err := f.emulators.invoke(event)
	if err != nil {
		return response, nil, err
	}
	if json.Unmarshal(reply, &response) != nil || response.StatusCode == 0 || len(reply) > maxPayloadBytes {
		return response, nil, fmt.Errorf("the function failed: %.500s", reply)
	}
	if body = []byte(response.Body); response.IsBase64Encoded {
		body, err = base64.StdEncoding.DecodeString(response.Body)
	}
	return response, body, err
}

func eventOf(r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(r.Body, maxPayloadBytes))
	if err != nil {
		return nil, err
	}
	event := events.LambdaFunctionURLRequest{Version: "2.0", Headers: map[string]string{}, Body: string(body)}
	event.RawPath, event.RawQueryString, _ = strings.Cut(r.RequestURI, "?")
	event.RequestContext.HTTP.Method = r.Method
	if event.RequestContext.HTTP.SourceIP, _, err = net.SplitHostPort(r.RemoteAddr); err != nil {
		return nil, err
	}
	for name, values := range r.Header {
		event.Headers[strings.ToLower(name)] = strings.Join(values, ",")
	}
	event.Headers["host"], event.Headers["x-forwarded-proto"] = r.Host, "http"
	contentType := r.Header.Get("Content-Type")
	if isText := strings.HasPrefix(contentType, "text/") || contentType == "application/json"; !isText || !utf8.Valid(body) {
		event.Body, event.IsBase64Encoded = base64.StdEncoding.EncodeToString(body), true
	}
	// Escaping HTML would grow a body of markup sixfold. We assume that Lambda does not.
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	err = encoder.Encode(event)
	return encoded.Bytes(), err
}
