// Package xmldoc reads and writes the small XML documents of the queue protocols.
//
// It has its own parser because encoding/xml, which reads a byte at a time, took
// more of a request's CPU than anything but the database. The tests fuzz the two
// against each other.
package xmldoc

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dibsq/dibsq/functions/internal/ascii"
)

// The largest real document is a batch of 16 MNS messages with 53 properties each.
const (
	maxDepth    = 8
	maxElements = 4096
)

// Element is an element by its local name, without attributes.
type Element struct {
	Name     string
	Text     string
	Children []*Element
}

// SyntaxError is a document that is not well-formed, or is past a limit.
type SyntaxError struct {
	Line, Column int
	Reason       string
}

func (e *SyntaxError) Error() string { return "the body is not well-formed XML" }

// ShapeError is a well-formed document that is not what the call takes.
type ShapeError struct {
	Element, Problem string
}

func (e *ShapeError) Error() string { return "element " + e.Element + " " + e.Problem }

// IsBlank reports whether a body holds no document at all.
func IsBlank(body []byte) bool { return len(bytes.TrimSpace(withoutBOM(body))) == 0 }

func withoutBOM(body []byte) []byte { return bytes.TrimPrefix(body, []byte("\uFEFF")) }

// Parse reads a UTF-8 document whose root has one of the given names. It
// refuses a document type, and names with characters outside ASCII.
func Parse(body []byte, roots ...string) (*Element, error) {
	root, err := parse(body)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(roots, root.Name) {
		return nil, &ShapeError{fmt.Sprintf("%.100s", root.Name), "is the root, which must be " + strings.Join(roots, " or ")}
	}
	return root, nil
}

func parse(body []byte) (*Element, error) {
	// Names and texts are parts of this one copy.
	source := string(withoutBOM(body))
	p := parser{rest: source}
	var document Element
	err := p.content(&document, 0)
	switch {
	case err != nil:
	case p.rest != "":
		err = errors.New("an end tag has no start tag")
	case len(document.Children) != 1 || strings.TrimSpace(document.Text) != "":
		err = errors.New("a document is one root element, with no text around it")
	default:
		return document.Children[0], nil
	}
	read := source[:len(source)-len(p.rest)]
	return nil, &SyntaxError{
		Line: strings.Count(read, "\n") + 1, Column: len(read) - strings.LastIndexByte(read, '\n'), Reason: fmt.Sprintf("%.200s", err),
	}
}

var (
	errName        = errors.New("a name was expected, in ASCII and with at most one colon")
	errDeclaration = errors.New("the XML declaration is not supported; only UTF-8 and version 1.0 are read")
	errTooMany     = fmt.Errorf("more than %d elements, or more than %d deep", maxElements, maxDepth)
)

var (
	spaces         = ascii.SetOf(" \t\r\n")
	nameStarts     = ascii.SetOf(ascii.Letters, "_:")
	nameCharacters = ascii.SetOf(ascii.Letters, ascii.Digits, "_:.-")
)

// parser reads a document from the front, by recursive descent.
type parser struct {
	rest     string
	elements int
}

// skip consumes a prefix if it is there.
func (p *parser) skip(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *parser) skipSpace() { p.rest = p.rest[spaces.Prefix(p.rest):] }

// until consumes everything up to and including end, and returns what came before it.
func (p *parser) until(end string) (string, error) {
	before, after, found := strings.Cut(p.rest, end)
	if !found {
		return "", fmt.Errorf("unexpected EOF before %s", end)
	}
	p.rest = after
	return before, nil
}

func (p *parser) name() (string, error) {
	name := p.rest[:nameCharacters.Prefix(p.rest)]
	p.rest = p.rest[len(name):]
	goesOnBeyondASCII := p.rest != "" && p.rest[0] > '~'
	if name == "" || !nameStarts[name[0]] || strings.Count(name, ":") > 1 || goesOnBeyondASCII {
		return "", errName
	}
	return name, nil
}

