// Package ascii checks the characters of names. It stands in for regular
// expressions, which cost time on each request and when a WASI module starts.
package ascii

import "strings"

// The usual classes of characters.
const (
	Digits  = "0123456789"
	Lower   = "abcdefghijklmnopqrstuvwxyz"
	Letters = Lower + "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

// Set is a set of bytes, as a look-up table.
type Set [256]bool

// SetOf returns the set of all the bytes in the given strings.
func SetOf(classes ...string) *Set {
	var set Set
	for _, member := range []byte(strings.Join(classes, "")) {
		set[member] = true
	}
	return &set
}

// Prefix returns the number of bytes at the start of text that are in the set.
func (s *Set) Prefix(text string) int {
	for i := range len(text) {
		if !s[text[i]] {
			return i
		}
	}
	return len(text)
}

// Spans reports whether every byte of text is in the set.
func (s *Set) Spans(text string) bool { return s.Prefix(text) == len(text) }

// OnlySeparates reports whether a separator is never first, last or doubled in a name.
func OnlySeparates(name, separator string) bool {
	return !strings.HasPrefix(name, separator) && !strings.HasSuffix(name, separator) && !strings.Contains(name, separator+separator)
}
