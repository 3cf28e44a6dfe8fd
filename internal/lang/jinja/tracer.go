package jinja

import (
	"github.com/brinemesh/brine/internal/lang/jinja/py"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Tracer follows where a render's text comes from. With one, the render also
// yields an outline: its text, with the Tracer's stand-in for each printed value.
type Tracer interface {
	// Printed returns the stand-in for v, which prints as text.
	Printed(v value.Value, text string) string
	// Composed is told of text that the template made, with its outline: a
	// constant, or the output of a macro, a set block or an imported file.
	Composed(text, outline string)
	// Filtered is told of each use of a filter. An error ends the render.
	Filtered(use FilterUse) error
}

// FilterUse is one use of a filter.
type FilterUse struct {
	Name          string
	Input, Result value.Value
	// Arguments holds the rest of them, keywords too.
	Arguments []value.Value
	// Apply uses the same filter and arguments on another input.
	Apply func(input value.Value) value.Value
}

// AsText returns the text of a string, whether or not it is marked as safe.
func AsText(v value.Value) (string, bool) { return py.AsString(v) }

// traceFilter applies a filter, and tells the tracer of it.
func (r *renderer) traceFilter(f *py.Func, name string, args []value.Value, kwargs *value.Dict) value.Value {
	// A generator can be read only once.
	if name == "join" {
		args[0] = value.NewList(py.Items(args[0])...)
	}

	use := FilterUse{Name: name, Input: args[0], Arguments: append([]value.Value(nil), args[1:]...)}
	use.Apply = func(input value.Value) value.Value {
		return f.Invoke(r, name, append([]value.Value{input}, args[1:]...), kwargs.Copy())
	}
	for _, argument := range kwargs.All() {
		use.Arguments = append(use.Arguments, argument)
	}

	use.Result = use.Apply(use.Input)
	py.Check(r.out.tracer.Filtered(use))
	return use.Result
}
