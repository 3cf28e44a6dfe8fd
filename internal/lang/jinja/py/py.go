// Package py gives the value model Python's behaviour: operators, iteration, slicing, methods and string formatting.
//
// # Types
//
// Beside those of package value, a template works with:
//
//	*Undefined  a variable, attribute or item that does not exist
//	Markup      text that autoescape leaves alone
//	Range       what range() returns
//	View        what a dict's keys(), values() and items() return
//	*Generator  what map, select and their kin return; it can be read once
//	*Builtin    a function written in Go, perhaps bound to a value as its method
//
// [Plain] converts the data among these for code outside. A type from another package takes part through [Callable],
// [HasAttrs], [HasItems], [Container], [Iterable] and [Wrapper]. [Def] declares a function, and [Call] hands it its
// arguments.
//
// # Traps
//
//   - Like Python, the package reports a fault by raising: a panic that [Try] and [Caught] turn into an error. Call it
//     only under one of those. That stays inside the jinja packages, whose exported functions return errors.
//   - No message may quote a value, since values may be secret.
//   - A nil Value means "not there", as from [Attr], [Item] or an argument that was left out. It must not reach a
//     template.
//   - Use [Truth], [Text] and [Equal] from here, not from package value, which knows nothing of undefined values and
//     Markup.
//   - A template may be hostile. Check a size before making anything large ([CheckBytes], [CheckItems], [Builder]),
//     pass a value through [Bounded] before walking it, and call Tick in a long loop.
package py

import (
	"errors"
	"fmt"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Value is any piece of data.
type Value = value.Value

const (
	// maxBytes bounds the output, and every string on the way to it.
	maxBytes = 64 << 20
	// MaxItems bounds a sequence: this many items take maxBytes.
	MaxItems = maxBytes / 16
	// maxIntBits bounds an integer.
	maxIntBits = 1 << 16
)

var (
	// ErrLimit is in the chain of every error that reports a limit.
	ErrLimit = errors.New("limit exceeded")
	// ErrUndefined is in the chain of an error that reports the use of an undefined value.
	ErrUndefined = errors.New("undefined")
)

// An exception is the value of a panic that Raise or Check started.
type exception struct{ err error }

// Check raises err unless it is nil.
func Check(err error) {
	if err != nil {
		panic(exception{err})
	}
}

// Must returns v, or raises err.
func Must[T any](v T, err error) T {
	Check(err)
	return v
}

// Raise raises a new error. Its result only lets a caller end with "return Raise(...)".
func Raise(format string, args ...any) Value {
	panic(exception{fmt.Errorf(format, args...)})
}

// Caught returns the error behind what recover returned, or nil if that was not raised here.
func Caught(recovered any) error {
	e, _ := recovered.(exception)
	return e.err
}

// Try returns what f raises. A limit is never caught.
func Try(f func()) (err error) {
	defer func() {
		recovered := recover()
		if recovered == nil {
			return
		}

		err = Caught(recovered)
		if err == nil || errors.Is(err, ErrLimit) {
			panic(recovered)
		}
	}()

	f()
	return nil
}

// CheckBytes raises if count pieces of text of this size would pass maxBytes.
func CheckBytes(count, size int) {
	if size > 0 && count > maxBytes/size {
		Raise("%w: text may not be longer than %d MiB", ErrLimit, maxBytes>>20)
	}
}

// CheckItems raises if count sequences of this length would pass MaxItems.
func CheckItems(count, length int) {
	if length > 0 && count > MaxItems/length {
		Raise("%w: a sequence may not have more than %d items (%d MiB)", ErrLimit, MaxItems, maxBytes>>20)
	}
}

// CheckDepth raises if a walk has gone beyond value.MaxDepth.
func CheckDepth(depth int) {
	if depth > value.MaxDepth {
		Raise("%w: %w", ErrLimit, value.ErrTooDeep)
	}
}

// Undefined stands for a variable, attribute or item that does not exist.
type Undefined struct {
	// Source is the expression that had no value.
	Source string
	// Reason optionally says why.
	Reason string
	// Lenient lets it act as empty when printed, tested, compared or iterated.
	Lenient bool
}

func (*Undefined) TypeName() string { return "Undefined" }
func (*Undefined) Repr() string     { return "Undefined" }
func (*Undefined) Truth() bool      { return false }

// Defined raises if v is undefined.
func Defined(v Value) Value {
	if u, ok := v.(*Undefined); ok {
		if u.Reason != "" {
			Raise("%s is %w: %s", u.Source, ErrUndefined, u.Reason)
		}
		Raise("%s is %w", u.Source, ErrUndefined)
	}
	return v
}

// IsUndefined reports whether v is undefined.
func IsUndefined(v Value) bool {
	_, ok := v.(*Undefined)
	return ok
}

// usable prepares v for an operation: it raises if v is undefined and not lenient, and turns Markup into a Str.
func usable(v Value) Value {
	switch v := v.(type) {
	case *Undefined:
		if !v.Lenient {
			Defined(v)
		}
	case Markup:
		return value.Str(v)
	}
	return v
}

// Truth is Python's bool(v).
func Truth(v Value) bool { return value.Truth(usable(v)) }

// Text is Python's str(v).
func Text(v Value) string {
	switch v := usable(v).(type) {
	case value.Str:
		return string(v)
	case *Undefined:
		return ""
	case value.Stringer:
		return v.String()
	}
	return repr(v)
}

// repr is Python's repr(v).
func repr(v Value) string {
	text := value.Repr(Bounded(v))
	CheckBytes(1, len(text))
	return text
}

// AsString returns the text of a Str or Markup.
func AsString(v Value) (string, bool) {
	switch v := v.(type) {
	case value.Str:
		return string(v), true
	case Markup:
		return string(v), true
	}
	return "", false
}

// AsInt returns the number that an Int or Bool is.
func AsInt(v Value) (int, bool) {
	switch v := v.(type) {
	case value.Int:
		return int(v), true
	case value.Bool:
		if v {
			return 1, true
		}
		return 0, true
	}
	return 0, false
}

// Key returns v ready to be hashed.
func Key(v Value) Value { return Bounded(usable(v)) }
