package bus

import (
	"errors"
	"fmt"
)

// Code says what the sender of a failed request can do next.
type Code string

// The codes of an Error. Treat one that you do not know as Refused.
const (
	// Refused is final, and nothing was changed.
	Refused Code = "refused"
	// Denied is final: the caller is unknown, or may not do this. TooMany is a login's, after too many have failed.
	Denied  Code = "denied"
	TooMany Code = "too_many"
	// NotFound is final: the thing asked for does not exist.
	NotFound Code = "not_found"
	// Conflict means that someone else got there first.
	Conflict Code = "conflict"
	// Unavailable is worth another try, and nothing was changed.
	Unavailable Code = "unavailable"
	// NoQuorum means that this controller has been cut off for a while. Nothing was changed.
	NoQuorum Code = "no_quorum"
	// Unknown means that the request may or may not have taken effect.
	Unknown Code = "unknown"
)

// Error is a failure that crosses the bus.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an *Error.
func Errorf(code Code, format string, args ...any) error {
	return &Error{code, fmt.Sprintf(format, args...)}
}

// CodeOf returns the code of err: empty for nil, and Unavailable for an error without one.
func CodeOf(err error) Code {
	if err == nil {
		return ""
	}
	if coded, ok := errors.AsType[*Error](err); ok {
		return coded.Code
	}
	if _, ok := errors.AsType[*UnsupportedError](err); ok {
		return Refused
	}
	return Unavailable
}

// answer is the reply to any request.
type answer[T any] struct {
	Error  *Error `json:"error,omitempty"`
	Result T      `json:"result,omitempty"`
}

func encodeAnswer[T any](result T, err error) []byte {
	if err != nil {
		return Encode(answer[*struct{}]{Error: &Error{CodeOf(err), err.Error()}})
	}
	return Encode(answer[T]{Result: result})
}

func decodeAnswer[T any](data []byte) (T, error) {
	reply, err := Decode[answer[T]](data)
	if err != nil {
		return reply.Result, Errorf(Refused, "%v", err)
	}
	if reply.Error != nil {
		return reply.Result, reply.Error
	}
	return reply.Result, nil
}

// handle decodes a request, and encodes what the handler makes of it.
func handle[Request, Reply any](data []byte, handler func(Request) (Reply, error)) []byte {
	request, err := Decode[Request](data)
	if err != nil {
		return encodeAnswer(struct{}{}, Errorf(Refused, "%v", err))
	}
	return encodeAnswer(handler(request))
}
