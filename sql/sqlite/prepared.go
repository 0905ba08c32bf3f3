package sqlite

import (
	"context"
	"database/sql"
	"sync"

	"github.com/dibsq/dibsq/sql/store"
)

// prepared compiles each query once. Queries are constants, so the set is small.
type prepared struct {
	store.DBTX
	statements sync.Map // query text to *sql.Stmt
}

func (p *prepared) statement(ctx context.Context, query string) (*sql.Stmt, error) {
	if known, ok := p.statements.Load(query); ok {
		return known.(*sql.Stmt), nil
	}
	fresh, err := p.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	if known, raced := p.statements.LoadOrStore(query, fresh); raced {
		return known.(*sql.Stmt), fresh.Close()
	}
	return fresh, nil
}

func (p *prepared) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	stmt, err := p.statement(ctx, query)
	if err != nil {
		return nil, err
	}
	return stmt.ExecContext(ctx, args...)
}

func (p *prepared) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	stmt, err := p.statement(ctx, query)
	if err != nil {
		return nil, err
	}
	return stmt.QueryContext(ctx, args...)
}

func (p *prepared) QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row {
	stmt, err := p.statement(ctx, query)
	if err != nil {
		// Only database/sql can put an error in a Row, so let it run the query and fail the same way.
		return p.DBTX.QueryRowContext(ctx, query, args...)
	}
	return stmt.QueryRowContext(ctx, args...)
}

// close is needed on a sql.Conn, which unlike a sql.DB leaves its statements open.
func (p *prepared) close() {
	for _, stmt := range p.statements.Range {
		_ = stmt.(*sql.Stmt).Close() // reports only the statement's last error again
	}
}
