// Package values is the one encoding that crosses the edge module's boundary: a
// list of SQLite values, each a tag and its content. docs/wasi.md specifies it.
package values

import (
	"database/sql/driver"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"
)

const (
	tagNull = iota
	tagNumber
	tagText
	tagBlob
)

// maxInteger is the largest integer that a JavaScript host does not round.
const maxInteger = 1<<53 - 1

var errMalformed = errors.New("the host sent a malformed list of values")

// Append encodes nil, int64, string and []byte values after out.
func Append(out []byte, list ...driver.Value) ([]byte, error) {
	out = slices.Grow(out, mostBytes(list))
	for _, value := range list {
		switch value := value.(type) {
		case nil:
			out = append(out, tagNull)
		case int64:
			if value < -maxInteger || value > maxInteger {
				return nil, fmt.Errorf("the host would round %d", value)
			}
			out = binary.LittleEndian.AppendUint64(append(out, tagNumber), math.Float64bits(float64(value)))
		case string:
			if !utf8.ValidString(value) {
				return nil, errors.New("the host would change a text that is not UTF-8")
			}
			out = append(binary.LittleEndian.AppendUint32(append(out, tagText), uint32(len(value))), value...)
		case []byte:
			out = append(binary.LittleEndian.AppendUint32(append(out, tagBlob), uint32(len(value))), value...)
		default:
			return nil, fmt.Errorf("a %T cannot be sent to the host", value)
		}
	}
	return out, nil
}

// mostBytes lets Append allocate once, which matters when a value is a large body.
func mostBytes(list []driver.Value) int {
	size := 9 * len(list)
	for _, value := range list {
		switch value := value.(type) {
		case string:
			size += len(value)
		case []byte:
			size += len(value)
		}
	}
	return size
}

// Decode reads a list. Its blobs share data's memory.
func Decode(data []byte) ([]driver.Value, error) {
	list := make([]driver.Value, 0, 32)
	for len(data) > 0 {
		value, size := decodeOne(data[0], data[1:])
		if size < 0 {
			return nil, errMalformed
		}
		list, data = append(list, value), data[1+size:]
	}
	return list, nil
}

// decodeOne returns a value and the size of its content. The size is negative if the value is malformed.
func decodeOne(tag byte, data []byte) (driver.Value, int) {
	switch {
	case tag == tagNull:
		return nil, 0
	case tag == tagNumber && len(data) >= 8:
		if number := math.Float64frombits(binary.LittleEndian.Uint64(data)); number == math.Trunc(number) && math.Abs(number) <= maxInteger {
			return int64(number), 8
		}
	case (tag == tagText || tag == tagBlob) && len(data) >= 4:
		size := 4 + int(binary.LittleEndian.Uint32(data))
		if size > len(data) {
			break
		}
		if tag == tagText {
			return string(data[4:size]), size
		}
		return data[4:size:size], size
	}
	return nil, -1
}
