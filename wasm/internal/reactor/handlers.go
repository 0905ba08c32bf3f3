package reactor

import (
	"crypto/rand"
	"encoding/base64"
	"slices"

	"github.com/dibsq/dibsq/functions"
)

// maxReplyBytes keeps a page of messages small beside a Worker's 128 MB of memory.
const maxReplyBytes = 4 << 20

// everyAccount names the handler that has all the keys. It routes, sweeps and
// pushes, and never serves a request.
const everyAccount = "*"

// handlerOf returns a handler that accepts only one account's keys, so that a
// misrouted request cannot reach another account's database. The other accounts
// keep their names, because those decide how a path is read.
func (r *Reactor) handlerOf(account string) (*functions.Handler, error) {
	if handler := r.handlers[account]; handler != nil {
		return handler, nil
	}
	config, err := r.config()
	if err != nil {
		return nil, err
	}
	if account != everyAccount {
		config.Accounts = slices.Clone(config.Accounts)
		for i, a := range config.Accounts {
			if a.Name != account {
				config.Accounts[i].Keys = []string{base64.StdEncoding.EncodeToString([]byte(rand.Text()))}
			}
		}
	}
	config.Users = slices.DeleteFunc(slices.Clone(config.Users), func(u functions.User) bool { return u.Account != account })
	config.Waiter, config.MaxReplyBytes, config.Observer.Request = &r.polls, maxReplyBytes, r.noteOperation
	r.handlers[account], err = functions.New(config, r.db)
	return r.handlers[account], err
}
