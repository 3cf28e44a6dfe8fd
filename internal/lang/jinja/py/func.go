package py

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Func is a function written in Go: a method, filter, test or global.
type Func struct {
	params   []string
	required int
	// rest and extra say that it takes *args and **kwargs.
	rest, extra bool
	run         func(*Call) Value
}

// Def declares a function. Its parameters are names divided by spaces; "?" ends
// an optional one, and "*" and "**" take the remaining arguments.
//
//	Def("value width? first?", run) // f(value, width=..., first=...)
//
// The required parameters must come first. run reads the arguments by position, and supplies the defaults.
func Def(params string, run func(*Call) Value) *Func {
	f := &Func{run: run}
	for param := range strings.FieldsSeq(params) {
		switch name, optional := strings.CutSuffix(param, "?"); name {
		case "*":
			f.rest = true
		case "**":
			f.extra = true
		default:
			f.params = append(f.params, name)
			if !optional {
				f.required++
			}
		}
	}

	return f
}

// Funcs is a table of functions by name.
type Funcs = map[string]*Func

// Host is the render that a function runs in.
type Host interface {
	Context() context.Context
	// Tick raises if the render has been stopped. Long loops call it.
	Tick()
	// Made is told of each new value, which counts towards the render's memory.
	Made(v Value)
	Autoescape() bool
	// Undefined returns an undefined value for the current expression.
	Undefined(reason string) Value
	// Variable returns a variable of the render, or nil.
	Variable(name string) Value
	// Variables returns every variable that the template can see.
	Variables() *value.Dict
	// Filter and Test return nil for an unknown name.
	Filter(name string) *Func
	Test(name string) *Func
	Call(callee Value, args []Value, kwargs *value.Dict) Value
}

// Call is one call of a Func. Its accessors take a parameter's position, and
// raise if the argument has the wrong type.
type Call struct {
	Host
	// Args has one entry for each parameter: nil for one that was left out.
	Args []Value
	// Rest and Extra are *args and **kwargs. Extra may be nil.
	Rest  []Value
	Extra *value.Dict

	name   string
	f      *Func
	inline [4]Value // backs Args, which spares most calls an allocation
}

// Invoke binds the arguments and runs f.
func (f *Func) Invoke(host Host, name string, args []Value, kwargs *value.Dict) Value {
	c := &Call{Host: host, name: name, f: f}
	c.bind(args, kwargs)

	result := f.run(c)
	if text, ok := AsString(result); ok {
		CheckBytes(1, len(text))
	}

	host.Made(result)
	return result
}

// bind fills in Args, Rest and Extra by Python's rules.
func (c *Call) bind(args []Value, kwargs *value.Dict) {
	f := c.f
	c.Args = slices.Grow(c.inline[:0], len(f.params))[:len(f.params)]

	bound := copy(c.Args, args)
	c.Rest = args[bound:]
	if len(c.Rest) > 0 && !f.rest {
		c.Fail("got too many arguments")
	}

	for key, v := range kwargs.All() {
		switch i := slices.Index(f.params, value.Text(key)); {
		case i >= 0 && c.Args[i] != nil:
			c.Fail("got two values for '%s'", key)
		case i >= 0:
			c.Args[i] = v
		case !f.extra:
			c.Fail("has no argument '%s'", key)
		default:
			if c.Extra == nil {
				c.Extra = value.NewDict()
			}
			c.Extra.Set(value.Text(key), v)
		}
	}

	if i := slices.Index(c.Args[:f.required], nil); i >= 0 {
		c.Fail("needs the argument '%s'", f.params[i])
	}
}

// Fail raises an error that starts with the function's name.
func (c *Call) Fail(format string, args ...any) Value {
	return Raise("%s() "+format, append([]any{c.name}, args...)...)
}

// WrongType raises an error that says what argument i should have been.
func (c *Call) WrongType(i int, wanted string) Value {
	return c.Fail("needs %s for '%s', not %s", wanted, c.f.params[i], Defined(c.Args[i]).TypeName())
}

