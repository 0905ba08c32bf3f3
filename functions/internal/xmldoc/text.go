package xmldoc

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/dibsq/dibsq/functions/internal/ascii"
)

var errHalfCharacter = errors.New("a character reference names half of a character")

// plain is the ASCII that stands for itself wherever it is.
var plain = ascii.SetOf(ascii.Letters, ascii.Digits, "\t\n !#$%'()*+,-./:;=?@[\\]^_`{|}~\x7f")

// isCharacter reports whether XML 1.0 can carry a character.
func isCharacter(r rune) bool {
	return r >= ' ' && r != 0xFFFE && r != 0xFFFF || r == '\t' || r == '\n' || r == '\r'
}

func checkCharacters(text string) error {
	for text = text[plain.Prefix(text):]; text != ""; text = text[plain.Prefix(text):] {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			return errors.New("invalid UTF-8")
		case !isCharacter(r):
			return fmt.Errorf("illegal character code %U", r)
		}
		text = text[size:]
	}
	return nil
}

// withLineFeeds turns each CR or CRLF into a line feed, as XML requires.
func withLineFeeds(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

// unescape checks text and resolves its references. Text with none is not copied.
func unescape(raw string) (string, error) {
	if err := checkCharacters(raw); err != nil {
		return "", err
	}
	before, rest, found := strings.Cut(withLineFeeds(raw), "&")
	if !found {
		return before, nil
	}
	var text strings.Builder
	text.Grow(len(raw))
	for ; found; before, rest, found = strings.Cut(rest, "&") {
		reference, after, ended := strings.Cut(rest, ";")
		if !ended {
			return "", errors.New("an entity has no semicolon; write & as &amp;")
		}
		r, err := resolve(reference)
		if err != nil {
			return "", err
		}
		text.WriteString(before)
		text.WriteRune(r)
		rest = after
	}
	text.WriteString(before)
	return text.String(), nil
}

// resolve returns the character that is written as "&" + reference + ";".
func resolve(reference string) (rune, error) {
	switch reference {
	case "quot":
		return '"', nil
	case "amp":
		return '&', nil
	case "lt":
		return '<', nil
	case "gt":
		return '>', nil
	case "apos":
		return '\'', nil
	}
	digits, numeric := strings.CutPrefix(reference, "#")
	base := 10
	if hex, isHex := strings.CutPrefix(digits, "x"); isHex {
		digits, base = hex, 16
	}
	code, err := strconv.ParseUint(digits, base, 32)
	switch r := rune(code); {
	case !numeric || err != nil || code > utf8.MaxRune:
		return 0, fmt.Errorf("invalid character entity &%.20s; write & as &amp;", reference)
	case utf16.IsSurrogate(r):
		return 0, errHalfCharacter
	case !isCharacter(r):
		return 0, fmt.Errorf("illegal character code %U", r)
	default:
		return r, nil
	}
}

// joiner concatenates an element's pieces of text. There is nearly always just one, which it does not copy.
type joiner struct {
	first  string
	joined []byte
}

func (j *joiner) add(piece string) {
	switch {
	case piece == "":
	case j.first == "":
		j.first = piece
	case j.joined == nil:
		j.joined = append([]byte(j.first), piece...)
	default:
		j.joined = append(j.joined, piece...)
	}
}

func (j *joiner) String() string {
	if j.joined == nil {
		return j.first
	}
	return string(j.joined)
}
