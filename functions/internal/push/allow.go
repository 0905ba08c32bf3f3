package push

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/dibsq/dibsq/functions/internal/queue"
)

const maxURLBytes = 2048

var errNoScheme = errors.New("it does not start with http:// or https://")

var defaultPorts = map[string]int{"http": 80, "https": 443}

// AllowList is the origins that pushes may go to. An empty list turns push off.
type AllowList []pattern

type origin struct {
	scheme, host string
	port         int
}

// pattern is an origin that may also stand for its subdomains, or for all its ports.
type pattern struct {
	origin
	subdomains, anyPort bool
}

// ParseAllowList reads origins separated by commas or white space, such as
// "https://*.example.com" and "http://127.0.0.1:*".
func ParseAllowList(text string) (AllowList, error) {
	var list AllowList
	isSeparator := func(r rune) bool { return r == ',' || r == '\uFEFF' || unicode.IsSpace(r) }
	for i, entry := range strings.FieldsFunc(text, isSeparator) {
		p, err := parsePattern(entry)
		if err != nil {
			// The entry is not quoted, because a URL given by mistake may hold a password.
			return nil, fmt.Errorf("entry %d must be an origin such as https://app.example.com, "+
				"https://*.example.com or http://127.0.0.1:*, but %w", i+1, err)
		}
		list = append(list, p)
	}
	return list, nil
}

func parsePattern(entry string) (p pattern, err error) {
	scheme, authority, found := strings.Cut(strings.TrimSuffix(entry, "/"), "://")
	if !found {
		return p, errNoScheme
	}
	if strings.ContainsAny(authority, "/?#") {
		return p, errors.New("it has a path or a query")
	}
	authority, p.subdomains = strings.CutPrefix(authority, "*.")
	authority, p.anyPort = strings.CutSuffix(authority, ":*")
	p.origin, err = parseOrigin(scheme + "://" + authority)
	return p, err
}

func parseOrigin(address string) (origin, error) {
	u, err := url.Parse(address)
	switch {
	case err != nil:
		return origin{}, errors.New("it is not a valid URL")
	case defaultPorts[u.Scheme] == 0:
		return origin{}, errNoScheme
	case u.User != nil:
		return origin{}, errors.New("it has a user name or a password")
	case !isPlainHost(u.Hostname()):
		return origin{}, errors.New("its host is not an ASCII name or an IP address")
	}
	o := origin{scheme: u.Scheme, host: strings.ToLower(u.Hostname()), port: defaultPorts[u.Scheme]}
	if u.Port() != "" {
		port, err := strconv.ParseUint(u.Port(), 10, 16)
		if err != nil || port == 0 {
			return origin{}, errors.New("its port is not from 1 to 65535")
		}
		o.port = int(port)
	}
	return o, nil
}

// isPlainHost admits an ASCII name, or an IP address with no zone. URL parsers
// disagree about other hosts, and on Workers it is not Go's that makes the request.
func isPlainHost(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.Zone() == ""
	}
	const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	for label := range strings.SplitSeq(strings.TrimSuffix(host, "."), ".") {
		if label == "" || strings.Trim(label, nameCharacters) != "" {
			return false
		}
	}
	return true
}

func (p pattern) matches(o origin) bool {
	hostMatches := o.host == p.host
	if p.subdomains {
		hostMatches = strings.HasSuffix(o.host, "."+p.host)
	}
	return hostMatches && o.scheme == p.scheme && (p.anyPort || o.port == p.port)
}

// check returns a queue.InvalidError unless pushes may go to the address.
func (l AllowList) check(address string) error {
	if len(l) == 0 {
		return queue.InvalidError("push is turned off; set DIBSQ_PUSH_ALLOW on the server to the origins that may receive pushes")
	}
	if len(address) > maxURLBytes {
		return queue.InvalidError(fmt.Sprintf("the url is longer than %d bytes", maxURLBytes))
	}
	o, err := parseOrigin(address)
	if err != nil {
		return queue.InvalidError("the url cannot match DIBSQ_PUSH_ALLOW, because " + err.Error())
	}
	if !slices.ContainsFunc(l, func(p pattern) bool { return p.matches(o) }) {
		return queue.InvalidError(fmt.Sprintf("DIBSQ_PUSH_ALLOW on the server does not allow %s to host %s, port %d", o.scheme, o.host, o.port))
	}
	return nil
}
