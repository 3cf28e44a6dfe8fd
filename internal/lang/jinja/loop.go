package jinja

import (
	"slices"

	"github.com/brinemesh/brine/internal/lang/jinja/py"
	"github.com/brinemesh/brine/internal/lang/jinja/syntax"
	"github.com/brinemesh/brine/internal/lang/value"
)

// A loop is one run of a for tag, and also the variable "loop" in its body.
type loop struct {
	r     *renderer
	node  *syntax.For
	outer *scope

	// source is the list itself and no copy: as in Python, items that the body appends are visited too.
	source *value.List
	// read counts the items taken from source; passed holds those that met the loop's test.
	read   int
	passed []value.Value

	index       int         // of the current pass
	depth       int         // of a recursive loop, from 0
	lastChanged value.Value // the arguments of the last loop.changed()
}

// runLoop runs a for tag. Only its else can return a jump, which belongs to a loop further out.
func (r *renderer) runLoop(s *syntax.For, outer *scope, over value.Value, depth int) *syntax.Jump {
	source, ok := over.(*value.List)
	if !ok {
		source = value.NewList(py.Items(over)...)
	}

	l := &loop{node: s, outer: outer, source: source, depth: depth, r: r}
	for ; l.item(l.index) != nil; l.index++ {
		// Each pass has a scope of its own, so a variable that one sets is gone in the next. Most set only a few.
		const usualVariables = 4
		pass := outer.child()
		pass.names = append(make([]string, 0, usualVariables), "loop")
		pass.values = append(make([]value.Value, 0, usualVariables), l)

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
			l.read++
			if l.meetsTest(candidate) {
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

// meetsTest evaluates the loop's "if" for an item. The body may be under way, as when it asks for loop.last.
func (l *loop) meetsTest(item value.Value) bool {
	r := l.r
	scope, at := r.scope, r.at

	r.scope, r.at = l.outer.child(), l.node.Where()
	r.assign(r.scope, l.node.Target, item)
	met := py.Truth(r.eval(l.node.Test))

	r.scope, r.at = scope, at
	return met
}

// Len returns the number of passes.
func (l *loop) Len() int {
	if l.node.Test == nil {
		return len(l.source.Items)
	}

	l.item(py.MaxItems) // tests all the items that are left
	return len(l.passed)
}

func (*loop) TypeName() string { return "LoopContext" }

// Attr implements py.HasAttrs.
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

// invoke runs a recursive loop again, over other items.
func (l *loop) invoke(r *renderer, args []value.Value, kwargs *value.Dict) value.Value {
	if !l.node.Recursive {
		py.Raise("only a loop marked 'recursive' can be called")
	}
	if len(args) != 1 || kwargs.Len() > 0 {
		py.Raise("loop() takes one argument")
	}

	return r.captured(func() {
		r.follow("called", func() {
			r.scope = l.outer
			r.runLoop(l.node, l.outer, args[0], l.depth+1)
		})
	})
}
