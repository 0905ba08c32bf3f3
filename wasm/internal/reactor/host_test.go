package reactor

import (
	"database/sql"
	"database/sql/driver"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/dibsq/dibsq/wasm/internal/values"
)

// testHost is the SQL import of docs/wasi.md, on SQLite in memory.
type testHost struct {
	t  *testing.T
	db *sql.DB
	// failOn, unless empty, makes the statements that contain it fail as on a full disk.
	failOn string
}

func newTestHost(t *testing.T) *testHost {
	db, err := sql.Open("sqlite", ":memory:")
	require.NoError(t, err)
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return &testHost{t: t, db: db}
}

func (h *testHost) run(statement []byte) []byte {
	list, err := values.Decode(statement)
	require.NoError(h.t, err)
	query := list[0].(string)
	if h.failOn != "" && strings.Contains(query, h.failOn) {
		return encode("database or disk is full")
	}
	args := make([]any, len(list)-1)
	for i, arg := range list[1:] {
		args[i] = arg
	}
	rows, err := h.db.QueryContext(h.t.Context(), query, args...)
	if err != nil {
		return encode(err.Error())
	}
	defer rows.Close()
	names, err := rows.Columns()
	require.NoError(h.t, err)
	result := []driver.Value{int64(len(names))}
	for rows.Next() {
		row := make([]any, len(names))
		for i := range row {
			row[i] = new(any)
		}
		require.NoError(h.t, rows.Scan(row...))
		for _, cell := range row {
			result = append(result, *cell.(*any))
		}
	}
	require.NoError(h.t, rows.Err())
	return encode(result...)
}
