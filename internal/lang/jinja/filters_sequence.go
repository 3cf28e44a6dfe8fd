package jinja

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/jinja/py"
	"github.com/brinemesh/brine/internal/lang/value"
)

func sequenceFilters() py.Funcs {
	length := py.Def("value", func(c *py.Call) value.Value {
		size, ok := py.Len(c.Args[0])
		if !ok {
			c.WrongType(0, "something with a length")
		}
		return value.Int(size)
	})

	fallback := py.Def("value default_value? boolean?", func(c *py.Call) value.Value {
		if py.IsUndefined(c.Args[0]) || c.Bool(2) && !c.Bool(0) {
			return c.Or(1, value.Str(""))
		}
		return c.Args[0]
	})

	return py.Funcs{
		"length": length, "count": length, "default": fallback, "d": fallback,
		"list":       py.Def("value", func(c *py.Call) value.Value { return py.NewList(c.Args[0]) }),
		"first":      picker(func(int) int { return 0 }, true),
		"last":       picker(func(size int) int { return size - 1 }, false),
		"random":     picker(rand.IntN, false),
		"min":        extreme("<"),
		"max":        extreme(">"),
		"select":     selector("value *", true, false),
		"reject":     selector("value *", false, false),
		"selectattr": selector("value attribute *", true, true),
		"rejectattr": selector("value attribute *", false, true),
		"map":        py.Def("value * **", mapFilter),
		"sort":       py.Def("value reverse? case_sensitive? attribute?", sortFilter),
		"dictsort":   py.Def("value case_sensitive? by? reverse?", dictsort),
		"groupby":    py.Def("value attribute default? case_sensitive?", groupby),
		"batch":      py.Def("value linecount fill_with?", batch),
		"slice":      py.Def("value slices fill_with?", columns),
		"reverse":    py.Def("value", reverse),
		"unique":     py.Def("value case_sensitive? attribute?", unique),
		"attr": py.Def("obj name", func(c *py.Call) value.Value {
			return orUndefined(c, py.Attr(c.Args[0], c.Text(1)))
		}),
		"join": py.Def("value d? attribute?", func(c *py.Call) value.Value {
			return join(c, attributes(c, c.Args[2]), c.Or(1, value.Str("")))
		}),
		"sum": py.Def("iterable attribute? start?", func(c *py.Call) value.Value {
			total := c.Or(2, value.Int(0))
			for _, item := range attributes(c, c.Args[1]) {
				c.Tick()
				total = py.Binary("+", total, item)
			}
			return total
		}),
		"items": py.Def("value", func(c *py.Call) value.Value {
			if py.IsUndefined(c.Args[0]) {
				return py.Yielding(nil)
			}
			return py.Yielding(py.Pairs(c.Dict(0)))
		}),
	}
}

func orUndefined(c *py.Call, v value.Value) value.Value {
	if v == nil {
		return c.Undefined("an attribute or item is missing")
	}
	return v
}

// getter returns a function that follows a dotted path. The path and the fallback may be nil.
func getter(c *py.Call, path, fallback value.Value) func(value.Value) value.Value {
	var steps []value.Value
	if text, ok := py.AsString(path); ok {
		for step := range strings.SplitSeq(text, ".") {
			steps = append(steps, py.IndexOrName(step))
		}
	} else if path != nil && !value.IsNone(path) {
		steps = append(steps, path)
	}

	return func(item value.Value) value.Value {
		c.Tick()
		for _, step := range steps {
			item = orUndefined(c, py.Subscript(item, step))
			if fallback != nil && !value.IsNone(fallback) && py.IsUndefined(item) {
				item = fallback
			}
		}
		return item
	}
}

// attributes follows a path into each item of the filter's input.
func attributes(c *py.Call, path value.Value) []value.Value {
	items, get := slices.Clone(c.Items(0)), getter(c, path, nil)
	for i, item := range items {
		items[i] = get(item)
	}
	return items
}

// folded wraps a getter so that it gives text in lower case, unless caseSensitive is set.
func folded(get func(value.Value) value.Value, caseSensitive bool) func(value.Value) value.Value {
	return func(item value.Value) value.Value {
		key := get(item)
		if text, ok := py.AsString(key); ok && !caseSensitive {
			return value.Str(strings.ToLower(text))
		}
		return key
	}
}

