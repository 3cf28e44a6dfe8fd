// Package bus holds the errors with which a brine mesh answers a request. Their codes say what a caller can do next.
//
// The requests themselves are made through package jobs.
package bus

import "errors"

// Code says what the sender of a failed request can do next.
type Code string

// The codes of an [Error]. Treat one that you do not know as Refused.
const (
	// Refused is final, and nothing was changed.
	Refused Code = "refused"
	// Denied is final: the caller is unknown, or may not do this.
	Denied Code = "denied"
	// NotFound is final: the thing asked for does not exist.
	NotFound Code = "not_found"
	// Conflict means that someone else got there first.
	Conflict Code = "conflict"
	// Unavailable is worth another try, and nothing was changed.
	Unavailable Code = "unavailable"
	// NoQuorum means that the controllers in reach are cut off from the others. Nothing was changed.
	NoQuorum Code = "no_quorum"
	// Unknown means that the request may or may not have taken effect.
	Unknown Code = "unknown"
)

// Error is a request's failure.
type Error struct {
	Code Code
	// Message is for people, and may change between releases.
	Message string
}

func (e *Error) Error() string { return e.Message }

// CodeOf returns the code of the first [Error] that err wraps. It is empty for nil, and Unavailable for an error
// that has no code.
func CodeOf(err error) Code {
	if err == nil {
		return ""
	}
	if coded, ok := errors.AsType[*Error](err); ok {
		return coded.Code
	}
	return Unavailable
}
