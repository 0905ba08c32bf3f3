package wire

// Dialect speaks one protocol. To add one, implement this interface in a folder
// beside azure, and list it in functions/dialects.go.
//
// Owns, AccountOf and Fail must not use the store or read the body, since a
// host calls them before it has either.
type Dialect interface {
	// Name is the dialect's label in logs and metrics.
	Name() string
	// Owns reports whether a request is in this dialect. The first listed
	// dialect that owns a request gets it.
	Owns(call *Call) bool
	// AccountOf returns the account that a request claims to be for, or "".
	// The claim is not verified, and the account may not exist.
	AccountOf(call *Call) string
	// BodyLimit is the size of the largest request body that the dialect reads.
	BodyLimit() int64

	// Serve replies to a call, or returns an error without having replied.
	Serve(call *Call) error
	// Fail replies with any error, in the protocol's form. It may be called
	// without Serve. FailureOf describes the errors that a dialect does not know.
	Fail(call *Call, err error)
}
