// Package store defines what dibsq needs of a database, and brings a database
// up to the current format.
package store

import (
	"context"
	"database/sql"
)

// DBTX runs statements. *sql.DB is one.
type DBTX interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// Store is a migrated SQLite database.
//
// Each statement is atomic, and nothing more is promised: another caller may
// run between two statements, and an error does not undo the statements before
// it. A callback runs at most once, has ended when its method returns, and
// gives its statements the context that it is passed.
type Store interface {
	// Read runs statements that change nothing. They see every write that has
	// been acknowledged.
	Read(ctx context.Context, fn func(context.Context, DBTX) error) error

	// Write returns fn's result once fn's statements are durable. If the
	// store itself fails, with any error but ErrBusy, they may or may not have
	// taken effect.
	Write(ctx context.Context, fn func(context.Context, DBTX) error) error
}

// Measurer is a Store that can report its used and free space. Any other store is
// measured through SQLite's page counts, and is assumed to have no limit of its own.
type Measurer interface {
	// Measure returns the bytes that hold data, and the bytes that new messages
	// may still take, after setting aside what receives and deletes need. Free
	// is math.MaxInt64 if the store does not know.
	Measure(ctx context.Context) (used, free int64, err error)
}
