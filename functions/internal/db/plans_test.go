package db

import (
	"database/sql"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/dibsq/dibsq/sql/schema"
)

// boundedSteps are the scans and sorts that a statement may have, each with what bounds it.
var boundedSteps = map[string][]string{
	// These read a subquery that has a LIMIT, or stop at one themselves.
	"MessagesClaimHead":      {"SCAN head"},
	"MessagesInsert":         {"SCAN d"},
	"MessagesWalkByExpiry":   {"SCAN step"},
	"MessagesWalkByGroup":    {"SCAN step"},
	"QueueEstimate":          {"SCAN sample", "SCAN hidden", "SCAN visible"},
	"ReviewsList":            {"SCAN r"},
	"MessagesDeleteOrphaned": {"SCAN o", "SCAN oldest", "SEARCH m (storage_id=?)"},
	"MemosDeleteOrphaned":    {"SCAN o", "SCAN oldest", "SEARCH k (storage_id=?)"},
	// These want only the first row.
	"OrphansDeleteIfEmpty": {"SCAN o", "SEARCH m (storage_id=?)", "SEARCH k (storage_id=?)"},
	"QueueGetHead":         {"SEARCH e (storage_id=?)"},
	"QueuesSetNextSweep":   {"SEARCH m (storage_id=?)"},
	"SweepGetWork":         {"SCAN messages_v2", "SCAN orphans_v2", "SCAN reviews_v2", "SCAN pushes_v2"},
	// One row for each queue that has push, and the first message of each.
	"PushesList": {"SCAN p", "SEARCH m (storage_id=?)"},
	// These read a whole queue only while it has no tally, which it gets at about 10,000 messages.
	"QueuesCount":                  {"SEARCH e (storage_id=?)", "SEARCH m (storage_id=?)"},
	"tally_v2_added_and_checked/2": {"SEARCH m (storage_id=?)"},
	"tally_v2_moved/3":             {"SEARCH m (storage_id=?)"},
	"tally_v2_started/1":           {"SEARCH m (storage_id=?)"},
	// An id from format 1 is searched for among the messages that are left of that format.
	"MessagesFindFromFormat1": {"SEARCH m (storage_id=?)"},
}

// A statement that scans a table or a whole queue, or sorts, gets slower as a queue grows, and no functional test would notice.
func TestNoStatementScansOrSortsWithoutABound(t *testing.T) {
	database := emptyDatabase(t)
	statements := generatedQueries(t)
	maps.Copy(statements, triggerStatements(t, database))
	for name, statement := range statements {
		plan := planOf(t, database, statement)
		var costly []string
		for _, step := range plan {
			if costlyStep.MatchString(step) && !harmlessStep.MatchString(step) {
				costly = append(costly, indexName.ReplaceAllString(step, ""))
			}
		}
		assert.ElementsMatch(t, boundedSteps[name], costly, "the plan of %s is:\n%s", name, strings.Join(plan, "\n"))
	}
	for name := range boundedSteps {
		assert.Contains(t, statements, name)
	}
}

var (
	costlyStep = regexp.MustCompile(`^SCAN |TEMP B-TREE|AUTOMATIC|\(storage_id=\?\)`)
	indexName  = regexp.MustCompile(`( EXISTS)? USING (COVERING )?INDEX \w+| LEFT-JOIN`)
	// A JSON list is an argument, whose length the caller bounds.
	harmlessStep = regexp.MustCompile(`VIRTUAL TABLE|CONSTANT ROW`)
)

// The next format fences this one by renaming its tables, which works only if every query names one.
func TestEveryQueryNamesATableOfThisFormat(t *testing.T) {
	for name, query := range generatedQueries(t) {
		assert.Regexp(t, `(FROM|INTO|UPDATE|JOIN) \w+_v2\b`, query, name)
		assert.NotContains(t, query, "sqlc.", "sqlc did not rewrite an argument of %s", name)
	}
}

func emptyDatabase(t *testing.T) *sql.DB {
	database, err := sql.Open("sqlite", ":memory:")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, database.Close()) })
	database.SetMaxOpenConns(1)
	files, err := fs.Glob(schema.Files, "*.sql")
	require.NoError(t, err)
	for _, file := range files {
		script, err := schema.Files.ReadFile(file)
		require.NoError(t, err)
		_, err = database.Exec(string(script))
		require.NoError(t, err, file)
	}
	return database
}

func generatedQueries(t *testing.T) map[string]string {
	files, err := filepath.Glob("*.sql.go")
	require.NoError(t, err)
	queries := map[string]string{}
	for _, file := range files {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		for _, match := range regexp.MustCompile("`-- name: (\\w+) [^`]+`").FindAllStringSubmatch(string(source), -1) {
			queries[match[1]] = strings.Trim(match[0], "`")
		}
	}
	require.NotEmpty(t, queries)
	return queries
}

// triggerStatements returns what the triggers run, which the plan of the statement that fires them leaves out.
func triggerStatements(t *testing.T, database *sql.DB) map[string]string {
	rows, err := database.Query("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'")
	require.NoError(t, err)
	statements := map[string]string{}
	for rows.Next() {
		var name, definition string
		require.NoError(t, rows.Scan(&name, &definition))
		_, body, _ := strings.Cut(strings.TrimSuffix(definition, ";\nEND"), "\nBEGIN\n")
		body = regexp.MustCompile(`\b(new|old)\.\w+`).ReplaceAllString(body, "?1")
		for i, statement := range strings.Split(body, ";\n") {
			statements[fmt.Sprintf("%s/%d", name, i+1)] = statement
		}
	}
	require.NoError(t, rows.Err())
	require.NotEmpty(t, statements)
	return statements
}

func planOf(t *testing.T, database *sql.DB, statement string) (steps []string) {
	arguments := 0
	for _, match := range regexp.MustCompile(`\?(\d+)`).FindAllStringSubmatch(statement, -1) {
		number, _ := strconv.Atoi(match[1])
		arguments = max(arguments, number)
	}
	rows, err := database.Query("EXPLAIN QUERY PLAN "+statement, slices.Repeat([]any{nil}, arguments)...)
	require.NoError(t, err, statement)
	for rows.Next() {
		var step string
		require.NoError(t, rows.Scan(new(int), new(int), new(int), &step))
		steps = append(steps, step)
	}
	require.NoError(t, rows.Err())
	return steps
}
