package function

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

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

// Args holds arguments bound to a signature. Its getters panic on a name that
// the signature lacks or declares with another type: that is a bug in the function.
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

	bound.Rest = args[copy(bound.given[:positional], args):]
	if len(bound.Rest) > 0 && s.Rest == "" {
		return bound, BadArgument("it takes at most %d positional arguments, and got %d", positional, len(args))
	}

	for key, v := range kwargs.All() {
		if err := bound.bindKeyword(value.Text(key), v); err != nil {
			return bound, err
		}
	}

	for i, param := range s.Params {
		var err error
		if bound.given[i], err = param.accept(bound.given[i]); err != nil {
			return bound, err
		}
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

func (a *Args) mustIndex(name string) int {
	i := a.signature.index(name)
	if i < 0 {
		panic("no parameter is named " + name)
	}
	return i
}

// Declares reports whether the signature has a parameter, for code that
// several functions share.
func (a *Args) Declares(name string) bool { return a.signature.index(name) >= 0 }

// Optional is Value, or None if the signature has no such parameter.
func (a *Args) Optional(name string) value.Value {
	if !a.Declares(name) {
		return value.None
	}
	return a.Value(name)
}

// Given reports whether the caller passed the argument, even as None.
func (a *Args) Given(name string) bool { return a.given[a.mustIndex(name)] != nil }

// Has reports whether the argument, or else its default, is other than None.
func (a *Args) Has(name string) bool { return !value.IsNone(a.Value(name)) }

// Value returns an argument or its default.
func (a *Args) Value(name string) value.Value {
	i := a.mustIndex(name)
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

func typed[V value.Value](a *Args, name string, want Type) V {
	if a.signature.Params[a.mustIndex(name)].Type != want {
		panic(fmt.Sprintf("parameter %s is not declared as %s", name, want))
	}
	v, _ := a.Value(name).(V)
	return v
}

// Str returns a str argument.
func (a *Args) Str(name string) string { return string(typed[value.Str](a, name, Str)) }

// Int returns an int argument.
func (a *Args) Int(name string) int { return int(typed[value.Int](a, name, Int)) }

// Float returns a float argument.
func (a *Args) Float(name string) float64 { return float64(typed[value.Float](a, name, Float)) }

// Seconds returns a float argument as a duration.
func (a *Args) Seconds(name string) time.Duration {
	return time.Duration(min(a.Float(name)*float64(time.Second), math.MaxInt64/2))
}

// Bool returns a bool argument.
func (a *Args) Bool(name string) bool { return bool(typed[value.Bool](a, name, Bool)) }

// Dict returns a dict argument. None gives nil, which reads as empty.
func (a *Args) Dict(name string) *value.Dict { return typed[*value.Dict](a, name, Dict) }

// List returns the items of a list argument.
func (a *Args) List(name string) []value.Value {
	if list := typed[*value.List](a, name, List); list != nil {
		return list.Items
	}
	return nil
}

// Strings returns the items of a list argument as text.
func (a *Args) Strings(name string) []string {
	var texts []string
	for _, item := range a.List(name) {
		texts = append(texts, value.Text(item))
	}
	return texts
}
