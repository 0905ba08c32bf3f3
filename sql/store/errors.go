package store

import "errors"

// The texts of these errors hold nothing private, so a reply may quote them. An
// error that wraps one may add a path or an address, and is for the log.
var (
	// ErrBusy means that a store turned a call away without running it.
	ErrBusy = errors.New("the database is busy")

	// ErrUpgrading means that a store turned a call away because its database is
	// between two formats. It also matches ErrBusy.
	ErrUpgrading error = busyError("the database is being upgraded to a new format; try again shortly")

	// ErrFull means that a write found no room. Receiving and deleting messages makes room.
	ErrFull = errors.New("the database is full; consume or purge messages, or give it more space")

	// ErrNewerFormat means that a later release has upgraded the database, so
	// this one must not use it.
	ErrNewerFormat = errors.New("a newer dibsq has upgraded the database; upgrade this server too")
)

// busyError is a particular reason for ErrBusy.
type busyError string

func (e busyError) Error() string { return string(e) }
func (busyError) Unwrap() error   { return ErrBusy }