// content reads an element's text and children, and stops at an end tag or the document's end.
func (p *parser) content(parent *Element, depth int) (err error) {
	var text joiner
	for p.rest != "" && !strings.HasPrefix(p.rest, "</") {
		var piece string
		switch {
		case p.rest[0] != '<':
			piece, err = p.characterData()
		case p.skip("<![CDATA["):
			piece, err = p.cdata()
		case p.skip("<!--"):
			err = p.comment()
		case p.skip("<!"):
			err = errors.New("a document type is not allowed")
		case p.skip("<?"):
			err = p.instruction()
		default:
			err = p.element(parent, depth+1)
		}
		if err != nil {
			return err
		}
		text.add(piece)
	}
	parent.Text = text.String()
	return nil
}

func (p *parser) element(parent *Element, depth int) error {
	p.skip("<")
	name, err := p.name()
	if err != nil {
		return err
	}
	if p.elements++; depth > maxDepth || p.elements > maxElements {
		return errTooMany
	}
	child := &Element{Name: localName(name)}
	parent.Children = append(parent.Children, child)
	for p.skipSpace(); !p.skip(">"); p.skipSpace() {
		if p.skip("/>") {
			return nil
		}
		if _, _, err := p.attribute(); err != nil {
			return err
		}
	}
	if err := p.content(child, depth); err != nil {
		return err
	}
	if p.rest == "" {
		return fmt.Errorf("unexpected EOF in element <%.50s>", name)
	}
	closed := p.skip("</") && p.skip(name)
	if p.skipSpace(); !closed || !p.skip(">") {
		return fmt.Errorf("element <%.50s> is not closed by its own end tag", name)
	}
	return nil
}

func localName(name string) string {
	if prefix, local, _ := strings.Cut(name, ":"); prefix != "" && local != "" {
		return local
	}
	return name
}

// attribute checks an attribute, and returns its value as written.
func (p *parser) attribute() (name, value string, err error) {
	if name, err = p.name(); err != nil {
		return "", "", err
	}
	p.skipSpace()
	assigned := p.skip("=")
	p.skipSpace()
	switch {
	case assigned && p.skip(`"`):
		value, err = p.until(`"`)
	case assigned && p.skip("'"):
		value, err = p.until("'")
	default:
		err = fmt.Errorf("attribute %.50s needs = and a value in quotes", name)
	}
	if err != nil {
		return "", "", err
	}
	if strings.Contains(value, "<") {
		return "", "", errors.New("an attribute's value holds an unescaped <")
	}
	_, err = unescape(value)
	return name, value, err
}

func (p *parser) characterData() (string, error) {
	raw, _, _ := strings.Cut(p.rest, "<")
	if strings.Contains(raw, "]]>") {
		return "", errors.New("unescaped ]]> outside a CDATA section")
	}
	text, err := unescape(raw)
	if err == nil {
		p.rest = p.rest[len(raw):]
	}
	return text, err
}

func (p *parser) cdata() (string, error) {
	raw, err := p.until("]]>")
	if err != nil {
		return "", err
	}
	return withLineFeeds(raw), checkCharacters(raw)
}

func (p *parser) comment() error {
	if _, err := p.until("--"); err != nil {
		return err
	}
	if !p.skip(">") {
		return errors.New("a comment may not hold --")
	}
	return nil
}

// instruction checks the XML declaration, and skips any other processing instruction.
func (p *parser) instruction() error {
	target, err := p.name()
	if err != nil {
		return err
	}
	if target != "xml" {
		_, err := p.until("?>")
		return err
	}
	for p.skipSpace(); !p.skip("?>"); p.skipSpace() {
		name, value, err := p.attribute()
		supported := name == "version" && value == "1.0" ||
			name == "encoding" && strings.EqualFold(value, "utf-8") ||
			name == "standalone" && (value == "yes" || value == "no")
		if err != nil || value != "" && !supported {
			return errDeclaration
		}
	}
	return nil
}
