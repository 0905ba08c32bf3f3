// Package rowset builds a *sql.DB from a function that runs one statement and
// returns all of its rows, which is what a remote or hosted database offers.
package rowset

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
)

// Rows is a statement's whole result. Each row has a value for each column.
type Rows struct {
	Names  []string
	Values [][]driver.Value
}

// Run runs one statement. It must never return driver.ErrBadConn,
// because database/sql would then retry the statement.
type Run func(ctx context.Context, query string, args []driver.Value) (Rows, error)

// Open returns a database whose every statement is one call of run. It has no
// transactions, prepared statements or counts of affected rows.
func Open(run Run) *sql.DB {
	return sql.OpenDB(conn{run})
}

var errUnsupported = errors.New("this database runs single statements only")

// conn has no connection state, so it is also its own connector and driver.
type conn struct{ run Run }

func (c conn) Connect(context.Context) (driver.Conn, error) { return c, nil }
func (c conn) Open(string) (driver.Conn, error)             { return c, nil }
func (c conn) Driver() driver.Driver                        { return c }
func (conn) Prepare(string) (driver.Stmt, error)            { return nil, errUnsupported }
func (conn) Begin() (driver.Tx, error)                      { return nil, errUnsupported }
func (conn) Close() error                                   { return nil }

func (c conn) QueryContext(ctx context.Context, query string, named []driver.NamedValue) (driver.Rows, error) {
	args := make([]driver.Value, len(named))
	for i, arg := range named {
		// A nil slice is NULL. As an empty blob it would erase the body that an update meant to keep.
		if blob, isBlob := arg.Value.([]byte); !isBlob || blob != nil {
			args[i] = arg.Value
		}
	}
	rows, err := c.run(ctx, query, args)
	if err != nil {
		return nil, err
	}
	return &cursor{rows}, nil
}

func (c conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	_, err := c.QueryContext(ctx, query, args)
	return driver.ResultNoRows, err
}

type cursor struct{ left Rows }

func (c *cursor) Columns() []string { return c.left.Names }
func (c *cursor) Close() error      { return nil }

func (c *cursor) Next(row []driver.Value) error {
	if len(c.left.Values) == 0 {
		return io.EOF
	}
	if len(c.left.Values[0]) != len(row) {
		return errors.New("the database sent a row that does not match its columns")
	}
	copy(row, c.left.Values[0])
	c.left.Values = c.left.Values[1:]
	return nil
}
