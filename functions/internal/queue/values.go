package queue

import (
	"encoding/hex"
	"encoding/json"
	"strconv"
)

func valueOr[T any](value *T, fallback T) T {
	if value == nil {
		return fallback
	}
	return *value
}

// nullable turns a zero value into SQL's NULL.
func nullable[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

// orZero turns SQL's NULL into a zero value.
func orZero[T any](value *T) T { return valueOr(value, *new(T)) }

// flag is a boolean as every store can bind it.
func flag(on bool) int64 {
	if on {
		return 1
	}
	return 0
}

// jsonText encodes this package's own plain types, which cannot fail.
func jsonText(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// tokenList writes the JSON list of [id, token] that names messages as they were when they were read.
func tokenList(entries []entry) string {
	list := []byte{'['}
	for i, e := range entries {
		if i > 0 {
			list = append(list, ',')
		}
		list = strconv.AppendInt(append(list, '['), e.ID, 10)
		list = append(hex.AppendEncode(append(list, `,"`...), e.Token), `"]`...)
	}
	return string(append(list, ']'))
}
