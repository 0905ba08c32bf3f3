package mns

import (
	"cmp"
	"crypto/hmac"
	"crypto/md5"
	"encoding/base64"
	"encoding/hex"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/dibsq/dibsq/functions/internal/account"
)

// signature is what an Authorization header claims.
type signature struct {
	keyID, value string
	// text returns the string to sign for one of the request's dates.
	text func(d date) string
	// sign returns the signature of that string.
	sign func(secret, text string, d date) string
}

// date is a date header's text and its parsed time.
type date struct {
	text string
	time time.Time
}

func splitAuthorization(r *http.Request) (scheme, credentials string) {
	scheme, credentials, _ = strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.ToUpper(scheme), strings.TrimSpace(credentials)
}

func (r *request) authenticate() (*account.Caller, error) {
	claimed, err := r.signature()
	if err != nil {
		return nil, err
	}
	dates, err := r.dates()
	if err != nil {
		return nil, err
	}
	caller := r.Accounts.Caller(claimed.keyID)
	switch {
	case r.Request.Header.Get("X-Mns-Version") == "":
		return nil, errNoVersion
	case r.Request.Header.Get("Security-Token") != "":
		return nil, errNoSTS
	case caller == nil:
		return nil, errUnknownKey
	}
	signed := slices.ContainsFunc(caller.Secrets, func(secret string) bool {
		return slices.ContainsFunc(dates, func(d date) bool {
			return hmac.Equal([]byte(claimed.sign(secret, claimed.text(d), d)), []byte(claimed.value))
		})
	})
	if !signed {
		return nil, signatureMismatch(claimed.text(dates[0]))
	}
	if owner := r.Accounts.Account(r.HostLabel()); owner != nil && owner.Name != caller.Account {
		return nil, errAccessDenied
	}
	return caller, nil
}

func (r *request) signature() (signature, error) {
	scheme, credentials := splitAuthorization(r.Request)
	if variant, isV4 := v4Variants[scheme]; isV4 {
		return r.signatureV4(scheme, variant, credentials)
	}
	switch scheme {
	case v2Scheme:
		return r.signatureV2(credentials)
	case "":
		return signature{}, errNoAuthorization
	}
	return signature{}, errAuthFormat
}

// dates returns the headers that the client may have used as the signature's
// date. If x-mns-date is present it must be the recent one, since it is always
// signed, among the other x-mns- headers.
func (r *request) dates() ([]date, error) {
	standard := r.Request.Header.Get("Date")
	deciding := cmp.Or(r.Request.Header.Get("X-Mns-Date"), standard)
	at, err := http.ParseTime(deciding)
	switch {
	case deciding == "":
		return nil, errNoDate
	case err != nil:
		return nil, errDateFormat
	case !r.IsRecent(at):
		return nil, errTimeExpired
	}
	dates := []date{{deciding, at}}
	if standard != deciding {
		if at, err := http.ParseTime(standard); err == nil {
			dates = append(dates, date{standard, at})
		}
	}
	return dates, nil
}

// checkDigest takes both forms that clients send: base64 of the digest, and of its hex.
func (r *request) checkDigest() error {
	claimed := r.Request.Header.Get("Content-Md5")
	if claimed == "" {
		return nil
	}
	digest := md5.Sum(r.body)
	decoded, err := base64.StdEncoding.DecodeString(claimed)
	if err != nil || string(decoded) != string(digest[:]) && !strings.EqualFold(string(decoded), hex.EncodeToString(digest[:])) {
		return errDigest
	}
	return nil
}
