package jinja

import (
	"github.com/brinemesh/brine/internal/lang/jinja/py"
	"github.com/brinemesh/brine/internal/lang/jinja/syntax"
	"github.com/brinemesh/brine/internal/lang/value"
)

// eval returns the value of x, which is never nil. It leaves r.at on x, so that a fault in using the result
// points there.
func (r *renderer) eval(x syntax.Expr) value.Value {
	span := x.Where()
	r.at = span
	r.descend()
	v := r.evalNode(x)
	r.stack--
	r.at = span

	// Only these can make much from little. Filters report their own results.
	switch x.(type) {
	case *syntax.Binary, *syntax.Concat, *syntax.Slice, *syntax.Call:
		r.Made(v)
	}

	if v == nil {
		return r.Undefined("")
	}
	return v
}

// operand evaluates a part of an expression, and moves r.at back to the whole. A part that was left out is None.
func (r *renderer) operand(x syntax.Expr) value.Value {
	if x == nil {
		return value.None
	}

	whole := r.at
	v := r.eval(x)
	r.at = whole
	return v
}

// operands appends the value of each expression to into.
func (r *renderer) operands(into []value.Value, all []syntax.Expr) []value.Value {
	for _, x := range all {
		into = append(into, r.operand(x))
	}
	return into
}

// evalNode returns nil for a variable, attribute or item that does not exist.
func (r *renderer) evalNode(x syntax.Expr) value.Value {
	switch x := x.(type) {
	case *syntax.Const:
		if text, ok := x.Value.(value.Str); ok && r.out.tracer != nil {
			r.out.tracer.Composed(string(text), string(text))
		}
		return x.Value
	case *syntax.Name:
		return r.Variable(x.Name)
	case *syntax.Attr:
		return py.Dot(r.operand(x.X), x.Name)
	case *syntax.Index:
		return py.Subscript(r.operand(x.X), r.operand(x.Key))
	case *syntax.Slice:
		return py.Slice(r.operand(x.X), r.operand(x.Start), r.operand(x.Stop), r.operand(x.Step))
	case *syntax.List:
		return value.NewList(r.operands(nil, x.Items)...)
	case *syntax.Tuple:
		return value.Tuple(r.operands(nil, x.Items))
	case *syntax.Dict:
		dict := value.NewDict()
		for i, key := range x.Keys {
			py.Put(dict, r.operand(key), r.operand(x.Values[i]))
		}
		return dict
	case *syntax.Call:
		callee := r.operand(x.X)
		args, kwargs := r.arguments(nil, &x.Arguments)
		return r.Call(callee, args, kwargs)
	case *syntax.Filter:
		return r.filter(x, r.operand(x.X))
	case *syntax.Unary:
		if x.Op == "not" {
			return value.Bool(!py.Truth(r.operand(x.X)))
		}
		return py.Signed(x.Op, r.operand(x.X))
	case *syntax.Binary:
		return r.binary(x)
	case *syntax.Concat:
		return join(r, r.operands(nil, x.Items), value.Str(""))
	case *syntax.Compare:
		return r.compare(x)
	case *syntax.Cond:
		return r.conditional(x)
	}

	return unknownNode(x)
}

func (r *renderer) binary(x *syntax.Binary) value.Value {
	left := r.operand(x.X)

	// "and" and "or" yield one of their operands, and evaluate the right one only if they must.
	switch x.Op {
	case "and":
		if !py.Truth(left) {
			return left
		}
		return r.operand(x.Y)
	case "or":
		if py.Truth(left) {
			return left
		}
		return r.operand(x.Y)
	}
	return py.Binary(x.Op, left, r.operand(x.Y))
}

// compare evaluates a chain such as a < b < c. It evaluates each operand once, and stops at the first link that fails.
func (r *renderer) compare(x *syntax.Compare) value.Value {
	left := r.operand(x.X)
	for i, op := range x.Ops {
		right := r.operand(x.Operands[i])
		if !py.Compare(op, left, right) {
			return value.False
		}
		left = right
	}
	return value.True
}

func (r *renderer) conditional(x *syntax.Cond) value.Value {
	if py.Truth(r.operand(x.Test)) {
		return r.operand(x.Then)
	}

	// Even in a strict render, Jinja lets a missing else print as nothing.
	if x.Else == nil {
		return &py.Undefined{Source: x.Source, Reason: "it has no else", Lenient: true}
	}
	return r.operand(x.Else)
}

// filter applies a filter or a test to input.
func (r *renderer) filter(use *syntax.Filter, input value.Value) value.Value {
	r.at = use.Where()
	f := py.Must(r.env.function(use))
	args, kwargs := r.arguments([]value.Value{input}, &use.Arguments)

	if r.out.tracer != nil {
		return r.traceFilter(f, use.Name, args, kwargs)
	}
	return f.Invoke(r, use.Name, args, kwargs)
}

// arguments evaluates a call's arguments, and appends the positional ones to args. kwargs is nil if there are none.
func (r *renderer) arguments(args []value.Value, given *syntax.Arguments) (_ []value.Value, kwargs *value.Dict) {
	args = r.operands(args, given.Positional)
	if given.Star != nil {
		args = append(args, py.Items(r.operand(given.Star))...)
	}
	if given.Keywords == nil && given.StarStar == nil {
		return args, nil
	}

	kwargs = value.NewDict()
	for _, keyword := range given.Keywords {
		if kwargs.Has(keyword.Name) {
			py.Raise("the argument '%s' is repeated", keyword.Name)
		}
		kwargs.Set(keyword.Name, r.operand(keyword.Value))
	}

	if given.StarStar == nil {
		return args, kwargs
	}

	more, ok := py.Defined(r.operand(given.StarStar)).(*value.Dict)
	if !ok {
		py.Raise("the argument after ** must be a dict")
	}

	for key, v := range more.All() {
		name, ok := py.AsString(key)
		if !ok {
			py.Raise("the keys after ** must be strings, not %s", key.TypeName())
		}
		if kwargs.Has(name) {
			py.Raise("the argument '%s' is repeated", name)
		}
		kwargs.Set(name, v)
	}
	return args, kwargs
}
