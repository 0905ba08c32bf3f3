// Package libsql stores queues in a libSQL server, such as sqld or Turso,
// through Hrana on HTTP. Any number of processes may share the database.
//
// Each statement is one HTTP request, which is never repeated, and nothing
// stays open on the server between two of them.
package libsql

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"strings"

	"github.com/dibsq/dibsq/internal/rowset"
	"github.com/dibsq/dibsq/sql/store"
)

var schemes = map[string]string{"libsql": "https", "https": "https", "http": "http"}

// Store is a store.Store on a libSQL server.
type Store struct {
	server  *server
	db      *sql.DB
	upgrade upgrade
	// turns are waited for before a callback reads the clock, so that the wait does not eat into a lease.
	turns chan struct{}
}

// Open returns the database at a libsql://, https:// or http:// address. It
// does not connect, so that a host can start while the database is away: the
// first call that reaches the database creates, migrates or refuses it. If an
// upgrade takes more than a few seconds, calls fail with store.ErrUpgrading, and
// each carries it further.
func Open(address, token string) (*Store, error) {
	// These errors do not quote the address, in which other tools put the token.
	base, err := url.Parse(strings.TrimSpace(address))
	if err != nil || schemes[base.Scheme] == "" || base.Host == "" {
		return nil, errors.New("the address of a libSQL database is libsql://HOST, https://HOST or http://HOST")
	}
	if base.User != nil || base.RawQuery != "" || base.Fragment != "" {
		return nil, errors.New("the address of a libSQL database takes no password or options; the token goes in DIBSQ_DB_TOKEN, and http:// turns TLS off")
	}
	base.Scheme = schemes[base.Scheme]
	server := newServer(base, strings.TrimSpace(token))
	return &Store{server: server, db: rowset.Open(server.execute), turns: make(chan struct{}, maxConnections)}, nil
}

// Read implements store.Store.
func (s *Store) Read(ctx context.Context, fn func(context.Context, store.DBTX) error) error {
	select {
	case s.turns <- struct{}{}:
		defer func() { <-s.turns }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := s.awaitFormat(ctx); err != nil {
		return err
	}
	return s.orNewerFormat(ctx, fn(ctx, s.db))
}

// Write implements store.Store. The server answers a statement once it has committed it.
func (s *Store) Write(ctx context.Context, fn func(context.Context, store.DBTX) error) error {
	return s.Read(ctx, fn)
}

// Close drops the idle connections.
func (s *Store) Close() error {
	s.server.client.CloseIdleConnections()
	return s.db.Close()
}
