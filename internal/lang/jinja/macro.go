package jinja

import (
	"slices"

	"github.com/brinemesh/brine/internal/lang/jinja/py"
	"github.com/brinemesh/brine/internal/lang/jinja/syntax"
	"github.com/brinemesh/brine/internal/lang/value"
)

// macro is a macro with the scope that defined it.
type macro struct {
	node  *syntax.Macro
	outer *scope
}

func (*macro) TypeName() string { return "Macro" }
func (m *macro) Repr() string   { return "<Macro '" + m.node.Name + "'>" }

// Attr implements py.HasAttrs.
func (m *macro) Attr(name string) (value.Value, bool) {
	switch name {
	case "name":
		return value.Str(m.node.Name), true
	case "arguments":
		var names value.Tuple
		for _, param := range m.node.Params {
			names = append(names, value.Str(param.Name))
		}
		return names, true
	case "catch_varargs":
		return value.Bool(m.node.Varargs), true
	case "catch_kwargs":
		return value.Bool(m.node.Kwargs), true
	case "caller":
		return value.Bool(m.node.Caller), true
	}

	return nil, false
}

func (m *macro) invoke(r *renderer, args []value.Value, kwargs *value.Dict) value.Value {
	inner, omitted := m.bind(r, args, kwargs.Copy())
	return r.captured(func() {
		r.follow("called", func() {
			r.scope = inner
			// Defaults are evaluated at each call and in its scope, so one may use an earlier parameter.
			for _, param := range omitted {
				inner.set(param.Name, r.eval(param.Value))
			}
			r.exec(m.node.Body)
		})
	})
}

// bind returns the scope of a call, and the parameters that still need their defaults. It changes kwargs.
func (m *macro) bind(r *renderer, args []value.Value, kwargs *value.Dict) (inner *scope, omitted []syntax.Keyword) {
	inner = m.outer.child()
	inner.silent = false

	// bindKeyword moves an argument from kwargs into the scope, and reports whether it was there.
	bindKeyword := func(name string) bool {
		v, given := kwargs.Delete(value.Str(name))
		if !given {
			v = &py.Undefined{Source: name, Reason: "the macro was called without it", Lenient: r.request.Lenient}
		}
		inner.set(name, v)
		return given
	}

	for i, param := range m.node.Params {
		if i < len(args) {
			inner.set(param.Name, args[i])
			continue
		}

		given := bindKeyword(param.Name)
		if !given && param.Value != nil {
			omitted = append(omitted, param)
		}
	}

	if m.node.Caller {
		bindKeyword("caller")
	}

	if m.node.Kwargs {
		inner.set("kwargs", kwargs)
	} else if kwargs.Len() > 0 {
		py.Raise("macro '%s' takes no keyword argument '%s', or got two values for it", m.node.Name, kwargs.Keys()[0])
	}

	rest := args[min(len(args), len(m.node.Params)):]
	if m.node.Varargs {
		inner.set("varargs", value.Tuple(slices.Clone(rest)))
	} else if len(rest) > 0 {
		py.Raise("macro '%s' takes at most %d arguments", m.node.Name, len(m.node.Params))
	}

	return inner, omitted
}
