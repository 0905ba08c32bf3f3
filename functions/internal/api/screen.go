package api

import (
	"bytes"
	"encoding/json"
	"math"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// A three-byte "{}," decodes to a struct of over a hundred bytes, so the length of a body does not
// bound the memory that decoding takes. These limits do, and they are above what any valid call needs.
const (
	maxArrayLength = 128
	maxValues      = 1 << 15
)

// screen makes one pass over a JSON text to do what encoding/json cannot be told to do.
// It refuses a text with too many values. It refuses invalid UTF-8 and lone surrogates,
// which would silently become U+FFFD. And it rewrites whole numbers such as 3.0 and 1e3
// as integers, since many languages print them that way. Syntax errors are left to the decoder.
func screen(text []byte) ([]byte, error) {
	if !utf8.Valid(text) {
		return nil, invalid("the request's body is not UTF-8")
	}
	var (
		open      []container
		values    int
		rewritten []byte // the text before copied, with its numbers rewritten
		copied    int
	)
	for at := 0; at < len(text); {
		length := 1
		switch c := text[at]; {
		case c == '"':
			var err error
			if length, err = stringLength(text[at:]); err != nil {
				return nil, err
			}
		case c == '-' || '0' <= c && c <= '9':
			length = len(text[at:]) - len(bytes.TrimLeft(text[at:], "0123456789+-.eE"))
			if whole, ok := wholeNumber(text[at : at+length]); ok {
				rewritten = strconv.AppendInt(append(rewritten, text[copied:at]...), whole, 10)
				copied = at + length
			}
		case c == '[' || c == '{':
			open = append(open, container{isArray: c == '[', length: 1})
			values++
		case len(open) == 0:
		case c == ']' || c == '}':
			open = open[:len(open)-1]
		case c == ',':
			inner := &open[len(open)-1]
			if inner.length++; inner.isArray && inner.length > maxArrayLength {
				return nil, invalid("an array in the request's body has more than %d items", maxArrayLength)
			}
			values++
		}
		if values > maxValues {
			return nil, invalid("the request's body has more than %d values", maxValues)
		}
		at += length
	}
	if rewritten == nil {
		return text, nil
	}
	return append(rewritten, text[copied:]...), nil
}

// container is an array or an object whose end has not been reached.
type container struct {
	isArray bool
	length  int32
}

// stringLength measures the string at the start of text, with its quotes, and checks its surrogate pairs.
func stringLength(text []byte) (int, error) {
	const escapeLength = len(`\ud83d`)
	for at := 1; at < len(text); at++ {
		switch text[at] {
		case '"':
			return at + 1, nil
		case '\\':
			first := escapedUnit(text[at:])
			if !utf16.IsSurrogate(first) {
				at++
				continue
			}
			if utf16.DecodeRune(first, escapedUnit(text[at+escapeLength:])) == utf8.RuneError {
				return 0, invalid("the request's body holds %s, which is half of a character", text[at:at+escapeLength])
			}
			at += 2*escapeLength - 1
		}
	}
	return len(text), nil
}

// escapedUnit returns the UTF-16 code unit of the \u escape at the start of text, or 0 if there is none.
func escapedUnit(text []byte) rune {
	if len(text) < len(`\u0000`) || text[0] != '\\' || text[1] != 'u' {
		return 0
	}
	unit, _ := strconv.ParseUint(string(text[2:6]), 16, 16) // the decoder reports bad digits
	return rune(unit)
}

// wholeNumber returns the value of a number that has a fraction or an exponent and is still exactly an integer.
func wholeNumber(number []byte) (int64, bool) {
	if !bytes.ContainsAny(number, ".eE") || !json.Valid(number) {
		return 0, false
	}
	value, err := strconv.ParseFloat(string(number), 64)
	return int64(value), err == nil && value == math.Trunc(value) && math.Abs(value) <= 1<<53
}
