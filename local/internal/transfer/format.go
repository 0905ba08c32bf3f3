// Package transfer exports a deployment's queues as JSON lines, and imports them
// into another. Both directions stream, so their memory does not grow with the messages.
package transfer

import (
	"time"

	"github.com/dibsq/dibsq/internal/apiv1"
)

// formatVersion changes only if an older dibsq would misread an export.
const formatVersion = 1

// An export is one header, then each queue followed by its messages, then one end.
const (
	typeHeader  = "export"
	typeQueue   = "queue"
	typeMessage = "message"
	typeEnd     = "end"
)

// record is one line. Its type decides which of the other fields it has.
type record struct {
	Type string `json:"type"`

	Version int `json:"version,omitempty"`
	// ID is how a queue recognizes an export of which it has already taken a part.
	ID         string    `json:"id,omitempty"`
	ExportedAt time.Time `json:"exported_at,omitzero"`

	Queue    string                 `json:"queue,omitempty"`
	Settings *apiv1.Settings        `json:"settings,omitempty"`
	Message  *apiv1.ImportedMessage `json:"message,omitempty"`
}
