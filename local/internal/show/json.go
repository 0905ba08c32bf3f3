package show

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode"
	"unicode/utf16"
)

const indent = "  "

// JSON writes a value. Unlike encoding/json it also escapes DEL, the C1
// controls and the characters that reorder text.
func JSON(w io.Writer, value any) error {
	encoded, err := encode(value, "")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s\n", encoded)
	}
	return err
}

// JSONList writes what JSON writes for a slice, one item at a time, so that a long list need not fit in memory.
type JSONList struct {
	w       io.Writer
	started bool
}

// NewJSONList returns a list that writes nothing until its first item or its end.
func NewJSONList(w io.Writer) *JSONList { return &JSONList{w: w} }

// Add writes an item.
func (l *JSONList) Add(value any) error {
	encoded, err := encode(value, indent)
	if err != nil {
		return err
	}
	before := "["
	if l.started {
		before = ","
	}
	l.started = true
	_, err = fmt.Fprintf(l.w, "%s\n%s%s", before, indent, encoded)
	return err
}

// Close ends the list.
func (l *JSONList) Close() error {
	end := "[]"
	if l.started {
		end = "\n]"
	}
	_, err := fmt.Fprintln(l.w, end)
	return err
}

func encode(value any, prefix string) ([]byte, error) {
	var encoded, safe bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(prefix, indent)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	for _, r := range string(bytes.TrimSpace(encoded.Bytes())) {
		if r == '\n' || unicode.IsGraphic(r) {
			safe.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	return safe.Bytes(), nil
}
