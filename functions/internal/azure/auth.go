package azure

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"strings"

	"github.com/dibsq/dibsq/functions/internal/wire"
)

// grant is a function that returns nil if the caller's credentials permit an operation.
type grant func(operation) error

func grantAll(operation) error { return nil }

func (r *request) authenticate() (grant, error) {
	authorization := r.Request.Header.Get("Authorization")
	scheme, credentials, _ := strings.Cut(authorization, " ")
	switch lite := strings.EqualFold(scheme, "SharedKeyLite"); {
	case lite || strings.EqualFold(scheme, "SharedKey"):
		return grantAll, r.verifySharedKey(credentials, lite)
	case strings.EqualFold(scheme, "Bearer"):
		return grantAll, r.verifyBearer(credentials)
	case authorization != "":
		return nil, errAuthFormat
	case r.query.Has("sig"):
		return r.verifySAS()
	}
	return nil, errNoCredentials
}

// signedByAccount reports whether either key of the addressed account gives this signature.
func (r *request) signedByAccount(text, signature string) bool {
	for _, key := range r.account.DecodedKeys {
		expected := base64.StdEncoding.AppendEncode(nil, wire.HMAC(sha256.New, key, text))
		if hmac.Equal(expected, []byte(signature)) {
			return true
		}
	}
	return false
}
