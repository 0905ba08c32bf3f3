package api

import (
	"strings"

	"github.com/dibsq/dibsq/functions/internal/account"
	"github.com/dibsq/dibsq/functions/internal/wire"
	"github.com/dibsq/dibsq/internal/apiv1"
)

// Name implements wire.Dialect.
func (*Dialect) Name() string { return "json" }

// Owns implements wire.Dialect.
func (*Dialect) Owns(call *wire.Call) bool { return strings.HasPrefix(call.Path(), apiv1.Root) }

// AccountOf implements wire.Dialect.
func (*Dialect) AccountOf(call *wire.Call) string {
	keyID, _, _ := call.Request.BasicAuth()
	return account.OfKey(keyID)
}

// BodyLimit implements wire.Dialect.
func (*Dialect) BodyLimit() int64 { return wire.LargeBodyLimit }
