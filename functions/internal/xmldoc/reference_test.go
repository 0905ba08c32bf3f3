package xmldoc

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// referenceParse builds the same tree with encoding/xml, for the fuzzer to compare with.
func referenceParse(body []byte) (*Element, error) {
	body = withoutBOM(body)
	return referenceTree(xml.NewDecoder(bytes.NewReader(body)), body)
}

func referenceTree(decoder *xml.Decoder, source []byte) (*Element, error) {
	type openElement struct {
		*Element
		text []byte
	}
	document := &Element{}
	open := []openElement{{Element: document}}
	for elements := 0; ; {
		start := decoder.InputOffset()
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		parent := &open[len(open)-1]
		switch token := token.(type) {
		case xml.StartElement:
			if elements++; len(open) > maxDepth || elements > maxElements {
				return nil, fmt.Errorf("more than %d elements, or more than %d deep", maxElements, maxDepth)
			}
			child := &Element{Name: token.Name.Local}
			parent.Children = append(parent.Children, child)
			open = append(open, openElement{Element: child})
		case xml.EndElement:
			parent.Text = string(parent.text)
			open = open[:len(open)-1]
		case xml.CharData:
			if bytes.ContainsRune(token, utf8.RuneError) && refersToSurrogate(source[start:decoder.InputOffset()]) {
				return nil, errors.New("a character reference names half of a character")
			}
			parent.text = append(parent.text, token...)
		case xml.Directive:
			return nil, errors.New("a document type is not allowed")
		}
	}
	if len(document.Children) != 1 || len(bytes.TrimSpace(open[0].text)) > 0 {
		return nil, errors.New("a document is one root element, with no text around it")
	}
	return document.Children[0], nil
}

var characterReference = regexp.MustCompile(`&#x([0-9a-fA-F]+);|&#([0-9]+);`)

// refersToSurrogate finds what XML forbids, and encoding/xml silently turns into U+FFFD.
func refersToSurrogate(text []byte) bool {
	if bytes.HasPrefix(text, []byte("<![CDATA[")) {
		return false
	}
	return slices.ContainsFunc(characterReference.FindAllSubmatch(text, -1), func(match [][]byte) bool {
		// One of the two is empty, and so 0.
		hex, _ := strconv.ParseInt(string(match[1]), 16, 32)
		decimal, _ := strconv.ParseInt(string(match[2]), 10, 32)
		return utf16.IsSurrogate(rune(hex + decimal))
	})
}
