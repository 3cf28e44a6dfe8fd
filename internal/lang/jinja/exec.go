package jinja

import (
	"github.com/brinemesh/brine/internal/lang/jinja/py"
	"github.com/brinemesh/brine/internal/lang/jinja/syntax"
	"github.com/brinemesh/brine/internal/lang/value"
)

// exec runs statements, and returns the break or continue that ended them early, or nil.
func (r *renderer) exec(body []syntax.Stmt) (jump *syntax.Jump) {
	r.descend()
	for i := 0; i < len(body) && jump == nil; i++ {
		r.at = body[i].Where()

		// Once a statement ends, what it made is either garbage or within reach of a variable.
		unbound := r.unbound
		jump = r.execNode(body[i])
		r.unbound = unbound
	}

	r.stack--
	return jump
}

// execIn is exec in another scope.
func (r *renderer) execIn(inner *scope, body []syntax.Stmt) *syntax.Jump {
	outer := r.scope
	r.scope = inner
	jump := r.exec(body)
	r.scope = outer
	return jump
}

// execNode runs one statement, and returns as exec does.
func (r *renderer) execNode(s syntax.Stmt) *syntax.Jump {
	switch s := s.(type) {
	case *syntax.Text:
		if !r.scope.silent {
			r.out.write(s.Text, r.position(), true)
		}
	case *syntax.Print:
		if !r.scope.silent {
			r.print(r.eval(s.X), r.scope.autoescape)
		}
	case *syntax.Do:
		r.eval(s.X)
	case *syntax.If:
		for i, test := range s.Tests {
			if py.Truth(r.eval(test)) {
				return r.exec(s.Bodies[i])
			}
		}
		return r.exec(s.Else)
	case *syntax.For:
		return r.runLoop(s, r.scope, r.eval(s.Iter), 0)
	case *syntax.Jump:
		return s
	case *syntax.Set:
		r.assign(r.scope, s.Target, r.operand(s.X))
	case *syntax.Capture:
		return r.capture(s)
	case *syntax.With:
		inner := r.scope.child()
		for i, target := range s.Targets {
			r.assign(inner, target, r.operand(s.Values[i]))
		}
		return r.execIn(inner, s.Body)
	case *syntax.Autoescape:
		inner := r.scope.child()
		inner.autoescape = py.Truth(r.eval(s.Enabled))
		return r.execIn(inner, s.Body)
	case *syntax.Macro:
		r.scope.bind(s.Name, &macro{s, r.scope}, true)
	case *syntax.CallBlock:
		r.callBlock(s)
	case *syntax.Block:
		r.placeBlock(s)
	case *syntax.Extends:
		r.extend(s)
	case *syntax.Include:
		r.include(s)
	case *syntax.Import:
		r.importFrom(s)
	default:
		unknownNode(s)
	}

	return nil
}

// callBlock makes a call with the tag's body as the extra argument caller.
func (r *renderer) callBlock(s *syntax.CallBlock) {
	callee := r.operand(s.Call.X)
	args, kwargs := r.arguments(nil, &s.Call.Arguments)
	kwargs = kwargs.Copy().Set("caller", &macro{s.Caller, r.scope})
	r.print(r.Call(callee, args, kwargs), false)
}

func (r *renderer) print(v value.Value, escape bool) {
	if escape {
		v = py.Escape(v)
	}
	r.out.print(v, r.position())
}

// assign binds v to a name, unpacks it into a tuple of targets, or sets an attribute of a namespace.
func (r *renderer) assign(into *scope, target syntax.Expr, v value.Value) {
	switch target := target.(type) {
	case *syntax.Name:
		into.bind(target.Name, v, true)
	case *syntax.Tuple:
		for i, item := range py.Unpack(v, len(target.Items)) {
			r.assign(into, target.Items[i], item)
		}
	case *syntax.Attr:
		space, ok := py.Defined(r.operand(target.X)).(*namespace)
		if !ok {
			py.Raise("only an attribute of a namespace() can be set")
		}
		space.attributes.Set(target.Name, v)
	}
}

// capture runs a set block or a filter block.
func (r *renderer) capture(s *syntax.Capture) (jump *syntax.Jump) {
	outer := r.scope
	r.scope = outer.child()
	// A set block takes its text even where output is dropped.
	r.scope.silent = outer.silent && s.Target == nil

	v := r.captured(func() { jump = r.exec(s.Body) })
	for i := 0; i < len(s.Filters) && jump == nil; i++ {
		v = r.filter(s.Filters[i], v)
	}

	r.scope, r.at = outer, s.Where()
	switch {
	case jump != nil:
		// A break or continue drops what the body wrote.
	case s.Target == nil:
		r.print(v, false)
	default:
		r.assign(outer, s.Target, v)
	}
	return jump
}
