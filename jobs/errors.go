package jobs

import (
	"errors"

	"github.com/brinemesh/brine/bus"
	wirebus "github.com/brinemesh/brine/internal/protocol/bus"
	wire "github.com/brinemesh/brine/internal/protocol/jobs"
)

var (
	// ErrNoTargets reports a target that matches no accepted agent. No job is made.
	ErrNoTargets = errors.New("no agent matches the target")
	// ErrNotFound reports a job or an event that is not in the history, or that the user may not know of.
	// Test for it with [errors.Is].
	ErrNotFound = errors.New("it is not in the history")
)

// UnsureError reports a submission that may or may not have become a job.
type UnsureError struct {
	// ID is the job's, if there is one.
	ID    ID
	Cause error
}

func (e *UnsureError) Error() string {
	return (&wire.UnsureError{ID: wire.ID(e.ID), Cause: e.Cause}).Error()
}

func (e *UnsureError) Unwrap() error { return e.Cause }

// publicError gives an error the types and values that a caller can test for. It returns nil for nil.
func publicError(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, wire.ErrNoTargets) {
		return ErrNoTargets
	}
	if unsure, ok := errors.AsType[*wire.UnsureError](err); ok {
		return &UnsureError{ID: ID(unsure.ID), Cause: publicError(unsure.Cause)}
	}

	coded := &bus.Error{Code: bus.Code(wirebus.CodeOf(err)), Message: err.Error()}
	return &failure{coded: coded, cause: err}
}

// failure is a *bus.Error that still matches its cause, such as context.Canceled or fs.ErrNotExist.
type failure struct {
	coded *bus.Error
	cause error
}

func (f *failure) Error() string { return f.coded.Message }

func (f *failure) Unwrap() []error { return []error{f.coded, f.cause} }

func (f *failure) Is(target error) bool { return target == ErrNotFound && f.coded.Code == bus.NotFound }
