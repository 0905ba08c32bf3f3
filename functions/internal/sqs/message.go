package sqs

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dibsq/dibsq/functions/internal/queue"
)

// groupAttribute is also the system property that holds a standard queue's group
// id. There it orders nothing, so it must not become the message's group.
const groupAttribute = "MessageGroupId"

// properties are the attributes as every dialect sees them.
func (attributes messageAttributes) properties() []queue.Property {
	if len(attributes) == 0 {
		return nil
	}
	properties := make([]queue.Property, 0, len(attributes))
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		value := attributes[name]
		base, label, _ := strings.Cut(value.DataType, ".")
		p := queue.Property{Name: name, Value: value.text(), Type: strings.ToUpper(base), Label: label}
		if base == binaryType {
			p.Value = base64.StdEncoding.EncodeToString(value.BinaryValue)
		}
		properties = append(properties, p)
	}
	return properties
}

func systemProperty(name, value string) queue.Property {
	return queue.Property{Name: name, Value: value, Type: "STRING", System: true}
}

// attributesOf returns the properties that any of the patterns asks for.
func attributesOf(m queue.Message, patterns ...string) messageAttributes {
	var attributes messageAttributes
	for _, p := range m.Properties {
		if p.System || !slices.ContainsFunc(patterns, func(pattern string) bool { return selects(pattern, p.Name) }) {
			continue
		}
		if attributes == nil {
			attributes = messageAttributes{}
		}
		attributes[p.Name] = attributeOf(p)
	}
	return attributes
}

func attributeOf(p queue.Property) attributeValue {
	value := attributeValue{DataType: stringType, StringValue: &p.Value}
	switch p.Type {
	case "NUMBER":
		value.DataType = numberType
	case "BOOLEAN":
		p.Label = cmp.Or(p.Label, "Boolean")
	case "BINARY":
		// Another dialect may have stored text that is not base64, which is then delivered as text.
		if data, err := base64.StdEncoding.DecodeString(p.Value); err == nil && len(data) > 0 {
			value = attributeValue{DataType: binaryType, BinaryValue: data}
		}
	}
	if p.Label != "" {
		value.DataType += "." + p.Label
	}
	return value
}

// systemAttributesOf returns all the system attributes of a received message.
func systemAttributesOf(m queue.Message, fifo bool, region string) map[string]string {
	id, receives := m.ID.String(), m.ReceiveCount
	if m.DeadLetter != nil {
		// In SQS the receive count does not restart in the dead-letter queue.
		receives += m.DeadLetter.ReceiveCount
	}
	attributes := map[string]string{
		"SenderId":                         accountNumber,
		"SentTimestamp":                    strconv.FormatInt(m.SentAt.UnixMilli(), 10),
		"ApproximateFirstReceiveTimestamp": strconv.FormatInt(m.FirstReceivedAt.UnixMilli(), 10),
		"ApproximateReceiveCount":          strconv.FormatInt(receives, 10),
	}
	for _, p := range m.Properties {
		if p.System && (p.Name == traceAttribute || p.Name == groupAttribute) {
			attributes[p.Name] = p.Value
		}
	}
	if m.Origin != "" {
		attributes["DeadLetterQueueSourceArn"] = queueARN(region, m.Origin)
	}
	if m.Group != "" || fifo {
		// FIFO consumers expect a group. A plain message from another dialect is a group of its own.
		attributes[groupAttribute] = cmp.Or(m.Group, id)
	}
	if fifo {
		attributes["MessageDeduplicationId"] = cmp.Or(m.DedupID, id)
		attributes["SequenceNumber"] = sequenceNumber(m)
	}
	return attributes
}

// sequenceNumber has 20 digits as at AWS, so that comparing two as text gives their order too.
func sequenceNumber(m queue.Message) string { return fmt.Sprintf("1%019d", m.Sequence) }
