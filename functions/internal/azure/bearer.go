package azure

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// storageAudiences are the names of Azure Storage as a whole: its URL and its application id.
var storageAudiences = []string{"https://storage.azure.com", "e406a681-f3d4-42a8-90b6-c2b029497af1"}

// cloudDomains are the suffixes of a single account's token audience, one for each Azure cloud.
var cloudDomains = []string{"windows.net", "chinacloudapi.cn", "usgovcloudapi.net", "cloudapi.de"}

// claims are the fields of a JSON Web Token that are checked. Times are Unix seconds.
type claims struct {
	// Audience is a string, or a list of them.
	Audience  any      `json:"aud"`
	NotBefore float64  `json:"nbf"`
	Expiry    *float64 `json:"exp"`
}

// verifyBearer lets a token stand for the development account, so that code
// written for Entra ID can be tested. The signature is not checked, which gives
// nothing away: the account's key is public.
func (r *request) verifyBearer(token string) error {
	if development := r.Accounts.Development(); development == nil || development.Account != r.account.Name {
		return errNoEntraID
	}
	c, ok := readClaims(token)
	switch {
	case !ok || c.Expiry == nil:
		return unauthenticated("The bearer token is not a JSON Web Token with an expiry (exp).")
	case !r.ByEitherClock(c.coverTime):
		return unauthenticated("Lifetime validation failed. The token has expired, or is not valid yet.")
	case !c.coverAccount(r.account.Name):
		return unauthenticated(fmt.Sprintf("Invalid token audience. Ask for the scope %s/.default.", storageAudiences[0]))
	}
	return nil
}

func readClaims(token string) (c claims, ok bool) {
	parts := strings.SplitN(strings.TrimSpace(token), ".", 4)
	if len(parts) != 3 {
		return c, false
	}
	payload, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(parts[1], "="))
	ok = err == nil && json.Unmarshal(payload, &c) == nil
	return c, ok
}

func (c claims) coverTime(now time.Time) bool {
	seconds := float64(now.Unix())
	return c.NotBefore <= seconds && seconds < *c.Expiry
}

func (c claims) coverAccount(name string) bool {
	audiences, isList := c.Audience.([]any)
	if !isList {
		audiences = []any{c.Audience}
	}
	return slices.ContainsFunc(audiences, func(audience any) bool {
		url, _ := audience.(string)
		url = strings.TrimSuffix(url, "/")
		domain, forAccount := strings.CutPrefix(url, "https://"+name+".queue.core.")
		return slices.Contains(storageAudiences, url) || forAccount && slices.Contains(cloudDomains, domain)
	})
}
