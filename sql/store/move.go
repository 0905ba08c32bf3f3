package store

import (
	"context"
	"embed"
	"fmt"
	"strconv"
	"strings"
)

// The bounds of one step, which takes some tens of milliseconds. A step frees as
// many pages as it fills, so the database grows by little more than one step.
const (
	maxStepRows  = 2000
	maxStepBytes = 4 << 20
)

// move says how the rows of one renamed table reach the next format.
type move struct {
	table string
	// size is an expression for the bytes of a row's large columns.
	size string
}

// moves lists the tables that each format's script renames, in the order in which they move.
var moves = map[int][]move{
	2: {
		{table: "format1_queues", size: "length(metadata) + length(access_policies)"},
		{table: "format1_orphans", size: "0"},
		{table: "format1_messages", size: "length(properties) + length(body)"},
	},
}

// copyScripts has a script for each of those tables, which copies the rows whose
// key is at most :last. They are not in the schema's folder, since sqlc reads that.
//
//go:embed moves/*.sql
var copyScripts embed.FS

// measureOldTables returns the span of each table's row keys, which is 0 for an
// empty one. Counting the rows would read them all.
func measureOldTables(ctx context.Context, db DBTX, tables []move) ([]int64, error) {
	spans := make([]int64, len(tables))
	columns, targets := make([]string, len(tables)), make([]any, len(tables))
	for i, m := range tables {
		columns[i] = fmt.Sprintf("coalesce((SELECT max(rowid) FROM %s) - (SELECT min(rowid) FROM %[1]s) + 1, 0)", m.table)
		targets[i] = &spans[i]
	}
	return spans, db.QueryRowContext(ctx, "SELECT "+strings.Join(columns, ", ")).Scan(targets...)
}

// nextRows returns the statements that move the table's first rows, and the span
// of their keys. If another process moves them first, the statements are no-ops.
func (m move) nextRows(ctx context.Context, db DBTX) (statements []string, span int64, err error) {
	copyRows, err := copyScripts.ReadFile("moves/" + m.table + ".sql")
	if err != nil {
		return nil, 0, err
	}
	rows, err := db.QueryContext(ctx, fmt.Sprintf("SELECT rowid, %s FROM %s ORDER BY rowid LIMIT %d", m.size, m.table, maxStepRows))
	if err != nil {
		return nil, 0, err
	}
	defer rows.Close()
	var first, last, bytes int64
	for count := 0; bytes < maxStepBytes && rows.Next(); count++ {
		var size int64
		if err := rows.Scan(&last, &size); err != nil {
			return nil, 0, err
		}
		if count == 0 {
			first = last
		}
		bytes += size
	}
	script := fmt.Sprintf("%s\nDELETE FROM %s WHERE rowid <= :last", copyRows, m.table)
	return splitStatements(strings.ReplaceAll(script, ":last", strconv.FormatInt(last, 10))), last - first + 1, rows.Err()
}

func dropOldTables(version int) []string {
	var statements []string
	for _, m := range moves[version] {
		statements = append(statements, "DROP TABLE "+m.table)
	}
	return statements
}