// join escapes every part if autoescape is on and one of them is Markup.
func join(host py.Host, items []value.Value, separator value.Value) value.Value {
	escape := host.Autoescape() && (is[py.Markup](separator) || slices.ContainsFunc(items, is[py.Markup]))

	var out py.Builder
	add := func(v value.Value) {
		if escape {
			v = py.Escape(v)
		}
		out.Add(py.Text(v))
	}

	for i, item := range items {
		if i > 0 {
			add(separator)
		}
		add(item)
	}

	if escape {
		return py.Markup(out.String())
	}
	return out.Str()
}

// picker declares first, last or random. With onlyFirst, it takes one item from a generator and leaves the rest.
func picker(choose func(size int) int, onlyFirst bool) *py.Func {
	return py.Def("seq", func(c *py.Call) value.Value {
		var item value.Value
		if generator, ok := c.Args[0].(*py.Generator); ok && onlyFirst {
			item = generator.Next()
		} else if items := c.Items(0); len(items) > 0 {
			item = items[choose(len(items))]
		}

		if item == nil {
			return c.Undefined("the sequence is empty")
		}
		return item
	})
}

// extreme declares min or max. beats is the operator by which an item replaces the best so far.
func extreme(beats string) *py.Func {
	return py.Def("value case_sensitive? attribute?", func(c *py.Call) value.Value {
		best := c.Undefined("the sequence is empty")
		key := folded(getter(c, c.Args[2], nil), c.Bool(1))
		for i, item := range c.Items(0) {
			if i == 0 || py.Compare(beats, key(item), key(best)) {
				best = item
			}
		}
		return best
	})
}

// byName returns a function that applies the filter or test that c.Rest names.
func byName(c *py.Call, kind string, find func(string) *py.Func) func(value.Value) value.Value {
	name := py.Text(c.Rest[0])
	f := find(name)
	if f == nil {
		c.Fail("was given the name of a %s that does not exist", kind)
	}

	callee := &py.Builtin{Name: name, Func: f}
	return func(item value.Value) value.Value {
		return c.Call(callee, append([]value.Value{item}, c.Rest[1:]...), c.Extra)
	}
}

// selector declares select, reject, selectattr or rejectattr. It keeps the items whose test comes out as keep.
func selector(params string, keep, byAttribute bool) *py.Func {
	return py.Def(params+" **", func(c *py.Call) value.Value {
		return py.Generate(func(yield func(value.Value)) {
			// As in Jinja, any false input yields nothing, even one that cannot be iterated.
			if !c.Bool(0) {
				return
			}

			get, test := py.Itself, py.Itself
			if byAttribute {
				get = getter(c, c.Args[1], nil)
			}
			if len(c.Rest) > 0 {
				test = byName(c, "test", c.Test)
			}

			for _, item := range c.Items(0) {
				if py.Truth(test(get(item))) == keep {
					yield(item)
				}
			}
		})
	})
}

// mapFilter is map(filter, arguments...) and map(attribute=path, default=value).
func mapFilter(c *py.Call) value.Value {
	return py.Generate(func(yield func(value.Value)) {
		var convert func(value.Value) value.Value
		switch {
		case !c.Bool(0):
			return
		case len(c.Rest) > 0:
			convert = byName(c, "filter", c.Filter)
		case c.Extra.Has("attribute") && (c.Extra.Len() == 1 || c.Extra.Len() == 2 && c.Extra.Has("default")):
			convert = getter(c, c.Extra.At("attribute"), c.Extra.At("default"))
		default:
			c.Fail("needs the name of a filter, or attribute= and at most default=")
		}

		for _, item := range c.Items(0) {
			yield(convert(item))
		}
	})
}

// sortFilter is sort(value, reverse, case_sensitive, attribute). The attribute may list several paths, between commas.
func sortFilter(c *py.Call) value.Value {
	paths := []value.Value{c.Args[3]}
	if text, ok := py.AsString(c.Args[3]); ok {
		paths = value.StrList(strings.Split(text, ",")).Items
	}

	var getters []func(value.Value) value.Value
	for _, path := range paths {
		getters = append(getters, folded(getter(c, path, nil), c.Bool(2)))
	}

	sortKey := func(item value.Value) value.Value {
		var key value.Tuple
		for _, get := range getters {
			key = append(key, get(item))
		}
		return key
	}

	list := py.NewList(c.Args[0])
	py.Sort(c, list.Items, sortKey, c.Bool(1))
	return list
}

