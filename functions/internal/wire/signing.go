package wire

import (
	"crypto/hmac"
	"hash"
	"net/http"
	"slices"
	"strings"
	"time"
)

// MaxClockSkew is how far the date of a signed request may be from ours, either way.
const MaxClockSkew = 15 * time.Minute

// ByEitherClock reports whether a credential is valid by the configured clock
// or by the real one. A test may move the first, while its clients sign by the second.
func (c *Call) ByEitherClock(valid func(now time.Time) bool) bool {
	return valid(c.Now) || valid(time.Now())
}

// IsRecent reports whether a request's date is within MaxClockSkew of either clock.
func (c *Call) IsRecent(signedAt time.Time) bool {
	return c.ByEitherClock(func(now time.Time) bool { return now.Sub(signedAt).Abs() <= MaxClockSkew })
}

// HMAC signs text.
func HMAC(algorithm func() hash.Hash, key []byte, text string) []byte {
	mac := hmac.New(algorithm, key)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

// Field is a header, with its name in lower case.
type Field struct {
	Name, Value string
	Repeated    bool
}

// Fields returns the headers whose names start with a lower-case prefix, sorted by name.
func Fields(header http.Header, prefix string) []Field {
	fields := make([]Field, 0, 4) // what the SDKs send
	for name, values := range header {
		if len(name) >= len(prefix) && strings.EqualFold(name[:len(prefix)], prefix) {
			fields = append(fields, Field{strings.ToLower(name), strings.TrimSpace(strings.Join(values, ",")), len(values) > 1})
		}
	}
	slices.SortFunc(fields, func(a, b Field) int { return strings.Compare(a.Name, b.Name) })
	return fields
}

// Canonical writes fields in the form that Azure and MNS both sign.
func Canonical(fields []Field) string {
	text := make([]byte, 0, 256)
	for _, f := range fields {
		text = append(append(text, f.Name...), ':')
		text = append(append(text, f.Value...), '\n')
	}
	return string(text)
}
