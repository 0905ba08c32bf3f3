// Package queuefile reads a file that declares queues, and makes a deployment match it.
package queuefile

import (
	"bytes"
	"fmt"
	"io"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/dibsq/dibsq/internal/apiv1"
	"github.com/dibsq/dibsq/local/internal/lines"
)

// maxBytes is a limit because the whole file is parsed before anything is applied.
const maxBytes = 4 << 20

// File is a parsed queue file.
type File struct {
	Queues []Queue `json:"queues"`

	name string
	// lines has the line of each field, by a path such as "queues[0].settings.lease_seconds".
	lines map[string]int
}

// Queue is one declared queue. Its fields are those of the JSON API.
type Queue struct {
	Name     string              `json:"name"`
	Settings apiv1.Settings      `json:"settings"`
	Push     *apiv1.PushSettings `json:"push"`
	Messages []apiv1.Draft       `json:"messages"`
}

// Mistake is something wrong in a file, with its place. Line is 0 and Field is empty when they are not known.
type Mistake struct {
	File    string
	Line    int
	Field   string
	Problem string
}

func (m *Mistake) Error() string {
	place := m.File
	if m.Line > 0 {
		place += fmt.Sprintf(", line %d", m.Line)
	}
	if m.Field != "" {
		place += ", " + m.Field
	}
	return place + ": " + m.Problem
}

// Named declares queues by name alone. source says where the names came from, for error messages.
func Named(source string, names []string) *File {
	f := &File{name: source}
	for _, name := range names {
		if name = strings.TrimSpace(name); name != "" {
			f.Queues = append(f.Queues, Queue{Name: name})
		}
	}
	return f
}

// Read parses a file in YAML or JSON, and checks its form. Rehearse checks its values.
func Read(name string, r io.Reader) (*File, error) {
	text, err := io.ReadAll(io.LimitReader(lines.Text(r), maxBytes+1))
	if err != nil {
		return nil, err
	}
	f := &File{name: name, lines: map[string]int{}}
	if len(text) > maxBytes {
		return nil, f.mistake("", "the file is larger than %d MiB; load that many messages with `dibsq send --lines` or `dibsq import`", maxBytes>>20)
	}
	for i, line := range bytes.Split(text, []byte("\n")) {
		if !utf8.Valid(line) {
			return nil, &Mistake{File: name, Line: i + 1, Problem: "the text is not UTF-8; save the file as UTF-8"}
		}
	}
	root, err := parse(name, text)
	if err != nil {
		return nil, err
	}
	if err := f.decode(root, reflect.ValueOf(f).Elem(), ""); err != nil {
		return nil, err
	}
	return f, f.checkRequired()
}

func (f *File) checkRequired() error {
	if f.Queues == nil {
		return f.mistake("", `the file needs a list called "queues"`)
	}
	declaredAt := map[string]string{}
	for i, q := range f.Queues {
		path := queuePath(i)
		switch first, twice := declaredAt[q.Name]; {
		case q.Name == "":
			return f.mistake(path, `a queue needs a "name"`)
		case twice:
			return f.mistake(path+".name", "%q is already declared on line %d", q.Name, f.lines[first])
		case q.Push != nil && q.Push.URL == nil:
			return f.mistake(path+".push", `a push needs a "url"`)
		}
		declaredAt[q.Name] = path
		for j, m := range q.Messages {
			if m.Body == nil {
				return f.mistake(messagePath(i, j), `a message needs a "body"`)
			}
		}
	}
	return nil
}

func queuePath(queue int) string { return fmt.Sprintf("queues[%d]", queue) }

func messagePath(queue, message int) string {
	return fmt.Sprintf("queues[%d].messages[%d]", queue, message)
}

func (f *File) mistake(path, format string, args ...any) *Mistake {
	return &Mistake{File: f.name, Line: f.lines[path], Field: path, Problem: fmt.Sprintf(format, args...)}
}
