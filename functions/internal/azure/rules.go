package azure

import "github.com/dibsq/dibsq/functions/internal/queue"

const (
	week            = 7 * 24 * 60 * 60
	maxMessageBytes = 64 << 10
)

// limits are Azure's own. They bound what its clients send, and not what they receive.
var limits = queue.Limits{
	Delay:        queue.Range{Name: "visibilitytimeout", Min: 0, Max: week},
	Lease:        queue.Range{Name: "visibilitytimeout", Min: 1, Max: week},
	Extension:    queue.Range{Name: "visibilitytimeout", Min: 0, Max: week},
	Batch:        queue.Range{Name: "numofmessages", Min: 1, Max: 32},
	MessageBytes: maxMessageBytes,
}
