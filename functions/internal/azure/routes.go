package azure

import (
	"net/http"
	"strings"
)

// level is what an operation acts on, by its letter in an account SAS.
type level string

const (
	serviceLevel level = "s"
	queueLevel   level = "c"
	messageLevel level = "o"
)

// operation is one call of the protocol. accountSAS and queueSAS list the
// permission letters of which a SAS of that kind needs one. An empty list means
// that no such SAS can make the call.
type operation struct {
	name       string
	level      level
	accountSAS string
	queueSAS   string
	readOnly   bool
	run        func(*request) error
}

var (
	getMetadata = operation{"GetQueueMetadata", queueLevel, "r", "r", true, (*request).getMetadata}
	getACL      = operation{"GetQueueACL", queueLevel, "", "", true, (*request).getACL}
)

// routes are by resource, then by method.
var routes = map[string]map[string]operation{
	"/?comp=list": {
		http.MethodGet: {"ListQueues", serviceLevel, "l", "", true, (*request).listQueues},
	},
	"/?comp=properties": {
		http.MethodGet: {"GetServiceProperties", serviceLevel, "r", "", true, (*request).getServiceProperties},
		http.MethodPut: {"SetServiceProperties", serviceLevel, "w", "", false, (*request).setServiceProperties},
	},
	"/?comp=stats": {
		http.MethodGet: {"GetServiceStats", serviceLevel, "r", "", true, (*request).getServiceStats},
	},
	"/?comp=userdelegationkey": {
		http.MethodPost: {"GetUserDelegationKey", serviceLevel, "", "", true, func(*request) error { return errNoEntraID }},
	},
	"/queue": {
		http.MethodPut:    {"CreateQueue", queueLevel, "cw", "", false, (*request).createQueue},
		http.MethodDelete: {"DeleteQueue", queueLevel, "d", "", false, (*request).deleteQueue},
	},
	"/queue?comp=metadata": {
		http.MethodGet:  getMetadata,
		http.MethodHead: getMetadata,
		http.MethodPut:  {"SetQueueMetadata", queueLevel, "w", "", false, (*request).setMetadata},
	},
	"/queue?comp=acl": {
		http.MethodGet:  getACL,
		http.MethodHead: getACL,
		http.MethodPut:  {"SetQueueACL", queueLevel, "", "", false, (*request).setACL},
	},
	"/queue/messages": {
		http.MethodPost:   {"PutMessage", messageLevel, "a", "a", false, (*request).putMessage},
		http.MethodGet:    {"GetMessages", messageLevel, "p", "p", false, (*request).getMessages},
		http.MethodDelete: {"ClearMessages", messageLevel, "d", "", false, (*request).clearMessages},
	},
	"/queue/messages?peekonly": {
		http.MethodGet: {"PeekMessages", messageLevel, "r", "r", true, (*request).peekMessages},
	},
	"/queue/messages/id": {
		http.MethodPut:    {"UpdateMessage", messageLevel, "u", "u", false, (*request).updateMessage},
		http.MethodDelete: {"DeleteMessage", messageLevel, "p", "p", false, (*request).deleteMessage},
	},
}

var resourceByDepth = []string{"/", "/queue", "/queue/messages", "/queue/messages/id"}

func (r *request) route() (operation, error) {
	if err := r.checkService(); err != nil {
		return operation{}, err
	}
	depth := len(r.segments)
	if depth >= len(resourceByDepth) || depth > 1 && !strings.EqualFold(r.segments[1], "messages") {
		return operation{}, errInvalidURI
	}
	resource := resourceByDepth[depth]
	comp := r.query.Get("comp")
	if r.query.Has("comp") {
		resource += "?comp=" + strings.ToLower(comp)
	}
	if peek := r.query.Get("peekonly"); depth == 2 && r.query.Has("peekonly") {
		if strings.EqualFold(peek, "true") {
			resource += "?peekonly"
		} else if !strings.EqualFold(peek, "false") {
			// Treating it as false would lease messages that the caller meant to look at.
			return operation{}, invalidParameter("peekonly", peek, "it must be true or false")
		}
	}
	methods, known := routes[resource]
	switch {
	case !known && r.query.Has("comp"):
		return operation{}, invalidParameter("comp", comp, "this resource has no such component")
	case !known:
		return operation{}, errInvalidURI
	}
	op, allowed := methods[r.Request.Method]
	if !allowed {
		return operation{}, errUnsupportedVerb
	}
	return op, nil
}
