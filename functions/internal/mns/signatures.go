package mns

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/dibsq/dibsq/functions/internal/wire"
)

const v2Scheme = "MNS"

func (r *request) signatureV2(credentials string) (signature, error) {
	keyID, value, _ := strings.Cut(credentials, ":")
	if keyID == "" || value == "" {
		return signature{}, errAuthFormat
	}
	header := r.Request.Header
	text := func(d date) string {
		return strings.Join([]string{
			r.Request.Method, header.Get("Content-Md5"), header.Get("Content-Type"), d.text,
			wire.Canonical(wire.Fields(header, "x-mns-")) + r.Target,
		}, "\n")
	}
	sign := func(secret, text string, _ date) string {
		return base64.StdEncoding.EncodeToString(wire.HMAC(sha1.New, []byte(secret), text))
	}
	return signature{keyID, value, text, sign}, nil
}

// v4Variants are the public and the private cloud's schemes,
// each with the word that it uses to derive the signing key.
var v4Variants = map[string]string{"MNS4-HMAC-SHA256": "aliyun_v4", "APSARA-MNS4-HMAC-SHA256": "apsara_v4"}

// parseV4 reads "Credential={key}/{date}/{region}/mns/{variant}_request,Signature={value}".
func parseV4(credentials string) (keyID, region, value string, ok bool) {
	credential, rest, _ := strings.Cut(credentials, ",")
	scope, hasScope := strings.CutPrefix(credential, "Credential=")
	value, hasValue := strings.CutPrefix(strings.TrimLeft(rest, " "), "Signature=")
	parts := strings.SplitN(scope, "/", 6)
	if !hasScope || !hasValue || value == "" || len(parts) != 5 || parts[0] == "" || parts[3] != "mns" || parts[4] == "" {
		return "", "", "", false
	}
	_, err := time.Parse(dayLayout, parts[1])
	return parts[0], parts[2], value, err == nil
}

const dayLayout = "20060102"

// signatureV4 takes any region, and builds the rest of the scope itself, so
// that a key derived for another day does not verify.
func (r *request) signatureV4(scheme, variant, credentials string) (signature, error) {
	keyID, region, value, ok := parseV4(credentials)
	if !ok {
		return signature{}, errAuthFormat
	}
	path, err := url.PathUnescape(r.Path())
	if err != nil {
		return signature{}, invalidArgument("the path has a malformed percent escape")
	}
	scope := func(d date) []string {
		return []string{d.time.UTC().Format(dayLayout), region, "mns", variant + "_request"}
	}
	text := func(d date) string {
		header := r.Request.Header
		fields := slices.Concat(wire.Fields(header, "content-md5"), wire.Fields(header, "content-type"), wire.Fields(header, "x-mns-"))
		return strings.Join([]string{
			scheme, d.time.UTC().Format("20060102T150405Z"), strings.Join(scope(d), "/"), r.Request.Method,
			strings.ReplaceAll(percentEncode(path), "%2F", "/"), canonicalQuery(r.query), wire.Canonical(fields), "",
		}, "\n")
	}
	sign := func(secret, text string, d date) string {
		key := []byte(variant + secret)
		for _, part := range scope(d) {
			key = wire.HMAC(sha256.New, key, part)
		}
		return hex.EncodeToString(wire.HMAC(sha256.New, key, text))
	}
	return signature{keyID, value, text, sign}, nil
}

func canonicalQuery(query wire.Query) string {
	var items []string
	for _, name := range slices.Sorted(maps.Keys(query)) {
		item := percentEncode(name)
		if value := query.Get(name); value != "" {
			item += "=" + percentEncode(value)
		}
		items = append(items, item)
	}
	return strings.Join(items, "&")
}

func percentEncode(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
