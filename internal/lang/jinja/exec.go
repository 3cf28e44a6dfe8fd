package jinja

import (
	"slices"

	"github.com/brinemesh/brine/internal/lang/jinja/py"
	"github.com/brinemesh/brine/internal/lang/jinja/syntax"
	"github.com/brinemesh/brine/internal/lang/value"
)

// exec runs statements, and returns the break or continue that ended them early, or nil.
func (r *renderer) exec(body []syntax.Stmt) (jump *syntax.Jump) {
	r.descend()
	for i := 0; i < len(body) && jump == nil; i++ {
		r.at = body[i].Where()
		unbound := r.unbound
		jump = r.execNode(body[i])
		r.unbound = unbound
	}
	r.stack--
	return jump
}

func (r *renderer) execIn(inner *scope, body []syntax.Stmt) *syntax.Jump {
	outer := r.scope
	r.scope = inner
	jump := r.exec(body)
	r.scope = outer
	return jump
}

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
		return r.loop(s, r.scope, r.eval(s.Iter), 0)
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
		callee := r.operand(s.Call.X)
		args, kwargs := r.arguments(nil, &s.Call.Arguments)
		r.print(r.Call(callee, args, kwargs.Copy().Set("caller", &macro{s.Caller, r.scope})), false)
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

func (r *renderer) print(v value.Value, escape bool) {
	if escape {
		v = py.Escape(v)
	}
	r.out.print(v, r.position())
}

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

func (r *renderer) capture(s *syntax.Capture) (jump *syntax.Jump) {
	outer := r.scope
	r.scope = outer.child()
	r.scope.silent = outer.silent && s.Target == nil
	v := r.captured(func() { jump = r.exec(s.Body) })
	for i := 0; i < len(s.Filters) && jump == nil; i++ {
		v = r.filter(s.Filters[i], v)
	}
	r.scope, r.at = outer, s.Where()
	switch {
	case jump != nil:
	case s.Target == nil:
		r.print(v, false)
	default:
		r.assign(outer, s.Target, v)
	}
	return jump
}

// loop is the variable of that name.
type loop struct {
	node  *syntax.For
	outer *scope
	// source is live, as a list that grows meanwhile makes a Python loop run on.
	source *value.List
	// read counts the items taken from source; passed holds those that met the loop's test.
	read         int
	passed       []value.Value
	index, depth int
	lastChanged  value.Value
	r            *renderer
}

func (r *renderer) loop(s *syntax.For, outer *scope, over value.Value, depth int) *syntax.Jump {
	source, ok := over.(*value.List)
	if !ok {
		source = value.NewList(py.Items(over)...)
	}
	l := &loop{node: s, outer: outer, source: source, depth: depth, r: r}
	for ; l.item(l.index) != nil; l.index++ {
		pass := outer.child()
		pass.names, pass.values = append(make([]string, 0, 4), "loop"), append(make([]value.Value, 0, 4), l)
		r.at = s.Where()
		r.assign(pass, s.Target, l.item(l.index))
		if jump := r.execIn(pass, s.Body); jump != nil && jump.Break {
			return nil
		}
	}
	if l.index > 0 {
		return nil
	}
	return r.execIn(outer.child(), s.Else)
}

// item returns the loop's item i, or nil. The test runs no earlier than it
// must, since it may depend on what earlier passes did.
func (l *loop) item(i int) value.Value {
	items := l.source.Items
	if l.node.Test != nil {
		for len(l.passed) <= i && l.read < len(l.source.Items) {
			candidate := l.source.Items[l.read]
			if l.read++; l.meetsTest(candidate) {
				l.passed = append(l.passed, candidate)
			}
		}
		items = l.passed
	}
	if i < 0 || i >= len(items) {
		return nil
	}
	return items[i]
}

func (l *loop) meetsTest(item value.Value) bool {
	r := l.r
	scope, at := r.scope, r.at
	r.scope, r.at = l.outer.child(), l.node.Where()
	r.assign(r.scope, l.node.Target, item)
	met := py.Truth(r.eval(l.node.Test))
	r.scope, r.at = scope, at
	return met
}

func (l *loop) Len() int {
	if l.node.Test == nil {
		return len(l.source.Items)
	}
	l.item(py.MaxItems)
	return len(l.passed)
}

func (*loop) TypeName() string { return "LoopContext" }

func (l *loop) Attr(name string) (value.Value, bool) {
	var v value.Value
	switch name {
	case "index":
		v = value.Int(l.index + 1)
	case "index0":
		v = value.Int(l.index)
	case "revindex":
		v = value.Int(l.Len() - l.index)
	case "revindex0":
		v = value.Int(l.Len() - l.index - 1)
	case "first":
		v = value.Bool(l.index == 0)
	case "last":
		v = value.Bool(l.item(l.index+1) == nil)
	case "length":
		v = value.Int(l.Len())
	case "depth":
		v = value.Int(l.depth + 1)
	case "depth0":
		v = value.Int(l.depth)
	case "previtem":
		v = l.item(l.index - 1)
	case "nextitem":
		v = l.item(l.index + 1)
	case "cycle":
		v = py.Method(name, "*", func(c *py.Call) value.Value {
			if len(c.Rest) == 0 {
				c.Fail("needs at least one item")
			}
			return c.Rest[l.index%len(c.Rest)]
		})
	case "changed":
		v = py.Method(name, "*", func(c *py.Call) value.Value {
			last := l.lastChanged
			l.lastChanged = value.Tuple(slices.Clone(c.Rest))
			return value.Bool(last == nil || !py.Equal(l.lastChanged, last))
		})
	}
	return v, v != nil
}

func (l *loop) invoke(r *renderer, args []value.Value, kwargs *value.Dict) value.Value {
	if !l.node.Recursive {
		py.Raise("only a loop marked 'recursive' can be called")
	} else if len(args) != 1 || kwargs.Len() > 0 {
		py.Raise("loop() takes one argument")
	}
	return r.captured(func() {
		r.follow("called", func() {
			r.scope = l.outer
			r.loop(l.node, l.outer, args[0], l.depth+1)
		})
	})
}
