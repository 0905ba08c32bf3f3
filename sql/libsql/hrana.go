package libsql

import (
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/dibsq/dibsq/internal/rowset"
)

// The messages of Hrana 2 on HTTP, as far as dibsq uses them.
type (
	pipeline struct {
		Requests []request `json:"requests"`
	}
	request struct {
		Type  string     `json:"type"`
		Stmt  *statement `json:"stmt,omitempty"`
		Batch *batch     `json:"batch,omitempty"`
	}
	statement struct {
		SQL      string  `json:"sql"`
		Args     []value `json:"args,omitempty"`
		WantRows bool    `json:"want_rows"`
	}
	batch struct {
		Steps []step `json:"steps"`
	}
	step struct {
		Condition *condition `json:"condition,omitempty"`
		Stmt      statement  `json:"stmt"`
	}
	condition struct {
		Type string     `json:"type"`
		Step *int       `json:"step,omitempty"`
		Cond *condition `json:"cond,omitempty"`
	}

	// result has the first two fields for a statement, and the last two for a batch.
	result struct {
		Cols []struct{ Name string }
		Rows [][]value

		StepResults []*struct{} `json:"step_results"`
		StepErrors  []*failure  `json:"step_errors"`
	}
	failure struct{ Message, Code string }
)

var errNotHrana = errors.New("the database's reply is not what Hrana prescribes")

func (f *failure) Error() string { return fmt.Sprintf("the database said %q (%q)", f.Message, f.Code) }

func newStatement(query string, args []driver.Value) (statement, error) {
	stmt := statement{SQL: query, Args: make([]value, len(args)), WantRows: true}
	for i, arg := range args {
		var err error
		if stmt.Args[i], err = encode(arg); err != nil {
			return statement{}, fmt.Errorf("argument %d: %w", i+1, err)
		}
	}
	return stmt, nil
}

// size is about how many bytes the statement takes in a request.
func (s statement) size() int {
	size := len(s.SQL)
	for _, arg := range s.Args {
		if text, ok := arg.Value.(string); ok {
			size += len(text)
		} else if arg.Base64 != nil {
			size += len(*arg.Base64)
		}
	}
	return size
}

func execution(stmt statement) request { return request{Type: "execute", Stmt: &stmt} }

// transaction runs each statement only if the one before it succeeded, and rolls back unless all did.
func transaction(statements []string) []step {
	steps := []step{{Stmt: statement{SQL: "BEGIN IMMEDIATE"}}}
	lastSucceeded := func() *condition { return &condition{Type: "ok", Step: new(len(steps) - 1)} }
	for _, query := range slices.Concat(statements, []string{"COMMIT"}) {
		steps = append(steps, step{lastSucceeded(), statement{SQL: query}})
	}
	return append(steps, step{&condition{Type: "not", Cond: lastSucceeded()}, statement{SQL: "ROLLBACK"}})
}

// outcome is the answer to one request of a pipeline.
type outcome struct {
	result
	err error
}

// parseReply returns the outcome of each request. It is strict, because a malformed
// reply with no rows would otherwise look like a compare-and-swap that did not match.
func parseReply(body []byte, requests []request) ([]outcome, error) {
	var reply struct {
		Results []struct {
			Type     string
			Error    *failure
			Response struct {
				Type   string
				Result *result
			}
		}
	}
	if json.Unmarshal(body, &reply) != nil || len(reply.Results) < len(requests) {
		return nil, errNotHrana
	}
	outcomes := make([]outcome, len(requests))
	for i, r := range requests {
		switch got := reply.Results[i]; {
		case got.Type == "error" && got.Error != nil:
			outcomes[i].err = got.Error
		case got.Type == "ok" && got.Response.Type == r.Type && got.Response.Result != nil:
			outcomes[i].result = *got.Response.Result
		default:
			return nil, errNotHrana
		}
	}
	return outcomes, nil
}

func (r outcome) rows() (rowset.Rows, error) {
	if r.err != nil {
		return rowset.Rows{}, r.err
	}
	if r.Cols == nil || r.Rows == nil {
		return rowset.Rows{}, errNotHrana
	}
	rows := rowset.Rows{Names: make([]string, len(r.Cols)), Values: make([][]driver.Value, len(r.Rows))}
	for i, column := range r.Cols {
		rows.Names[i] = column.Name
	}
	for i, row := range r.Rows {
		rows.Values[i] = make([]driver.Value, len(row))
		for j, v := range row {
			var err error
			if rows.Values[i][j], err = v.decode(); err != nil {
				return rowset.Rows{}, errNotHrana
			}
		}
	}
	return rows, nil
}

// committed returns nil if a transaction with this number
// of steps was committed, and otherwise its first failure.
func (r outcome) committed(steps int) error {
	if r.err != nil {
		return r.err
	}
	for _, failed := range r.StepErrors {
		if failed != nil {
			return failed
		}
	}
	if commit := steps - 2; len(r.StepResults) != steps || r.StepResults[commit] == nil {
		return errNotHrana
	}
	return nil
}
