package client

import (
	"context"
	"time"

	"github.com/dibsq/dibsq/internal/apiv1"
)

// Draft is a message to send. Zero fields get the queue's defaults, and durations
// are rounded up to whole seconds.
type Draft struct {
	// Body is UTF-8 text. Encode binary data as base64.
	Body string
	// Delay hides the message at first. If it is negative, the queue's own delay does not apply either.
	Delay time.Duration
	// TTL is the time to live. If it is negative, the message never expires.
	TTL time.Duration
	// Priority goes from 1, the most urgent, to 16. The default is 8.
	Priority int
	// Group names the messages that are delivered one at a time, in the order of their sends.
	Group string
	// DedupID makes another send with the same id store nothing, within the queue's [Settings.DedupWindow].
	DedupID    string
	Properties []Property
}

// Property is a named value that travels beside a message's body.
type Property struct {
	Name, Value string
	// Type is "STRING" if it is left empty. The value of a "BINARY" property is base64.
	Type string
	// System marks what MNS and SQS keep apart from the user's own properties, such as a trace header.
	System bool
}

// Sent is the result of a send.
type Sent struct {
	ID string
	// Duplicate is set if the message was already stored, under its DedupID or by
	// a try of this call that lost its reply. ID is then the stored message's.
	Duplicate bool
	// Err is why [Client.SendBatch] could not store this message.
	Err error
}

// Send stores a message, and returns once it is on disk.
func (c *Client) Send(ctx context.Context, queue string, draft Draft) (Sent, error) {
	sent, err := c.api.Send(ctx, queue, draft.wire())
	return Sent{ID: sent.ID, Duplicate: sent.Duplicate}, public(err)
}

// SendBatch stores up to 32 messages in one call, in order, and returns a result
// for each. One message can be refused while the others are stored, so check each [Sent.Err].
func (c *Client) SendBatch(ctx context.Context, queue string, drafts []Draft) ([]Sent, error) {
	batch := make([]apiv1.Draft, len(drafts))
	for i, draft := range drafts {
		batch[i] = draft.wire()
	}
	results, err := c.api.SendBatch(ctx, queue, batch)
	if err != nil {
		return nil, public(err)
	}
	sent := make([]Sent, len(results))
	for i, result := range results {
		if result.Problem != nil {
			sent[i].Err = public(result.Problem)
		} else if result.Sent != nil {
			sent[i] = Sent{ID: result.Sent.ID, Duplicate: result.Sent.Duplicate}
		}
	}
	return sent, nil
}

func (d Draft) wire() apiv1.Draft {
	draft := apiv1.Draft{
		Body: &d.Body, DelaySeconds: optionalSeconds(d.Delay, 0), TTLSeconds: optionalSeconds(d.TTL, -1),
		Priority: optional(d.Priority), Group: d.Group, DedupID: d.DedupID,
	}
	for _, p := range d.Properties {
		draft.Properties = append(draft.Properties, apiv1.Property{Name: p.Name, Value: p.Value, Type: p.Type, System: p.System})
	}
	return draft
}
