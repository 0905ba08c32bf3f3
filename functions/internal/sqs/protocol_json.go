package sqs

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/dibsq/dibsq/functions/internal/wire"
)

const (
	jsonContentType = "application/x-amz-json-1.0"
	targetHeader    = "X-Amz-Target"
	targetPrefix    = "AmazonSQS."

	byteOrderMark = "\uFEFF"
	// maxValues bounds the members and items of a request, since a short one takes
	// far more memory decoded than on the wire. A full batch has about 300.
	maxValues = 10_000
)

// jsonProtocol is AWS JSON 1.0, which every SDK has used since November 2023.
type jsonProtocol struct{}

func (jsonProtocol) open(call *wire.Call, body []byte) (string, func(any) error, error) {
	target := call.Request.Header.Get(targetHeader)
	operation, ours := strings.CutPrefix(target, targetPrefix)
	if !ours {
		return "", nil, invalidAction(target)
	}
	return operation, func(input any) error { return decodeJSON(body, input) }, nil
}

// decodeJSON may overwrite body.
func decodeJSON(body []byte, input any) error {
	if body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte(byteOrderMark))); len(body) == 0 {
		return nil
	}
	if countValues(body) > maxValues {
		return errTooManyValues
	}
	err := json.Unmarshal(markInvalidText(body), input)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		member := mistyped.Field[strings.LastIndex(mistyped.Field, ".")+1:]
		return malformed("%s cannot be a JSON %.50s.", cmp.Or(member, "The request"), mistyped.Value)
	}
	if err != nil {
		return malformed("The request is not valid JSON: %.200s.", err)
	}
	return nil
}

// countValues returns a number that is above maxValues only if the text has that
// many members and list items.
func countValues(text []byte) (count int) {
	// Counting the commas inside strings too is much faster, and nearly always enough.
	if count = bytes.Count(text, []byte(",")); count <= maxValues {
		return count
	}
	count = 0
	for i, inString := 0, false; i < len(text); i++ {
		switch {
		case text[i] == '\\':
			i++
		case text[i] == '"':
			inString = !inString
		case text[i] == ',' && !inString:
			count++
		}
	}
	return count
}

// markInvalidText replaces invalid UTF-8 and lone surrogates with U+FFFF, in
// place where it can. encoding/json would turn them into U+FFFD, which is valid,
// and a damaged message would be stored. No parameter may hold U+FFFF, so the
// usual checks refuse it, and only its own entry of a batch fails.
func markInvalidText(text []byte) []byte {
	const escapeLength = len(`\uFFFF`)
	for rest := text; ; {
		at := bytes.IndexByte(rest, '\\')
		if at < 0 || len(rest)-at < escapeLength {
			break
		}
		rest = rest[at:]
		switch first := escapedRune(rest); {
		case !utf16.IsSurrogate(first):
			rest = rest[2:]
		case utf16.DecodeRune(first, escapedRune(rest[escapeLength:])) != unicode.ReplacementChar:
			rest = rest[2*escapeLength:]
		default:
			rest = rest[copy(rest, `\uFFFF`):]
		}
	}
	if utf8.Valid(text) {
		return text
	}
	return bytes.ToValidUTF8(text, []byte("\uFFFF"))
}

// escapedRune is the value of the \uXXXX that text starts with, or else 0.
func escapedRune(text []byte) rune {
	if len(text) < len(`\uXXXX`) || text[0] != '\\' || text[1] != 'u' {
		return 0
	}
	value, _ := strconv.ParseUint(string(text[2:6]), 16, 16) // the decoder reports a malformed escape
	return rune(value)
}

func (jsonProtocol) reply(call *wire.Call, output any) error {
	if output == nil {
		return call.ReplyWith(http.StatusOK, jsonContentType, nil)
	}
	return call.ReplyWith(http.StatusOK, jsonContentType, encodeJSON(output))
}

// fail names the error twice, because SDKs take its type from the body and its code from the header.
func (jsonProtocol) fail(call *wire.Call, f fault) {
	call.SetHeader("x-amzn-query-error", f.code+";"+f.blame())
	_ = call.ReplyWith(f.status, jsonContentType, encodeJSON(map[string]string{"__type": f.shape, "message": f.message}))
}

// encodeJSON encodes this package's own plain types, which cannot fail.
func encodeJSON(value any) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // it would grow a body of markup sixfold
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return bytes.TrimSuffix(text.Bytes(), []byte("\n"))
}
