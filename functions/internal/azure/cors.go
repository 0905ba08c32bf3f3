package azure

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/dibsq/dibsq/functions/internal/ascii"
	"github.com/dibsq/dibsq/functions/internal/wire"
	"github.com/dibsq/dibsq/functions/internal/xmldoc"
)

const (
	maxCORSRules      = 5
	maxCORSBytes      = 2 << 10
	maxCORSEntries    = 64
	maxCORSEntryBytes = 256
	maxCORSPrefixes   = 2
)

var corsMethods = []string{"DELETE", "GET", "HEAD", "MERGE", "OPTIONS", "POST", "PUT"}

type corsRule struct {
	Methods        []string `json:"methods"`
	Origins        []string `json:"origins"`
	AllowedHeaders []string `json:"allowed_headers"`
	ExposedHeaders []string `json:"exposed_headers"`
	MaxAgeSeconds  int64    `json:"max_age_seconds"`
	// Sent holds the four lists as the client wrote them, by element. Rules stored in format 1 lack it.
	Sent map[string]string `json:"sent,omitempty"`
}

func (c corsRule) allows(origin, method string, headers []string) bool {
	return slices.ContainsFunc(c.Origins, func(pattern string) bool { return matchesOrigin(pattern, origin) }) &&
		slices.Contains(c.Methods, method) &&
		!slices.ContainsFunc(headers, func(name string) bool { return !listsHeader(c.AllowedHeaders, name) })
}

// matchesOrigin takes "*", an exact origin, or one such as "https://*.example.com",
// which matches the subdomains of example.com at any depth.
func matchesOrigin(pattern, origin string) bool {
	scheme, parent, forSubdomains := strings.Cut(pattern, "*.")
	if !forSubdomains {
		return pattern == "*" || pattern == origin
	}
	originScheme, host, _ := strings.Cut(origin, "://")
	labels, inParent := strings.CutSuffix(host, "."+parent)
	return (scheme == "" || scheme == originScheme+"://") && inParent && labels != "" && hostCharacters.Spans(labels)
}

var hostCharacters = ascii.SetOf(ascii.Letters, ascii.Digits, "-_.")

// isOriginPattern reports whether a "*" in an origin stands where matchesOrigin looks for it.
func isOriginPattern(pattern string) bool {
	before, after, hasWildcard := strings.Cut(pattern, "*")
	return !hasWildcard || pattern == "*" ||
		(before == "" || strings.HasSuffix(before, "://")) && len(after) > 1 && after[0] == '.' && !strings.Contains(after, "*")
}

func (c corsRule) allowsAnyOrigin() bool { return slices.Contains(c.Origins, "*") }

func listsHeader(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if prefix, isPrefix := strings.CutSuffix(strings.ToLower(pattern), "*"); isPrefix {
			return strings.HasPrefix(strings.ToLower(name), prefix)
		}
		return strings.EqualFold(pattern, name)
	})
}

func (r *request) preflight() error {
	header := r.Request.Header
	for _, required := range []string{"Origin", "Access-Control-Request-Method"} {
		if header.Get(required) == "" {
			return errMissingHeader.with("HeaderName", required)
		}
	}
	properties, err := r.serviceProperties()
	if err != nil {
		return err
	}
	origin, method := header.Get("Origin"), header.Get("Access-Control-Request-Method")
	headers := commaList(strings.Join(header.Values("Access-Control-Request-Headers"), ","))
	for _, rule := range *properties.CORS {
		if !rule.allows(origin, method, headers) {
			continue
		}
		r.SetHeader("Access-Control-Allow-Origin", origin)
		r.SetHeader("Access-Control-Allow-Methods", method)
		if len(headers) > 0 {
			r.SetHeader("Access-Control-Allow-Headers", strings.Join(headers, ","))
		}
		r.SetHeader("Access-Control-Max-Age", strconv.FormatInt(rule.MaxAgeSeconds, 10))
		r.SetHeader("Access-Control-Allow-Credentials", "true")
		return r.Reply(http.StatusOK)
	}
	return errPreflight
}