// dictsort is dictsort(value, case_sensitive, by, reverse).
func dictsort(c *py.Call) value.Value {
	position := slices.Index([]string{"key", "value"}, c.StrOr(2, "key"))
	if position < 0 {
		c.Fail("sorts only by 'key' or 'value'")
	}

	pairs := py.Pairs(c.Dict(0))
	key := folded(getter(c, value.Int(position), nil), c.Bool(1))
	py.Sort(c, pairs, key, c.Bool(3))
	return value.NewList(pairs...)
}

// group is one item of what groupby returns: a pair whose halves also have names.
type group struct {
	grouper value.Value
	list    *value.List
}

func (group) TypeName() string         { return "tuple" }
func (g group) Unwrap() value.Value    { return value.Tuple(g.Iterate()) }
func (g group) Repr() string           { return value.Repr(g.Unwrap()) }
func (g group) Iterate() []value.Value { return []value.Value{g.grouper, g.list} }

func (g group) Item(key value.Value) (value.Value, bool) {
	if name, ok := py.AsString(key); ok {
		return value.NewDict().Set("grouper", g.grouper).Set("list", g.list).Get(name)
	}

	item := py.Item(g.Unwrap(), key)
	return item, item != nil
}

// groupby is groupby(value, attribute, default, case_sensitive).
func groupby(c *py.Call) value.Value {
	get := getter(c, c.Args[1], c.Args[2])
	key := folded(get, c.Bool(3))
	items := slices.Clone(c.Items(0))
	py.Sort(c, items, key, false)

	// A group is named as its first item spells the key, and not by the folded key.
	groups := value.NewList()
	var current group
	for i, item := range items {
		if i == 0 || !py.Equal(key(item), key(items[i-1])) {
			current = group{get(item), value.NewList()}
			groups.Append(current)
		}
		current.list.Append(item)
	}
	return groups
}

// batch is batch(value, linecount, fill_with): rows of a given length.
func batch(c *py.Call) value.Value {
	size := c.Int(1)
	if size < 1 {
		c.Fail("needs a count of at least 1")
	}

	return py.Generate(func(yield func(value.Value)) {
		for chunk := range slices.Chunk(slices.Clone(c.Items(0)), size) {
			row := value.NewList(chunk...)
			for c.Given(2) && len(row.Items) < size {
				py.Extend(row, c.Args[2])
			}
			yield(row)
		}
	})
}

// columns is slice(value, slices, fill_with): a given number of columns.
func columns(c *py.Call) value.Value {
	items, count := c.Items(0), c.Int(1)
	if count < 1 {
		c.Fail("needs a count of at least 1")
	}
	py.CheckItems(1, count)

	// The items that are left over make the first columns one longer.
	size, longer := len(items)/count, len(items)%count
	start := func(i int) int { return i*size + min(i, longer) }

	return py.Generate(func(yield func(value.Value)) {
		for i := range count {
			column := value.NewList(slices.Clone(items[start(i):start(i+1)])...)
			if c.Given(2) && i >= longer {
				column.Append(c.Args[2])
			}
			yield(column)
		}
	})
}

func reverse(c *py.Call) value.Value {
	if _, ok := py.AsString(c.Args[0]); ok {
		return py.Slice(c.Args[0], value.None, value.None, value.Int(-1))
	}

	list := py.NewList(c.Args[0])
	slices.Reverse(list.Items)

	// Jinja gives an iterator where Python's reversed() can, and a list for the rest.
	if is[*py.Generator](c.Args[0]) || is[*value.Set](c.Args[0]) {
		return list
	}
	return py.Yielding(list.Items)
}

// unique is unique(value, case_sensitive, attribute).
func unique(c *py.Call) value.Value {
	key := folded(getter(c, c.Args[2], nil), c.Bool(1))
	seen := &value.Set{}

	return py.Generate(func(yield func(value.Value)) {
		for _, item := range c.Items(0) {
			before := seen.Len()
			py.Check(seen.Add(py.Key(key(item))))
			if seen.Len() > before {
				yield(item)
			}
		}
	})
}
