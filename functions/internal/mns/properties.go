package mns

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dibsq/dibsq/functions/internal/ascii"
	"github.com/dibsq/dibsq/functions/internal/queue"
	"github.com/dibsq/dibsq/functions/internal/xmldoc"
)

const (
	maxProperties          = 50
	maxPropertyNameLength  = 256
	maxPropertyValueLength = 4096
)

// propertyKind is one of a message's two lists of properties.
type propertyKind struct {
	list, entry string
	system      bool
	isName      func(string) bool
	types       []string
}

var (
	userProperties   = propertyKind{"UserProperties", "PropertyValue", false, isUserName, []string{"STRING", "NUMBER", "BOOLEAN", "BINARY"}}
	systemProperties = propertyKind{"SystemProperties", "SystemPropertyValue", true, isSystemName, []string{"STRING"}}
)

var userNameCharacters = ascii.SetOf(ascii.Letters, ascii.Digits, "_-.")

func isUserName(name string) bool {
	return name != "" && len(name) <= maxPropertyNameLength && userNameCharacters.Spans(name) && ascii.OnlySeparates(name, ".")
}

// isSystemName reports whether MNS's clients know a system property. The Java
// client throws on any other, so those that SQS sets are not delivered.
func isSystemName(name string) bool {
	return slices.Contains([]string{"traceparent", "tracestate", "baggage", "DLQMessageType", "DLQSourceArn", "DLQOriginMessageId"}, name)
}

func readProperties(read *xmldoc.Reader, message *xmldoc.Element) []queue.Property {
	return slices.Concat(userProperties.read(read, message), systemProperties.read(read, message))
}

func (kind propertyKind) read(read *xmldoc.Reader, message *xmldoc.Element) []queue.Property {
	entries := read.List(read.Child(message, kind.list), kind.entry)
	if len(entries) > maxProperties {
		read.Reject(kind.list, "holds at most 50 properties")
		return nil
	}
	var properties []queue.Property
	for _, entry := range entries {
		p := queue.Property{
			Name: read.Word(entry, "Name"), Value: read.Text(entry, "Value"),
			Type: cmp.Or(strings.ToUpper(read.Word(entry, "Type")), "STRING"), System: kind.system,
		}
		switch {
		case !kind.isName(p.Name) || hasProperty(properties, p.Name):
			read.Reject(kind.entry, "has a Name that is repeated or not allowed")
		case utf8.RuneCountInString(p.Value) > maxPropertyValueLength:
			read.Reject(kind.entry, "has a Value of more than 4096 characters")
		case !slices.Contains(kind.types, p.Type):
			read.Reject(kind.entry, "has a Type other than "+strings.Join(kind.types, ", "))
		}
		properties = append(properties, p)
	}
	return properties
}

func hasProperty(properties []queue.Property, name string) bool {
	return slices.ContainsFunc(properties, func(p queue.Property) bool { return p.Name == name })
}

// writeProperties must come last in a message, and write the user's properties
// last of all, because the PHP client reads nothing after them.
func (r *request) writeProperties(w *xmldoc.Writer, m queue.Message) {
	var system, user []queue.Property
	if m.Origin != "" {
		system = r.deadLetterProperties(m)
	}
	for _, p := range m.Properties {
		if !p.System {
			user = append(user, p)
		} else if isSystemName(p.Name) && !hasProperty(system, p.Name) {
			system = append(system, p)
		}
	}
	systemProperties.write(w, system)
	userProperties.write(w, user)
}

// deadLetterProperties say where a dead letter came from. MNS documents their
// names but not their values. A moved message keeps its id here.
func (r *request) deadLetterProperties(m queue.Message) []queue.Property {
	reason := "max-receives" // format 1 recorded no reason, and had no other
	if m.DeadLetter != nil {
		reason = m.DeadLetter.Reason
	}
	return []queue.Property{
		{Name: "DLQMessageType", Value: reason, Type: "STRING"},
		{Name: "DLQSourceArn", Value: "acs:mns:" + r.Accounts.Region + ":" + r.Account + ":/queues/" + m.Origin, Type: "STRING"},
		{Name: "DLQOriginMessageId", Value: upperHex(m.ID[:]), Type: "STRING"},
	}
}

// write puts white space after the list's opening tag, without which the Python
// client crashes, and after each closing tag, since the PHP client skips a node there.
func (kind propertyKind) write(w *xmldoc.Writer, properties []queue.Property) {
	if len(properties) == 0 {
		return
	}
	field := func(name, text string) {
		w.Text(name, text)
		w.Space()
	}
	w.Element(kind.list, func() {
		w.Space()
		for _, p := range properties {
			w.Element(kind.entry, func() {
				field("Name", p.Name)
				field("Value", p.Value)
				field("Type", p.Type)
			})
			w.Space()
		}
	})
}
