package libsql

import (
	"database/sql/driver"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// value is a tagged SQLite value. An integer is a decimal string, and a float a number.
type value struct {
	Type   string  `json:"type"`
	Value  any     `json:"value,omitempty"`
	Base64 *string `json:"base64,omitempty"`
}

func encode(arg driver.Value) (value, error) {
	switch arg := arg.(type) {
	case nil:
		return value{Type: "null"}, nil
	case int64:
		return value{Type: "integer", Value: strconv.FormatInt(arg, 10)}, nil
	case string:
		// JSON would replace the invalid bytes, so two different texts could arrive as one.
		if !utf8.ValidString(arg) {
			return value{}, errors.New("the text is not UTF-8")
		}
		return value{Type: "text", Value: arg}, nil
	case []byte:
		return value{Type: "blob", Base64: new(base64.RawStdEncoding.EncodeToString(arg))}, nil
	}
	return value{}, fmt.Errorf("a %T cannot be bound", arg)
}

func (v value) decode() (driver.Value, error) {
	text, isText := v.Value.(string)
	number, isNumber := v.Value.(float64)
	switch {
	case v.Type == "null":
		return nil, nil
	case v.Type == "integer" && isText:
		return strconv.ParseInt(text, 10, 64)
	case v.Type == "float" && isNumber:
		return number, nil
	case v.Type == "text" && isText:
		return text, nil
	case v.Type == "blob" && v.Base64 != nil:
		return base64.RawStdEncoding.DecodeString(strings.TrimRight(*v.Base64, "="))
	}
	return nil, errNotHrana
}
