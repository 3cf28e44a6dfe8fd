package jinja

import (
	"math/rand/v2"
	"strings"

	"github.com/brinemesh/brine/internal/lang/jinja/py"
	"github.com/brinemesh/brine/internal/lang/value"
)

func globals() py.Funcs {
	return py.Funcs{
		"range":     py.Def("start stop? step?", makeRange),
		"dict":      py.Def("* **", func(c *py.Call) value.Value { return c.UpdateDict(value.NewDict()) }),
		"namespace": py.Def("* **", func(c *py.Call) value.Value { return &namespace{c.UpdateDict(value.NewDict())} }),
		"lipsum":    py.Def("n? html? min? max?", lipsum),
		"cycler": py.Def("*", func(c *py.Call) value.Value {
			if len(c.Rest) == 0 {
				c.Fail("needs at least one item")
			}
			return &cycler{items: c.Rest}
		}),
		"joiner": py.Def("sep?", func(c *py.Call) value.Value {
			separator, next := c.Or(0, value.Str(", ")), value.Value(value.Str(""))
			return py.Method("joiner", "", func(*py.Call) (current value.Value) {
				current, next = next, separator
				return current
			})
		}),
	}
}

func makeRange(c *py.Call) value.Value {
	r := py.Range{Stop: c.Int(0), Step: c.IntOr(2, 1)}
	if c.Args[1] != nil {
		r.Start, r.Stop = r.Stop, c.Int(1)
	}
	if r.Step == 0 {
		c.Fail("got a step of zero")
	}
	py.CheckItems(1, r.Len())
	return r
}

// namespace holds attributes that an assignment in an inner scope can change.
type namespace struct{ attributes *value.Dict }

func (*namespace) TypeName() string                       { return "Namespace" }
func (n *namespace) Repr() string                         { return "<Namespace " + value.Repr(n.attributes) + ">" }
func (n *namespace) Unwrap() value.Value                  { return n.attributes }
func (n *namespace) Attr(name string) (value.Value, bool) { return n.attributes.Get(name) }

type cycler struct {
	items []value.Value
	at    int
}

func (*cycler) TypeName() string { return "Cycler" }

func (c *cycler) Attr(name string) (value.Value, bool) {
	switch name {
	case "current":
		return c.items[c.at], true
	case "items":
		return value.Tuple(c.items), true
	case "next":
		return py.Method(name, "", func(*py.Call) value.Value {
			item := c.items[c.at]
			c.at = (c.at + 1) % len(c.items)
			return item
		}), true
	case "reset":
		return py.Method(name, "", func(*py.Call) value.Value {
			c.at = 0
			return value.None
		}), true
	}
	return nil, false
}

func lipsum(c *py.Call) value.Value {
	words := strings.Fields("lorem ipsum dolor sit amet consectetur adipiscing elit sed do eiusmod tempor ut labore et magna aliqua")
	opening, closing, between := "", ".", "\n\n"
	if c.BoolOr(1, true) {
		opening, closing, between = "<p>", ".</p>", "\n"
	}
	var out py.Builder
	for i := range c.IntOr(0, 5) {
		if i > 0 {
			out.Add(between)
		}
		out.Add(opening, py.Capitalize(words[rand.N(len(words))]))
		for range c.IntOr(2, 20) + rand.N(max(1, c.IntOr(3, 100)-c.IntOr(2, 20))) - 1 {
			out.Add(" ", words[rand.N(len(words))])
		}
		out.Add(closing)
	}
	return safeIfEscaping(c, out.String())
}
