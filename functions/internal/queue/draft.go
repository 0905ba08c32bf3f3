package queue

import (
	"cmp"
	"encoding/hex"

	"github.com/google/uuid"
)

const defaultPriority = 8

// Draft is a message to send. A nil Delay or TTL is taken from the queue's settings.
type Draft struct {
	Body       string
	Properties []Property
	Priority   *int64
	Delay      *int64
	TTL        *int64
	// MayExpireHidden admits a delay that outlasts the time to live.
	MayExpireHidden bool

	// Group, unless empty, puts the message behind the others of that group.
	Group string
	// DedupID, unless empty, makes later sends with that id store nothing, for the queue's Dedup seconds.
	DedupID string
	// DedupInGroup limits that to sends to the same group.
	DedupInGroup bool
	// RequestID does the same for a draft without a DedupID, but only against a repeat with equal content.
	RequestID string
	// Origin is only stored by Import.
	Origin string
}

// Size is what counts against a queue's size limit.
func (d Draft) Size() int64 {
	size := len(d.Body)
	for _, p := range d.Properties {
		if !p.System {
			size += p.size()
		}
	}
	return int64(size)
}

func (d Draft) check(limits *Limits) error {
	return cmp.Or(
		checkText("the text", d.Body), PriorityRange.Check(d.Priority), limits.Delay.Check(d.Delay), TTLRange.Check(d.TTL),
		CheckGroup(d.Group), checkLabel("the deduplication id", d.DedupID), checkProperties(d.Properties))
}

// draftRow is a draft as the statements that insert a batch read it.
type draftRow struct {
	UUID     string `json:"uuid"`
	Priority int64  `json:"priority"`
	Group    string `json:"group,omitempty"`
	// Rank rises through the batch from 1, and is left out of a plain message.
	Rank int `json:"rank,omitempty"`
	// The properties start at At in the batch's content, and the body follows them.
	At              int `json:"at"`
	PropertiesBytes int `json:"properties_bytes"`
	BodyAt          int `json:"body_at"`
	BodyBytes       int `json:"body_bytes"`
}

// content is the properties and bodies of a batch, end to end.
type content []byte

// newContent is never empty, since any part of an empty blob is NULL.
func newContent(size int64) content { return make(content, 1, 1+size) }

// add appends the draft that has a place in its batch. SQL counts bytes from 1.
func (c *content) add(d Draft, id uuid.UUID, place int) draftRow {
	row := draftRow{UUID: hex.EncodeToString(id[:]), Priority: valueOr(d.Priority, defaultPriority), Group: d.Group, At: len(*c) + 1}
	if d.Group != "" {
		row.Rank = place + 1
	}
	*c = appendProperties(*c, d.Properties)
	row.BodyAt, row.BodyBytes = len(*c)+1, len(d.Body)
	row.PropertiesBytes = row.BodyAt - row.At
	*c = append(*c, d.Body...)
	return row
}
