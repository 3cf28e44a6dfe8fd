package function

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/suggest"
	"github.com/brinemesh/brine/internal/lang/value"
)

// ArgumentError reports arguments that a function cannot take. It never
// quotes a value, since arguments may be secret.
type ArgumentError struct{ Reason string }

func (e *ArgumentError) Error() string { return e.Reason }

// BadArgument returns an *ArgumentError.
func BadArgument(format string, args ...any) error {
	return &ArgumentError{fmt.Sprintf(format, args...)}
}

// Args holds arguments bound to a signature. Its methods panic on a name that the signature lacks.
type Args struct {
	// Rest and Extra hold what *args and **kwargs collected. Extra is never nil.
	Rest  []value.Value
	Extra *value.Dict

	signature *Signature
	given     []value.Value // by parameter; nil where the default applies
}

// Bind matches arguments to the parameters, or returns an *ArgumentError.
// kwargs may be nil. Keywords that start with __pub_ are Salt's bookkeeping,
// which only a function with **kwargs receives.
func (s *Signature) Bind(args []value.Value, kwargs *value.Dict) (Args, error) {
	bound := Args{Extra: value.NewDict(), signature: s, given: make([]value.Value, len(s.Params))}
	positional := slices.IndexFunc(s.Params, func(p Param) bool { return p.KeywordOnly })
	if positional < 0 {
		positional = len(s.Params)
	}

	named := copy(bound.given[:positional], args)
	bound.Rest = args[named:]
	if len(bound.Rest) > 0 && s.Rest == "" {
		return bound, BadArgument("it takes at most %d positional arguments, and got %d", positional, len(args))
	}

	for key, v := range kwargs.All() {
		if err := bound.bindKeyword(value.Text(key), v); err != nil {
			return bound, err
		}
	}

	for i, param := range s.Params {
		accepted, err := param.accept(bound.given[i])
		if err != nil {
			return bound, err
		}
		bound.given[i] = accepted
	}
	return bound, nil
}

func (s *Signature) index(name string) int {
	return slices.IndexFunc(s.Params, func(p Param) bool { return p.Name == name })
}

func (s *Signature) names() []string {
	names := make([]string, len(s.Params))
	for i, param := range s.Params {
		names[i] = param.Name
	}
	return names
}

func (a *Args) bindKeyword(name string, v value.Value) error {
	switch i := a.signature.index(name); {
	case i >= 0 && a.given[i] != nil:
		return BadArgument("argument '%s' is given twice", name)
	case i >= 0:
		a.given[i] = v
	case a.signature.Extra != "":
		a.Extra.Set(name, v)
	case !strings.HasPrefix(name, "__pub_"):
		return BadArgument("it has no argument '%s'.%s", name, suggest.Hint(name, a.signature.names()))
	}
	return nil
}

// accept checks and converts an argument. v is nil if none was given.
func (p Param) accept(v value.Value) (value.Value, error) {
	switch {
	case v == nil && p.Default == nil:
		return nil, BadArgument("argument '%s' is missing", p.Name)
	case v == nil || value.IsNone(v):
		return v, nil
	case p.Unsupported && !value.Equal(v, p.Default) && (value.Truth(v) || value.Truth(p.Default)):
		return nil, BadArgument("brine does not implement the argument '%s'", p.Name)
	}

	converter := converters[p.Type]
	converted, ok := converter.convert(v)
	if !ok {
		return nil, BadArgument("argument '%s' must be %s, not this %s", p.Name, converter.wants, v.TypeName())
	}
	return converted, nil
}

// Declares reports whether the signature has a parameter.
func (a *Args) Declares(name string) bool { return a.signature.index(name) >= 0 }

// Given reports whether the caller passed the argument, even as None.
func (a *Args) Given(name string) bool { return a.given[a.signature.mustIndex(name)] != nil }

// Value returns an argument or its default.
func (a *Args) Value(name string) value.Value {
	i := a.signature.mustIndex(name)
	if a.given[i] != nil {
		return a.given[i]
	}

	param := a.signature.Params[i]
	if value.IsNone(param.Default) {
		return value.None
	}

	converted, _ := converters[param.Type].convert(value.Clone(param.Default))
	return converted
}
