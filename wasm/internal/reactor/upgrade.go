package reactor

import (
	"context"
	"database/sql/driver"
	"errors"
	"strings"

	"github.com/dibsq/dibsq/sql/store"
)

// databaseState is the outcome of a step of the upgrade. The host keeps it, and
// passes it back with each request.
type databaseState string

const (
	stateReady     databaseState = "ready"
	stateUpgrading databaseState = "upgrading"
	// The rest are failures, after which the host must undo the step.
	stateFull   databaseState = "full"
	stateNewer  databaseState = "newer"
	stateFailed databaseState = "failed"
)

// refusal is the error that the store turns calls away with, or nil if it is ready.
func (s databaseState) refusal() error {
	switch s {
	case stateReady:
		return nil
	case stateFull:
		return store.ErrFull
	case stateNewer:
		return store.ErrNewerFormat
	}
	return store.ErrUpgrading
}

// upgrade takes one bounded step. It answers with the database's state, the rows
// left to move, and the text of a failure.
func (r *Reactor) upgrade() ([]driver.Value, error) {
	left, err := r.db.migrateStep()
	state := stateFailed
	switch {
	case err == nil && left == 0:
		return []driver.Value{string(stateReady), left, nil}, nil
	case err == nil:
		return []driver.Value{string(stateUpgrading), left, nil}, nil
	case errors.Is(err, store.ErrFull):
		state = stateFull
	case errors.Is(err, store.ErrNewerFormat):
		state = stateNewer
	}
	return []driver.Value{string(state), nil, strings.ToValidUTF8(err.Error(), "?")}, nil
}

// migrate takes every step at once. The host undoes the whole call if it fails.
func (s *hostStore) migrate() error {
	for {
		if left, err := s.migrateStep(); err != nil || left == 0 {
			return err
		}
	}
}

// migrateStep relies on the host's transaction to make the step atomic.
func (s *hostStore) migrateStep() (left int64, err error) {
	var failure error
	left, err = store.MigrateStep(context.Background(), s.db, func(ctx context.Context, statements []string) error {
		for _, statement := range statements {
			if _, failure = s.db.ExecContext(ctx, statement); failure != nil {
				break
			}
		}
		return failure
	})
	// The host has not rolled a failed step back yet, so MigrateStep may have mistaken
	// the step's partial work for another process's progress, and reported no error.
	if err == nil {
		err = failure
	}
	return left, err
}
