package functions

import (
	"errors"
	"net/http"
	"time"

	"github.com/dibsq/dibsq/functions/internal/account"
	"github.com/dibsq/dibsq/functions/internal/api"
	"github.com/dibsq/dibsq/functions/internal/azure"
	"github.com/dibsq/dibsq/functions/internal/console"
	"github.com/dibsq/dibsq/functions/internal/mns"
	"github.com/dibsq/dibsq/functions/internal/queue"
	"github.com/dibsq/dibsq/functions/internal/wire"
)

// dialects are asked in order whether a request is theirs.
type dialects []wire.Dialect

func newDialects(config Config, queues *queue.Service, accounts *account.Directory) dialects {
	return dialects{
		&api.Dialect{Queues: queues, Accounts: accounts},
		health{queues},
		console.Console{Public: publicCredentials(accounts)},
		&mns.Dialect{Queues: queues, Accounts: accounts},
		// Azure's requests have no mark of their own, so it comes last and takes the rest.
		&azure.Dialect{Queues: queues, Accounts: accounts, LeasePastExpiry: config.LeasePastExpiry},
	}
}

func (all dialects) of(call *wire.Call) wire.Dialect {
	for _, d := range all {
		if d.Owns(call) {
			return d
		}
	}
	panic("the last dialect must own every request")
}

// publicCredentials lets the console offer the development account, whose key is no secret.
func publicCredentials(accounts *account.Directory) *console.Credentials {
	if accounts.Development() == nil {
		return nil
	}
	return &console.Credentials{Name: account.DevelopmentName, Key: account.DevelopmentKey}
}

// Route is for a host that keeps each account in a database of its own. It
// returns the account that a request names, or else the first account, and the
// size of the largest body that the request's dialect reads.
//
// Route neither authenticates the request, nor reads its body, nor uses the store.
func (h *Handler) Route(r *http.Request) (account string, maxBodyBytes int64) {
	call := wire.NewCall(nil, r, time.Now(), nil)
	d := h.dialects.of(call)
	if account = d.AccountOf(call); h.accounts.Account(account) == nil {
		account = h.accounts.First().Name
	}
	return account, d.BodyLimit()
}

// Refuse is for a host that cannot pass a request to a Handler. It replies with
// an error in the form that the request's dialect uses.
//
// An *http.MaxBytesError is a body that is too large, and store.ErrBusy is a
// 503. Any other error is a 500 that shows the error's text to the client.
func Refuse(w http.ResponseWriter, r *http.Request, err error) {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		err = wire.BodyTooLarge(tooLarge.Limit)
	} else if wire.FailureOf(err).Kind == wire.Internal {
		err = &wire.Failure{Status: http.StatusInternalServerError, Kind: wire.Internal, Message: err.Error()}
	}
	call := wire.NewCall(w, r, time.Now(), wire.NewBudget())
	newDialects(Config{}, nil, &account.Directory{}).of(call).Fail(call, err)
}
