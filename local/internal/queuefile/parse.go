package queuefile

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"
)

// parse returns a file's syntax tree. JSON has a parser of its own because YAML's
// refuses its comments, and the "\ud83d\ude00" that many programs write for an emoji.
func parse(name string, text []byte) (*yaml.Node, error) {
	var root *yaml.Node
	// The parser needs a line break to end a comment on the last line.
	value, err := hujson.Parse(append(slices.Clip(text), '\n'))
	if err == nil {
		root = (&jsonSource{text: text, line: 1}).node(value)
	} else if !strings.HasPrefix(strings.ToLower(filepath.Ext(name)), ".json") {
		root, err = parseYAML(text)
	}
	if err == nil {
		// This finds repeated keys, and aliases that loop or multiply.
		err = root.Decode(new(any))
	}
	if err != nil {
		return nil, syntaxMistake(name, text, err)
	}
	return root, nil
}

func parseYAML(text []byte) (*yaml.Node, error) {
	root := &yaml.Node{Kind: yaml.MappingNode}
	for decoder, found := yaml.NewDecoder(bytes.NewReader(text)), false; ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, err
		case isNull(document.Content[0]):
		case found:
			return nil, errors.New("line " + strconv.Itoa(document.Line) + `: a second document starts here; put all the queues in one "queues" list`)
		default:
			root, found = document.Content[0], true
		}
	}
}

// Both parsers give the line only as a part of their message.
var syntaxError = regexp.MustCompile(`^(?:yaml: |hujson: )?(?:unmarshal errors:\s*)?(?:line (\d+)(?:, column \d+)?: )?(.*)`)

func syntaxMistake(name string, text []byte, err error) *Mistake {
	parts := syntaxError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1]) // 0 if there is none
	if strings.Contains(parts[2], "cannot start any token") {
		line = max(line, 1) // The parser leaves out the number of the first line.
		parts[2] += "; indent with spaces rather than tabs, and quote text that starts with @, ` or %"
	}
	// Text that was pasted from a web page can look right and still not parse.
	if before, _, found := bytes.Cut(text, []byte("\u00A0")); found {
		parts[2] += "; note that line " + strconv.Itoa(1+bytes.Count(before, []byte("\n"))) + " has a no-break space"
	}
	return &Mistake{File: name, Line: line, Problem: parts[2]}
}

// jsonSource converts JSON to YAML's tree, counting lines as it moves through the text.
type jsonSource struct {
	text         []byte
	offset, line int
}

func (s *jsonSource) node(value hujson.Value) *yaml.Node {
	s.line += bytes.Count(s.text[s.offset:value.StartOffset], []byte("\n"))
	s.offset = value.StartOffset
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: s.line}
	switch value := value.Value.(type) {
	case *hujson.Object:
		node.Kind = yaml.MappingNode
		for _, member := range value.Members {
			node.Content = append(node.Content, s.node(member.Name), s.node(member.Value))
		}
	case *hujson.Array:
		node.Kind = yaml.SequenceNode
		for _, element := range value.Elements {
			node.Content = append(node.Content, s.node(element))
		}
	case hujson.Literal:
		if node.Value = value.String(); value.Kind() == '"' {
			node.Tag = "!!str"
		}
	}
	return node
}
