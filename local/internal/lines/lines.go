// Package lines reads text files in the encodings and with the line endings that editors save.
package lines

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text drops a byte order mark, and decodes the UTF-16 that one announces.
func Text(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) }

// Line is a line without its ending, and its number in the file.
type Line struct {
	Number int
	Text   string
}

// Read yields the lines that are not blank, and ends with an error at a line that is
// too long to read. A line of limit bytes always fits.
func Read(r io.Reader, limit int) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		scanner := bufio.NewScanner(Text(r))
		scanner.Buffer(nil, limit+len("\r\n"))
		scanner.Split(splitLines)
		number := 1
		for ; scanner.Scan(); number++ {
			if text := scanner.Text(); strings.TrimSpace(text) != "" && !yield(Line{number, text}, nil) {
				return
			}
		}
		if err := scanner.Err(); errors.Is(err, bufio.ErrTooLong) {
			yield(Line{}, fmt.Errorf("line %d is over the limit of %d bytes", number, limit))
		} else if err != nil {
			yield(Line{}, err)
		}
	}
}

// splitLines is bufio.ScanLines, except that a lone CR ends a line too.
func splitLines(data []byte, atEOF bool) (advance int, token []byte, err error) {
	if end := bytes.IndexAny(data, "\r\n"); end >= 0 && end+1 < len(data) && data[end] == '\r' && data[end+1] != '\n' {
		return end + 1, data[:end], nil
	}
	return bufio.ScanLines(data, atEOF)
}
