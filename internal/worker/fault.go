package worker

import (
	"errors"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/process"
)

// fault is an error on the pipe. It keeps the text, and the kinds of error that callers act on.
type fault struct {
	Text string
	// Sentinel is a key of sentinels, or empty.
	Sentinel string
	Argument *function.ArgumentError
	Unknown  *function.UnknownError
	Panic    *function.PanicError
}

var sentinels = map[string]error{
	"changed":         fileserver.ErrChanged,
	"timeout":         process.ErrTimeout,
	"too much output": process.ErrTooMuchOutput,
	"no program":      process.ErrNoProgram,
}

func faultOf(err error) *fault {
	if err == nil {
		return nil
	}

	f := &fault{Text: err.Error()}
	f.Argument, _ = errors.AsType[*function.ArgumentError](err)
	f.Unknown, _ = errors.AsType[*function.UnknownError](err)
	f.Panic, _ = errors.AsType[*function.PanicError](err)
	for name, sentinel := range sentinels {
		if errors.Is(err, sentinel) {
			f.Sentinel = name
		}
	}
	return f
}

// asError is nil for a nil fault.
func (f *fault) asError() error {
	if f == nil {
		return nil
	}
	return f
}

func (f *fault) Error() string { return f.Text }

func (f *fault) Unwrap() error {
	switch {
	case f.Argument != nil:
		return f.Argument
	case f.Unknown != nil:
		return f.Unknown
	case f.Panic != nil:
		return f.Panic
	}
	return sentinels[f.Sentinel]
}