// Given reports whether argument i was passed, and is not None.
func (c *Call) Given(i int) bool { return c.Args[i] != nil && !value.IsNone(c.Args[i]) }

// Or returns argument i, or the fallback if it was left out.
func (c *Call) Or(i int, fallback Value) Value {
	if c.Args[i] == nil {
		return fallback
	}
	return c.Args[i]
}

// Text returns str() of argument i.
func (c *Call) Text(i int) string { return Text(c.Args[i]) }

// Str returns argument i, which must be text or bytes.
func (c *Call) Str(i int) string {
	if data, isBytes := c.Args[i].(value.Bytes); isBytes {
		return string(data)
	}

	text, ok := AsString(c.Args[i])
	if !ok {
		c.WrongType(i, "a string")
	}
	return text
}

// StrOr is Str with a fallback for an argument that is missing or None.
func (c *Call) StrOr(i int, fallback string) string {
	if !c.Given(i) {
		return fallback
	}
	return c.Str(i)
}

// Int returns argument i, which must be an integer. One too large to be a size is clamped.
func (c *Call) Int(i int) int {
	n, ok := clampedInt(c.Args[i])
	if !ok {
		c.WrongType(i, "an integer")
	}
	return n
}

// clampedInt returns an integer, limited so that sizes can be added to it without overflow.
func clampedInt(v Value) (int, bool) {
	const bound = math.MaxInt / 4
	if large, ok := v.(*value.BigInt); ok {
		return large.Big().Sign() * bound, true
	}

	n, ok := AsInt(v)
	return max(-bound, min(n, bound)), ok
}

// IntOr is Int with a fallback for an argument that is missing or None.
func (c *Call) IntOr(i, fallback int) int {
	if !c.Given(i) {
		return fallback
	}
	return c.Int(i)
}

// Bool returns the truth of argument i, which is false if it was left out.
func (c *Call) Bool(i int) bool { return Truth(c.Or(i, value.False)) }

// BoolOr is Bool with a fallback for an argument that was left out.
func (c *Call) BoolOr(i int, fallback bool) bool { return Truth(c.Or(i, value.Bool(fallback))) }

// Items returns what iterating over argument i yields. The caller must not change it.
func (c *Call) Items(i int) []Value { return Items(c.Args[i]) }

// Dict returns argument i, which must be a dict.
func (c *Call) Dict(i int) *value.Dict {
	dict, ok := c.Args[i].(*value.Dict)
	if !ok {
		c.WrongType(i, "a dict")
	}
	return dict
}

// Builtin is a Func as a value. If Self is not nil, it is a method of that.
type Builtin struct {
	Name string
	Func *Func
	Self Value
}

func (*Builtin) TypeName() string { return "builtin_function_or_method" }
func (b *Builtin) Repr() string   { return "<built-in function " + b.Name + ">" }

// Invoke calls the function. A method of Markup returns Markup, and one of bytes returns bytes.
func (b *Builtin) Invoke(host Host, args []Value, kwargs *value.Dict) Value {
	if b.Self == nil {
		return b.Func.Invoke(host, b.Name, args, kwargs)
	}

	// Markup and bytes borrow the methods of str, so the result must be turned back.
	args = append([]Value{b.Self}, args...)
	switch b.Self.(type) {
	case Markup:
		return retype[Markup](b.Func.Invoke(host, b.Name, args, kwargs))
	case value.Bytes:
		if b.Name != "decode" && b.Name != "hex" {
			return retype[value.Bytes](b.Func.Invoke(host, b.Name, args, kwargs))
		}
	}
	return b.Func.Invoke(host, b.Name, args, kwargs)
}

// retype converts a string, or the strings in a new list or tuple.
func retype[T interface {
	~string
	Value
}](v Value) Value {
	if text, ok := v.(value.Str); ok {
		return T(text)
	}

	items, _ := value.Sequence(v)
	for i, item := range items {
		items[i] = retype[T](item)
	}
	return v
}

// Method returns a function that is already bound to the object it belongs to.
func Method(name, params string, run func(*Call) Value) Value {
	return &Builtin{Name: name, Func: Def(params, run)}
}
