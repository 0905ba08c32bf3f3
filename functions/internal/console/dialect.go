package console

import (
	"strings"

	"github.com/dibsq/dibsq/functions/internal/wire"
)

// Name implements wire.Dialect.
func (Console) Name() string { return "console" }

// Owns implements wire.Dialect. It also takes Root without its last slash, to redirect it.
func (Console) Owns(call *wire.Call) bool { return strings.HasPrefix(call.Path()+"/", Root) }

// AccountOf implements wire.Dialect. The console's files are the same for every account.
func (Console) AccountOf(*wire.Call) string { return "" }

// BodyLimit implements wire.Dialect.
func (Console) BodyLimit() int64 { return wire.SmallBodyLimit }
