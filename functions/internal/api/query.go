package api

import (
	"slices"
	"strconv"
	"strings"

	"github.com/dibsq/dibsq/functions/internal/wire"
)

// parseQuery refuses parameters that the call does not know, so that a misspelt filter cannot go unnoticed.
func parseQuery(raw string, known []string) (wire.Query, error) {
	// Browsers and most HTTP libraries encode a space as "+".
	query, err := wire.ParseQuery(strings.ReplaceAll(raw, "+", "%20"))
	if err != nil {
		return nil, err
	}
	for name, values := range query {
		if !slices.Contains(known, name) {
			return nil, invalid("this call has no query parameter %.50q", name)
		}
		if len(values) > 1 {
			return nil, invalid("the query parameter %q is given more than once", name)
		}
	}
	return query, nil
}

func (r *request) limit(fallback int64) (int64, error) {
	if !r.query.Has("limit") {
		return fallback, nil
	}
	limit, err := strconv.ParseInt(r.query.Get("limit"), 10, 64)
	if err != nil {
		return 0, invalid(`the query parameter "limit" must be a whole number`)
	}
	return limit, nil
}

func (r *request) flag(name string) (bool, error) {
	if !r.query.Has(name) {
		return false, nil
	}
	on, err := strconv.ParseBool(r.query.Get(name))
	if err != nil {
		return false, invalid("the query parameter %q must be true or false", name)
	}
	return on, nil
}
