package server

import (
	"crypto/tls"
	"iter"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// behindProxies takes a request's address and scheme from its X-Forwarded
// headers, but only as far back as they were written by a trusted proxy.
func behindProxies(proxies []netip.Prefix, next http.Handler) http.Handler {
	if len(proxies) == 0 {
		return next
	}
	trusted := func(address netip.Addr) bool {
		return slices.ContainsFunc(proxies, func(network netip.Prefix) bool { return network.Contains(address.Unmap()) })
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		peer, _ := netip.ParseAddrPort(r.RemoteAddr)
		if !trusted(peer.Addr()) {
			next.ServeHTTP(w, r)
			return
		}
		forwarded := *r
		// Each proxy appends the address of its own peer. Reading from the right, the first
		// untrusted address is the client's, and the client may have forged everything before it.
		for hop := range backward(r.Header, "X-Forwarded-For") {
			client := parseHop(hop)
			forwarded.RemoteAddr = netip.AddrPortFrom(client, 0).String()
			if !trusted(client) {
				break
			}
		}
		for scheme := range backward(r.Header, "X-Forwarded-Proto") {
			if forwarded.TLS = nil; strings.EqualFold(scheme, "https") {
				forwarded.TLS = &tls.ConnectionState{}
			}
			break
		}
		next.ServeHTTP(w, &forwarded)
	})
}

// backward yields the items of a comma-separated header, last first.
func backward(header http.Header, name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, item := range slices.Backward(strings.Split(strings.Join(header.Values(name), ","), ",")) {
			if item = strings.TrimSpace(item); item != "" && !yield(item) {
				return
			}
		}
	}
}

// parseHop returns the zero Addr for anything but an address, such as "unknown". The
// handler then fails closed: an address rule that denies applies, and one that allows does not.
func parseHop(hop string) netip.Addr {
	if withPort, err := netip.ParseAddrPort(hop); err == nil {
		return withPort.Addr()
	}
	address, _ := netip.ParseAddr(hop)
	return address
}
