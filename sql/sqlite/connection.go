package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/dibsq/dibsq/sql/store"
)

const (
	lockTimeout = 5 * time.Second
	// We poll for the lock ourselves. SQLite's busy handler backs off to 100 ms, so it
	// starves beside a busy process, and it does not cover the switch to WAL mode.
	lockRetry = 500 * time.Microsecond
)

var errRolledBack = errors.New("the transaction was rolled back")

// connection is the one connection that writes, and its transactions.
type connection struct {
	pool       *sql.DB
	conn       *sql.Conn
	statements *prepared
	// rolledBack is set when SQLite ends the transaction by itself, as it may
	// on a full disk. A statement after that would be committed on its own.
	rolledBack bool
}

func connect(ctx context.Context, uri string) (*connection, error) {
	pool, err := sql.Open("sqlite", uri)
	if err != nil {
		return nil, err
	}
	conn, err := pool.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	c := &connection{pool: pool, conn: conn, statements: &prepared{DBTX: conn}}
	if err := c.setUp(ctx); err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

func (c *connection) setUp(ctx context.Context) error {
	if err := c.onRollback(func() { c.rolledBack = true }); err != nil {
		return err
	}
	return whileLocked(ctx, func() error {
		for _, pragma := range writerPragmas {
			if _, err := c.conn.ExecContext(ctx, pragma); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *connection) migrateStep(ctx context.Context) (left int64, err error) {
	err = whileLocked(ctx, func() (err error) {
		left, err = store.MigrateStep(ctx, c.conn, c.atomically)
		return err
	})
	return left, err
}

func (c *connection) onRollback(hook sqlite.RollbackHookFn) error {
	return c.conn.Raw(func(raw any) error {
		raw.(sqlite.HookRegisterer).RegisterRollbackHook(hook)
		return nil
	})
}

func (c *connection) atomically(ctx context.Context, statements []string) error {
	if err := c.begin(ctx); err != nil {
		return err
	}
	for _, statement := range statements {
		if _, err := c.conn.ExecContext(ctx, statement); err != nil {
			c.rollBack()
			return err
		}
	}
	return c.commit()
}

func (c *connection) begin(ctx context.Context) error {
	err := whileLocked(ctx, func() error { return c.exec("BEGIN IMMEDIATE") })
	c.rolledBack = false
	return err
}

func (c *connection) commit() error {
	if c.rolledBack {
		c.rollBack()
		return errRolledBack
	}
	if err := c.exec("COMMIT"); err != nil {
		c.rollBack()
		return fmt.Errorf("commit: %w", err)
	}
	return nil
}

func (c *connection) rollBack() {
	_ = c.exec("ROLLBACK") // fails when SQLite has already rolled back
}

func (c *connection) exec(statement string) error {
	_, err := c.statements.ExecContext(context.Background(), statement)
	return err
}

func (c *connection) close() error {
	c.statements.close()
	// The driver keeps hooks in a table of its own until they are unset.
	return errors.Join(c.onRollback(nil), c.conn.Close(), c.pool.Close())
}

// whileLocked repeats step for as long as another process holds the file's lock.
func whileLocked(ctx context.Context, step func() error) error {
	for deadline := time.Now().Add(lockTimeout); ctx.Err() == nil; time.Sleep(lockRetry) {
		if err := step(); resultCode(err) != sqlite3.SQLITE_BUSY {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%w: another process has held its lock for %s", store.ErrBusy, lockTimeout)
		}
	}
	return ctx.Err()
}

// resultCode is the primary SQLite result code in err, or SQLITE_OK if it has none.
func resultCode(err error) int {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code() & 0xff
	}
	return sqlite3.SQLITE_OK
}

// isFull reports whether SQLite found no room for the file, the WAL or the WAL's index.
func isFull(err error) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	return ok && (failure.Code() == sqlite3.SQLITE_FULL || failure.Code() == sqlite3.SQLITE_IOERR_SHMSIZE)
}
