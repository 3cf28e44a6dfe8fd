package jinja

import (
	"math/rand/v2"
	"strings"

	"github.com/brinemesh/brine/internal/lang/jinja/py"
	"github.com/brinemesh/brine/internal/lang/value"
)

// globals returns the functions that every template can call.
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
		"joiner": py.Def("sep?", joiner),
	}
}

// joiner returns a function that gives nothing when it is first called, and the separator from then on.
func joiner(c *py.Call) value.Value {
	separator := c.Or(0, value.Str(", "))

	var next value.Value = value.Str("")
	return py.Method("joiner", "", func(*py.Call) value.Value {
		current := next
		next = separator
		return current
	})
}

// makeRange is range(stop) and range(start, stop, step).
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

// A cycler goes round its items, one step for each call of next().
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

const lipsumWords = "lorem ipsum dolor sit amet consectetur adipiscing elit sed do eiusmod tempor ut labore et " +
	"magna aliqua"

// lipsum is lipsum(n, html, min, max): n paragraphs of filler, each with from min to max words.
func lipsum(c *py.Call) value.Value {
	words := strings.Fields(lipsumWords)
	randomWord := func() string { return words[rand.N(len(words))] }

	opening, closing, between := "", ".", "\n\n"
	if c.BoolOr(1, true) {
		opening, closing, between = "<p>", ".</p>", "\n"
	}

	var out py.Builder
	for i := range c.IntOr(0, 5) {
		if i > 0 {
			out.Add(between)
		}

		least, most := c.IntOr(2, 20), c.IntOr(3, 100)
		length := least + rand.N(max(1, most-least))
		out.Add(opening, py.Capitalize(randomWord()))
		for range length - 1 {
			out.Add(" ", randomWord())
		}
		out.Add(closing)
	}
	return safeIfEscaping(c, out.String())
}
