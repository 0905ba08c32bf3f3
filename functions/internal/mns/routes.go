package mns

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/dibsq/dibsq/functions/internal/queue"
)

// routes are keyed by the number of path segments, then by method. Some serve
// several operations, which differ by query or body, so each handler does its own authorizing.
var routes = map[int]map[string]func(*request) error{
	1: { // /queues
		http.MethodGet: (*request).listQueues,
	},
	2: { // /queues/{name}
		http.MethodPut:    (*request).putQueue,
		http.MethodGet:    (*request).getQueue,
		http.MethodDelete: (*request).deleteQueue,
	},
	3: { // /queues/{name}/messages
		http.MethodPost:   (*request).send,
		http.MethodGet:    (*request).receiveOrPeek,
		http.MethodPut:    (*request).changeVisibility,
		http.MethodDelete: (*request).deleteMessages,
	},
}

func (r *request) route() (func(*request) error, error) {
	segments := strings.Split(strings.TrimSuffix(strings.TrimPrefix(r.Path(), "/"), "/"), "/")
	if segments[0] == "topics" {
		return nil, errNoTopics
	}
	run := routes[len(segments)][r.Request.Method]
	if run == nil || segments[0] != "queues" || len(segments) == 3 && segments[2] != "messages" {
		return nil, errInvalidURL
	}
	if len(segments) == 1 {
		return run, nil
	}
	name, err := url.PathUnescape(segments[1])
	if err != nil {
		return nil, errInvalidURL
	}
	if err := queue.CheckName(name); err != nil {
		return nil, err
	}
	r.Queue = name
	return run, nil
}
