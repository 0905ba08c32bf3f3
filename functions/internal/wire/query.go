package wire

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// Query is a request's parameters by name.
type Query map[string][]string

// QueryError is a parameter that is not validly percent-encoded.
type QueryError struct{ Name string }

func (e *QueryError) Error() string { return "a query parameter is not validly percent-encoded" }

// ParseQuery puts names in lower case, and leaves "+" as a plus. Unlike
// url.ParseQuery, it takes ";" as an ordinary character.
func ParseQuery(raw string) (Query, error) {
	return parse(raw, url.PathUnescape, strings.ToLower)
}

// ParseForm reads a query or a form-encoded body in which names are
// case-sensitive and "+" is a space. It too takes ";" as an ordinary character.
func ParseForm(raw string) (Query, error) {
	if strings.Count(raw, "&") >= maxFormFields {
		return nil, errTooManyFields
	}
	return parse(raw, url.QueryUnescape, func(name string) string { return name })
}

// maxFormFields keeps a parsed form small. The largest real one, a batch of 10
// messages with 10 attributes each, has under 400.
const maxFormFields = 1000

var errTooManyFields = &Failure{http.StatusBadRequest, BadRequest, "the request has more than 1000 parameters"}

func parse(raw string, unescape func(string) (string, error), fold func(string) string) (Query, error) {
	query := Query{}
	for item := range strings.SplitSeq(raw, "&") {
		if item == "" {
			continue
		}
		rawName, rawValue, _ := strings.Cut(item, "=")
		name, nameErr := unescape(rawName)
		value, valueErr := unescape(rawValue)
		if nameErr != nil || valueErr != nil {
			return nil, &QueryError{Name: fmt.Sprintf("%.100s", rawName)}
		}
		name = fold(name)
		query[name] = append(query[name], value)
	}
	return query, nil
}

// Has reports whether the parameter is present, even with no value.
func (q Query) Has(name string) bool { return len(q[name]) > 0 }

// Get joins repeated values with commas. A repeated number, flag or receipt is
// then refused as invalid, instead of one of its values being picked.
func (q Query) Get(name string) string { return strings.Join(q[name], ",") }
