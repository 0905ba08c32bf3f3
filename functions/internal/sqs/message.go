package sqs

import (
	"encoding/base64"
	"slices"
	"strconv"

	"github.com/dibsq/dibsq/functions/internal/queue"
)

// groupAttribute is also the system property that holds a standard queue's group
// id. There it orders nothing, so it must not become the message's group.
const groupAttribute = "MessageGroupId"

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
	case "BINARY":
		// Another dialect may have stored text that is not base64, which is then delivered as text.
		if data, err := base64.StdEncoding.DecodeString(p.Value); err == nil && len(data) > 0 {
			value = attributeValue{DataType: binaryType, BinaryValue: data}
		}
	}
	return value
}

// systemAttributesOf returns all the system attributes of a received message.
func systemAttributesOf(m queue.Message, fifo bool, region string) map[string]string {
	id, receives := m.ID.String(), m.ReceiveCount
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
	if fifo {
		attributes[groupAttribute] = id
	}
	return attributes
}
