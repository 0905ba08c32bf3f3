package sqs

import (
	"slices"
	"time"

	"github.com/dibsq/dibsq/functions/internal/account"
	"github.com/dibsq/dibsq/functions/internal/wire"
)

// AccountOf implements wire.Dialect.
func (d *Dialect) AccountOf(call *wire.Call) string {
	claimed, err := parseSignature(call.Request.Header, call.RawQuery())
	if err != nil {
		return ""
	}
	if dev := d.standIn(claimed.keyID); dev != nil {
		return dev.Account
	}
	return account.OfKey(claimed.keyID)
}

// standIn returns the development account for an access key id that names no
// account, such as "test". That gives nothing away, because the account is only
// returned while it is served with its published key. An id that does name an
// account never falls back, or a mistyped user would send to the wrong queues.
func (d *Dialect) standIn(keyID string) *account.Caller {
	if d.accounts.Account(account.OfKey(keyID)) != nil {
		return nil
	}
	return d.accounts.Development()
}

// authenticate returns the request's body, since the signature covers it. All
// that can be refused without the body is refused before it is read.
func (r *request) authenticate() ([]byte, error) {
	claimed, err := parseSignature(r.Request.Header, r.RawQuery())
	if err != nil {
		return nil, err
	}
	r.region = claimed.region
	if r.caller = r.standIn(claimed.keyID); r.caller != nil {
		r.Account = r.caller.Account
		return r.Body(r.ctx)
	}

	if err := claimed.checkCoverage(r.Request.Header); err != nil {
		return nil, err
	}
	if !r.ByEitherClock(func(now time.Time) bool { return claimed.checkTime(now) == nil }) {
		return nil, claimed.checkTime(r.Now)
	}
	caller := r.accounts.Caller(claimed.keyID)
	if caller == nil {
		return nil, errUnknownKey
	}
	body, err := r.UnverifiedBody(r.ctx, caller.Account)
	if err != nil {
		return nil, err
	}
	text := claimed.stringToSign(claimed.canonicalRequest(r.Request, r.Path(), body))
	if !slices.ContainsFunc(caller.Secrets, func(secret string) bool { return r.keys.verify(&claimed, secret, text) }) {
		return nil, errSignature
	}
	r.caller, r.Account = caller, caller.Account
	return body, r.Verified(r.ctx)
}
