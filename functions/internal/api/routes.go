package api

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/dibsq/dibsq/functions/internal/queue"
	"github.com/dibsq/dibsq/internal/apiv1"
)

type operation struct {
	name       string
	run        func(*request) error
	parameters []string
}

// routes are by path, then by method. Receipts travel in bodies, out of proxies' logs.
var routes = map[string]map[string]operation{
	"queues": {
		http.MethodGet: {"ListQueues", (*request).listQueues, []string{"prefix", "cursor", "limit"}},
	},
	"queues/{queue}": {
		http.MethodPut:    {"CreateQueue", (*request).createQueue, nil},
		http.MethodGet:    {"GetQueue", (*request).getQueue, nil},
		http.MethodPatch:  {"SetQueue", (*request).setQueue, nil},
		http.MethodDelete: {"DeleteQueue", (*request).deleteQueue, nil},
	},
	"queues/{queue}/messages": {
		http.MethodPost: {"Send", (*request).send, nil},
		http.MethodGet:  {"Browse", (*request).browse, []string{"cursor", "limit"}},
	},
	"queues/{queue}/batch":   {http.MethodPost: {"SendBatch", (*request).sendBatch, nil}},
	"queues/{queue}/receive": {http.MethodPost: {"Receive", (*request).receive, nil}},
	"queues/{queue}/extend":  {http.MethodPost: {"Extend", (*request).extend, nil}},
	"queues/{queue}/delete":  {http.MethodPost: {"Delete", (*request).deleteMessage, nil}},
	"queues/{queue}/purge":   {http.MethodPost: {"Purge", (*request).purge, nil}},
	"queues/{queue}/redrive": {http.MethodPost: {"Redrive", (*request).redrive, nil}},

	"testing/advance": {http.MethodPost: {"AdvanceClock", (*request).advanceClock, nil}},
	"testing/reset":   {http.MethodPost: {"Reset", (*request).resetServer, nil}},
}

func (r *request) route() (operation, error) {
	segments := strings.Split(strings.TrimSuffix(strings.TrimPrefix(r.Path(), apiv1.Root), "/"), "/")
	var name string
	namesQueue := len(segments) > 1 && segments[0] == "queues"
	if namesQueue {
		name, segments[1] = segments[1], "{queue}"
	}
	methods, known := routes[strings.Join(segments, "/")]
	if !known {
		return operation{}, problem(http.StatusNotFound, apiv1.CodeNoRoute, "there is no such path")
	}
	op, allowed := methods[r.Request.Method]
	if !allowed {
		allow := strings.Join(slices.Sorted(maps.Keys(methods)), ", ")
		r.SetHeader("Allow", allow)
		return operation{}, problem(http.StatusMethodNotAllowed, apiv1.CodeNoRoute, "this path takes only "+allow)
	}
	if namesQueue {
		if err := queue.CheckName(name); err != nil {
			return operation{}, err
		}
		r.Queue = name
	}
	return op, nil
}
