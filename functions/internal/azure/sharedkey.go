package azure

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/dibsq/dibsq/functions/internal/wire"
)

func (r *request) verifySharedKey(credentials string, lite bool) error {
	name, signature, _ := strings.Cut(strings.TrimSpace(credentials), ":")
	if name == "" || signature == "" {
		return errAuthFormat
	}
	if r.Request.Header.Get("X-Ms-Version") == "" {
		return errMissingHeader.with("HeaderName", "x-ms-version")
	}
	fields := wire.Fields(r.Request.Header, "x-ms-")
	for _, f := range fields {
		if f.Repeated {
			return invalidHeader(f.Name, f.Value, "the header is repeated")
		}
	}
	if err := r.checkDate(); err != nil {
		return err
	}
	if name != r.account.Name {
		return unauthenticated(fmt.Sprintf("The request is signed for account '%s', which is not the account that its URL addresses.", name))
	}

	starts := r.standardSpellings(lite)
	expected := starts[0] + wire.Canonical(fields) + r.signedResource(r.query, lite)
	if r.signedByAccount(expected, signature) {
		return nil
	}
	// The official clients build the string to sign in slightly different ways,
	// none of which changes the request's meaning, so each of them is tried.
	headers := headerSpellings(fields)
	for _, query := range r.querySpellings() {
		resource := r.signedResource(query, lite)
		for _, start := range starts {
			if slices.ContainsFunc(headers, func(block string) bool { return r.signedByAccount(start+block+resource, signature) }) {
				return nil
			}
		}
	}
	return unauthenticated(fmt.Sprintf("The MAC signature found in the HTTP request '%s' is not the same as any computed signature. "+
		"Server used following string to sign: '%s'.", signature, expected))
}

func (r *request) checkDate() error {
	text := cmp.Or(r.Request.Header.Get("X-Ms-Date"), r.Request.Header.Get("Date"))
	date, err := http.ParseTime(text)
	switch {
	case text == "":
		return unauthenticated("Request date header not specified")
	case err != nil:
		return unauthenticated(fmt.Sprintf("Request date header is not an RFC 1123 time in GMT: '%s'", text))
	case r.IsRecent(date):
		return nil
	case date.Before(r.Now):
		return unauthenticated(fmt.Sprintf("Request date header too old: '%s'", text))
	}
	return unauthenticated(fmt.Sprintf("Request date header too far in the future: '%s'", text))
}

// standardSpellings returns the ways to write the start of the string to sign:
// the method and the standard headers. Up to version 2014-02-14 a length of zero
// is signed as "0", but today's SDKs leave it empty for those versions too.
func (r *request) standardSpellings(lite bool) []string {
	header := r.Request.Header
	date := header.Get("Date")
	if header.Get("X-Ms-Date") != "" {
		date = ""
	}
	if lite {
		return []string{strings.Join([]string{r.Request.Method, header.Get("Content-Md5"), header.Get("Content-Type"), date, ""}, "\n")}
	}
	withLength := func(length string) string {
		return strings.Join([]string{
			r.Request.Method, header.Get("Content-Encoding"), header.Get("Content-Language"), length,
			header.Get("Content-Md5"), header.Get("Content-Type"), date, header.Get("If-Modified-Since"),
			header.Get("If-Match"), header.Get("If-None-Match"), header.Get("If-Unmodified-Since"), header.Get("Range"), "",
		}, "\n")
	}
	switch {
	case r.Request.ContentLength > 0:
		return []string{withLength(strconv.FormatInt(r.Request.ContentLength, 10))}
	case r.version < "2015-02-21":
		return []string{withLength("0"), withLength("")}
	}
	return []string{withLength("")}
}

func (r *request) signedResource(query wire.Query, lite bool) string {
	resource := "/" + r.account.Name + r.Path()
	if lite {
		if query.Has("comp") {
			resource += "?comp=" + query.Get("comp")
		}
		return resource
	}
	names := slices.AppendSeq(make([]string, 0, len(query)), maps.Keys(query))
	slices.Sort(names)
	text := append(make([]byte, 0, 256), resource...)
	for _, name := range names {
		values := query[name]
		if len(values) > 1 {
			values = slices.Sorted(slices.Values(values))
		}
		text = append(text, "\n"+name+":"...)
		text = append(text, strings.Join(values, ",")...)
	}
	return string(text)
}

// querySpellings are the query as Go signs it, as Python does ("+" stays a plus),
// and as JavaScript does (also without values that are empty or hold a raw "=").
func (r *request) querySpellings() []wire.Query {
	items := slices.DeleteFunc(strings.Split(r.RawQuery(), "&"), func(item string) bool {
		return strings.Count(item, "=") != 1 || strings.HasSuffix(item, "=")
	})
	// Neither can fail, since the query has been parsed once.
	python, _ := wire.ParseQuery(r.RawQuery())
	javascript, _ := wire.ParseQuery(strings.Join(items, "&"))
	return []wire.Query{r.query, python, javascript}
}

// foldSpaces turns each run of spaces and tabs into one space, except between quotes.
func foldSpaces(value string) string {
	var folded strings.Builder
	for value != "" {
		next, rest := value[:1], value[1:]
		switch next {
		case " ", "\t":
			next, rest = " ", strings.TrimLeft(rest, " \t")
		case `"`:
			if quoted, after, closed := strings.Cut(rest, `"`); closed {
				next, rest = `"`+quoted+`"`, after
			}
		}
		folded.WriteString(next)
		value = rest
	}
	return folded.String()
}

// headerSpellings are the x-ms- headers in byte order (Go) and in the service's
// order (JavaScript, Python), each as sent and with the reference's folded white space.
func headerSpellings(fields []wire.Field) []string {
	folded := slices.Clone(fields)
	for i := range folded {
		folded[i].Value = foldSpaces(folded[i].Value)
	}
	return []string{
		wire.Canonical(fields), wire.Canonical(inServiceOrder(fields)),
		wire.Canonical(folded), wire.Canonical(inServiceOrder(folded)),
	}
}

// serviceAlphabet ranks the characters of header names. "-" and "'" only break ties.
const serviceAlphabet = "!#$%&*.^_`|~+0123456789abcdefghijklmnopqrstuvwxyz"

func inServiceOrder(fields []wire.Field) []wire.Field {
	ranks := make(map[string]string, len(fields))
	for _, f := range fields {
		ranks[f.Name] = strings.Map(func(c rune) rune { return rune(strings.IndexRune(serviceAlphabet, c)) }, f.Name)
	}
	return slices.SortedStableFunc(slices.Values(fields), func(a, b wire.Field) int {
		return strings.Compare(ranks[a.Name], ranks[b.Name])
	})
}