// applyCORS reads the rules only for a request with an Origin, so that other requests pay nothing.
func (r *request) applyCORS() error {
	origin := r.Request.Header.Get("Origin")
	if origin == "" {
		return nil
	}
	properties, err := r.serviceProperties()
	if err != nil {
		return err
	}
	rules := *properties.CORS
	if at := slices.IndexFunc(rules, func(rule corsRule) bool { return rule.allows(origin, r.Request.Method, nil) }); at >= 0 {
		r.Exposes = func(name string) bool { return listsHeader(rules[at].ExposedHeaders, name) }
		if rules[at].allowsAnyOrigin() {
			r.SetHeader("Access-Control-Allow-Origin", "*")
			return nil
		}
		r.SetHeader("Access-Control-Allow-Origin", origin)
		r.SetHeader("Access-Control-Allow-Credentials", "true")
	}
	if len(rules) > 0 {
		r.SetHeader("Vary", "Origin")
	}
	return nil
}

func readCORS(read *xmldoc.Reader, cors *xmldoc.Element) *[]corsRule {
	if cors == nil {
		return nil
	}
	rules, size := []corsRule{}, 0
	for _, e := range read.List(cors, "CorsRule") {
		read.Require(e, "AllowedMethods", "AllowedOrigins", "AllowedHeaders", "ExposedHeaders", "MaxAgeInSeconds")
		read.Only(e, "AllowedMethods", "AllowedOrigins", "AllowedHeaders", "ExposedHeaders", "MaxAgeInSeconds")
		sent := map[string]string{}
		list := func(name string) []string {
			sent[name] = read.Word(e, name)
			size += len(sent[name])
			if size > maxCORSBytes {
				return nil
			}
			return checkedCORSList(read, name, commaList(sent[name]))
		}
		rule := corsRule{
			Methods: list("AllowedMethods"), Origins: list("AllowedOrigins"),
			AllowedHeaders: list("AllowedHeaders"), ExposedHeaders: list("ExposedHeaders"), Sent: sent,
		}
		if len(rules) == maxCORSRules || size > maxCORSBytes {
			read.Reject("Cors", "holds at most 5 rules and 2 KiB")
			return nil
		}
		if slices.ContainsFunc(rule.Origins, func(origin string) bool { return !isOriginPattern(origin) }) {
			read.Reject("AllowedOrigins", "may have * only by itself, or for subdomains as in https://*.example.com")
		}
		for i := range rule.Methods {
			if rule.Methods[i] = strings.ToUpper(rule.Methods[i]); !slices.Contains(corsMethods, rule.Methods[i]) {
				read.Reject("AllowedMethods", "may hold only "+strings.Join(corsMethods, ", "))
			}
		}
		if len(rule.Methods) == 0 || len(rule.Origins) == 0 {
			read.Reject("CorsRule", "needs a method and an origin")
		}
		if age := read.Int(e, "MaxAgeInSeconds"); age != nil && *age >= 0 && *age <= math.MaxInt32 {
			rule.MaxAgeSeconds = *age
		} else {
			read.Reject("MaxAgeInSeconds", "must be from 0 to 2147483647")
		}
		rules = append(rules, rule)
	}
	return &rules
}

func checkedCORSList(read *xmldoc.Reader, name string, entries []string) []string {
	prefixes := 0
	for _, entry := range entries {
		if strings.HasSuffix(entry, "*") {
			prefixes++
		}
		if len(entry) > maxCORSEntryBytes || !wire.IsPrintableASCII(entry) {
			read.Reject(name, "has an entry that is not up to 256 ASCII characters")
		}
	}
	if len(entries)-prefixes > maxCORSEntries || prefixes > maxCORSPrefixes {
		read.Reject(name, "holds at most 64 entries, and 2 more that end in *")
	}
	return entries
}

func writeCORS(w *xmldoc.Writer, rules []corsRule) {
	for _, rule := range rules {
		list := func(name string, entries []string) { w.Text(name, cmp.Or(rule.Sent[name], strings.Join(entries, ","))) }
		w.Element("CorsRule", func() {
			list("AllowedMethods", rule.Methods)
			list("AllowedOrigins", rule.Origins)
			list("AllowedHeaders", rule.AllowedHeaders)
			list("ExposedHeaders", rule.ExposedHeaders)
			w.Int("MaxAgeInSeconds", rule.MaxAgeSeconds)
		})
	}
}

func commaList(text string) []string {
	entries := []string{}
	for entry := range strings.SplitSeq(text, ",") {
		if entry = strings.TrimSpace(entry); entry != "" {
			entries = append(entries, entry)
		}
	}
	return entries
}
