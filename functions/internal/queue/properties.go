package queue

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	maxProperties         = 64
	maxPropertyNameLength = 256
	// maxSystemBytes bounds the system properties, which do not count against a queue's size limit.
	maxSystemBytes = 64 << 10
)

var propertyTypes = []string{"STRING", "NUMBER", "BOOLEAN", "BINARY"}

// Property is a named value that travels beside the body. The JSON names are those that format 1 stored.
type Property struct {
	Name string `json:"name"`
	// Value is in base64 if Type is BINARY.
	Value  string `json:"value"`
	Type   string `json:"type"`
	System bool   `json:"system,omitempty"`
	// Label refines Type, as "java.lang.Long" does in SQS's "Number.java.lang.Long".
	Label string `json:"label,omitempty"`
}

func (p Property) size() int {
	size := len(p.Value)
	if p.Type == "BINARY" {
		size = size*3/4 - strings.Count(p.Value[max(0, size-2):], "=")
	}
	if p.Label != "" {
		size += len(".") + len(p.Label)
	}
	return len(p.Name) + len(p.Type) + size
}

func checkProperties(properties []Property) error {
	if len(properties) > maxProperties {
		return InvalidError(fmt.Sprintf("a message has %d properties at most", maxProperties))
	}
	systemBytes := 0
	for i, p := range properties {
		if p.System {
			systemBytes += p.size()
		}
		switch {
		case p.Name == "" || max(utf8.RuneCountInString(p.Name), utf8.RuneCountInString(p.Label)) > maxPropertyNameLength:
			return InvalidError(fmt.Sprintf("a property's name has 1 to %d characters, and its label no more", maxPropertyNameLength))
		case slices.ContainsFunc(properties[:i], func(other Property) bool { return other.Name == p.Name && other.System == p.System }):
			return InvalidError(fmt.Sprintf("the property %q is given twice", p.Name))
		case !slices.Contains(propertyTypes, p.Type):
			return InvalidError(fmt.Sprintf("the type of the property %q must be one of %s", p.Name, strings.Join(propertyTypes, ", ")))
		case systemBytes > maxSystemBytes:
			return InvalidError(fmt.Sprintf("the system properties add up to more than %d bytes", maxSystemBytes))
		}
		if err := cmp.Or(checkText("a property's name", p.Name), checkText("a property's value", p.Value), checkText("a property's label", p.Label)); err != nil {
			return err
		}
	}
	return nil
}

// appendProperties stores each property as a byte for System and then four texts,
// each after its length. JSON could double a value, and so pass a Durable Object's limit on a row.
func appendProperties(stored []byte, properties []Property) []byte {
	for _, p := range properties {
		stored = append(stored, byte(flag(p.System)))
		for _, text := range [...]string{p.Name, p.Type, p.Label, p.Value} {
			stored = append(binary.AppendUvarint(stored, uint64(len(text))), text...)
		}
	}
	return stored
}

func parseProperties(stored []byte) (properties []Property, err error) {
	if len(stored) > 0 && stored[0] == '[' { // format 1
		err = json.Unmarshal(stored, &properties)
		return properties, err
	}
	for len(stored) > 0 {
		p := Property{System: stored[0] == 1}
		stored = stored[1:]
		for _, text := range [...]*string{&p.Name, &p.Type, &p.Label, &p.Value} {
			length, width := binary.Uvarint(stored)
			if width <= 0 || length > uint64(len(stored)-width) {
				return nil, errors.New("they are cut short")
			}
			*text, stored = string(stored[width:][:length]), stored[width:][length:]
		}
		properties = append(properties, p)
	}
	return properties, nil
}
