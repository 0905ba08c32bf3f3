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

// ErrTooLong is wrapped by the error that Read yields in the place of a line over its limit.
var ErrTooLong = errors.New("the line is too long")

// Text drops a byte order mark, and decodes the UTF-16 that one announces.
func Text(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) }

// Line is a line without its ending, and its number in the file.
type Line struct {
	Number int
	Text   string
}

// Read yields the lines that are not blank. For a line of more than limit bytes
// it yields the line's number with ErrTooLong, and goes on with the next line.
// Any other error is the last thing that it yields.
func Read(r io.Reader, limit int) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		split := splitter{limit: limit}
		scanner := bufio.NewScanner(Text(r))
		scanner.Buffer(nil, limit+len("\r\n"))
		scanner.Split(split.next)
		for number, inLongLine := 0, false; scanner.Scan(); inLongLine = split.cut {
			if inLongLine {
				continue
			}
			number++
			if split.cut || len(scanner.Bytes()) > limit {
				if !yield(Line{Number: number}, fmt.Errorf("%w: the limit is %d bytes", ErrTooLong, limit)) {
					return
				}
			} else if text := scanner.Text(); strings.TrimSpace(text) != "" && !yield(Line{number, text}, nil) {
				return
			}
		}
		if err := scanner.Err(); err != nil {
			yield(Line{}, err)
		}
	}
}

// splitter splits at LF, CRLF and a lone CR. It returns a line over its limit in
// pieces, so that memory stays bounded.
type splitter struct {
	limit int
	// searched is how much of the current line is known to hold no ending. Without
	// it, a long line would be searched from its start after every read.
	searched int
	// cut reports whether the last token stopped short of its line's end.
	cut bool
}

func (s *splitter) next(data []byte, atEOF bool) (advance int, token []byte, err error) {
	end := len(data)
	if at := bytes.IndexAny(data[s.searched:], "\r\n"); at >= 0 {
		end = s.searched + at
	}
	switch rest := string(data[end:min(end+2, len(data))]); {
	case rest == "\r\n":
		advance, s.cut = end+2, false
	case rest != "" && rest != "\r": // a final CR may yet be followed by LF
		advance, s.cut = end+1, false
	case atEOF && len(data) > 0:
		advance, s.cut = len(data), false
	case end > s.limit:
		advance, s.cut = end, true
	default:
		s.searched = end
		return 0, nil, nil
	}
	s.searched = 0
	return advance, data[:end], nil
}
