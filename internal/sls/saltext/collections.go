package saltext

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/jinja/py"
	"github.com/brinemesh/brine/internal/lang/pyrandom"
	"github.com/brinemesh/brine/internal/lang/value"
)

func collectionFilters() py.Funcs {
	encode := py.Def("data", func(c *py.Call) value.Value { return encodeStrings(py.Plain(c.Args[0])) })
	return py.Funcs{
		"json_encode_list": encode, "json_decode_list": encode, "json_encode_dict": encode, "json_decode_dict": encode,

		"is_list":  py.Def("value", isList),
		"is_iter":  py.Def("thing", func(c *py.Call) value.Value { return value.Bool(isCollection(c.Args[0])) }),
		"sequence": py.Def("data", func(c *py.Call) value.Value { return asSequence(c.Args[0]) }),
		"traverse": py.Def("data key default? delimiter?", traverse),
		"min":      extreme("<"),
		"max":      extreme(">"),
		"avg":      py.Def("lst", average),

		"unique":               py.Def("values", unique),
		"union":                setFilter(func(_, _ bool) bool { return true }),
		"intersect":            setFilter(func(inFirst, inSecond bool) bool { return inFirst && inSecond }),
		"difference":           setFilter(func(_, inSecond bool) bool { return !inSecond }),
		"symmetric_difference": setFilter(func(inFirst, inSecond bool) bool { return inFirst != inSecond }),
		"compare_lists":        py.Def("old new", compareLists),
		"compare_dicts":        py.Def("old new", compareDicts),

		"exactly_one_true": py.Def("iterable", func(c *py.Call) value.Value { return value.Bool(countTrue(c) == 1) }),
		"exactly_n_true": py.Def("iterable amount?", func(c *py.Call) value.Value {
			return value.Bool(countTrue(c) == c.IntOr(1, 1))
		}),
		"random_sample":  py.Def("value size seed?", func(c *py.Call) value.Value { return sample(c, c.Int(1), 2) }),
		"random_shuffle": py.Def("value seed?", func(c *py.Call) value.Value { return sample(c, len(c.Items(0)), 1) }),
		"flatten": py.Def("data levels? preserve_nulls?", func(c *py.Call) value.Value {
			flat := value.NewList()
			flatten(c, flat, py.Bounded(c.Args[0]), 0)
			return flat
		}),
		"substring_in_list": py.Def("string_to_search_for list_to_search", func(c *py.Call) value.Value {
			return value.Bool(slices.ContainsFunc(c.Items(1), func(item value.Value) bool {
				return py.Contains(item, c.Args[0])
			}))
		}),
		"sorted_ignorecase": py.Def("to_sort", func(c *py.Call) value.Value {
			list := py.NewList(c.Args[0])
			lowered := func(item value.Value) value.Value { return value.Str(strings.ToLower(py.Text(item))) }
			py.Sort(c, list.Items, lowered, false)
			return list
		}),
		"is_sorted": py.Def("value", func(c *py.Call) value.Value {
			items := c.Items(0)
			sorted := slices.Clone(items)
			py.Sort(c, sorted, py.Itself, false)
			return value.Bool(slices.EqualFunc(items, sorted, py.Equal))
		}),

		"set_dict_key_value":    nestedKeyFilter(func(_ *py.Call, _, given value.Value) value.Value { return given }),
		"update_dict_key_value": nestedKeyFilter(applyMethod("update", func() value.Value { return value.NewDict() })),
		"append_dict_key_value": nestedKeyFilter(applyMethod("append", func() value.Value { return value.NewList() })),
		"extend_dict_key_value": nestedKeyFilter(applyMethod("extend", func() value.Value { return value.NewList() })),
	}
}

func isCollection(v value.Value) bool {
	_, isText := py.AsString(v)
	return !isText && py.IsIterable(v)
}

// asSequence is the sequence filter. Unlike value.Items it keeps a dict or a set, and puts None in a list.
func asSequence(v value.Value) value.Value {
	switch v.(type) {
	case *value.List, value.Tuple, *value.Set, *value.Dict:
		return v
	}
	return value.NewList(v)
}

// isHashable picks the inputs for which Salt's set filters return a set instead of a list.
func isHashable(v value.Value) bool {
	switch v.(type) {
	case *value.List, *value.Dict, *value.Set, py.View:
		return false
	}
	return true
}

// bag is a set that also holds what cannot be hashed.
type bag struct {
	hashed value.Set
	others []value.Value
}

func newBag(items []value.Value) *bag {
	b := &bag{}
	for _, item := range items {
		b.add(item)
	}
	return b
}

func (b *bag) add(v value.Value) {
	if b.hashed.Add(py.Key(v)) != nil {
		b.others = append(b.others, v)
	}
}

func (b *bag) has(c *py.Call, v value.Value) bool {
	c.Tick()
	return b.hashed.Has(py.Key(v)) || py.Contains(value.Tuple(b.others), v)
}

func unique(c *py.Call) value.Value { return distinct(c, c.Items(0), isHashable(c.Args[0])) }

// distinct drops repeated items. It returns a set if asSet asks for one and all can be hashed, and else a list.
func distinct(c *py.Call, items []value.Value, asSet bool) value.Value {
	seen, list := &bag{}, value.NewList()
	for _, item := range items {
		if !seen.has(c, item) {
			seen.add(item)
			py.Extend(list, item)
		}
	}

	if asSet && seen.others == nil {
		return &seen.hashed
	}
	return list
}

// setFilter returns a filter that keeps the items of two lists by which of them they are in.
func setFilter(keep func(inFirst, inSecond bool) bool) *py.Func {
	return py.Def("lst1 lst2", func(c *py.Call) value.Value {
		first, second := c.Items(0), c.Items(1)
		inFirst, inSecond := newBag(first), newBag(second)
		kept := slices.DeleteFunc(slices.Concat(first, second), func(item value.Value) bool {
			return !keep(inFirst.has(c, item), inSecond.has(c, item))
		})
		return distinct(c, kept, isHashable(c.Args[0]) && isHashable(c.Args[1]))
	})
}

func compareLists(c *py.Call) value.Value {
	changes := value.NewDict()
	note := func(key string, items, others []value.Value) {
		other := newBag(others)
		only := slices.DeleteFunc(slices.Clone(items), func(item value.Value) bool { return other.has(c, item) })
		if len(only) > 0 {
			changes.Set(key, value.NewList(only...))
		}
	}

	before, after := c.Items(0), c.Items(1)
	note("new", after, before)
	note("old", before, after)
	return changes
}

func compareDicts(c *py.Call) value.Value {
	before, after, changes := c.Dict(0), c.Dict(1), value.NewDict()
	for key := range after.Copy().Update(before).All() {
		was, is, change := py.Lookup(before, key), py.Lookup(after, key), value.NewDict()
		switch {
		case was == nil:
			change.Set("old", value.Str("")).Set("new", is)
		case is == nil:
			change.Set("new", value.Str("")).Set("old", was)
		case py.Equal(was, is):
			continue
		default:
			change.Set("old", was).Set("new", is)
		}
		py.Put(changes, key, change)
	}

	return changes
}

func traverse(c *py.Call) value.Value {
	at, found := py.Defined(c.Args[0]), true
	if path, ok := py.AsString(c.Args[1]); ok {
		at, found = value.Traverse(at, path, c.StrOr(3, ":"))
	} else {
		steps := py.Items(asSequence(c.Args[1]))
		for i := 0; i < len(steps) && found; i++ {
			at, found = value.Step(at, py.Text(steps[i]))
		}
	}
	if !found {
		return c.Or(2, value.None)
	}

	return at
}

// extreme is Python's min or max, which unlike Jinja's heeds case.
func extreme(beats string) *py.Func {
	return py.Def("obj", func(c *py.Call) value.Value {
		items := c.Items(0)
		if len(items) == 0 {
			c.Fail("got an empty sequence")
		}

		best := items[0]
		for _, item := range items[1:] {
			c.Tick()
			if py.Compare(beats, item, best) {
				best = item
			}
		}
		return best
	})
}

func average(c *py.Call) value.Value {
	if !isCollection(c.Args[0]) {
		return value.Float(py.ToFloat(c.Args[0]))
	}
	items, total := c.Items(0), value.Value(value.Int(0))
	for _, item := range items {
		total = py.Binary("+", total, item)
	}
	return py.Binary("/", total, value.Int(len(items)))
}

func countTrue(c *py.Call) (count int) {
	for _, item := range c.Items(0) {
		if py.Truth(item) {
			count++
		}
	}
	return count
}

// sample picks size items of argument 0, as Python's random does with the seed in argument seedAt.
func sample(c *py.Call, size, seedAt int) value.Value {
	items := c.Items(0)
	if size < 0 || size > len(items) {
		c.Fail("needs a size from 0 to the length of the list")
	}
	return value.NewList(pyrandom.Sample(items, size, c.Or(seedAt, value.None))...)
}

func flatten(c *py.Call, into *value.List, from value.Value, depth int) {
	py.CheckDepth(depth)
	nulls := value.Tuple{value.None, value.Str("None"), value.Str("null")}

	for _, item := range py.Items(from) {
		c.Tick()
		withinLevels := isCollection(item) && (!c.Given(1) || depth < c.Int(1))
		if withinLevels {
			flatten(c, into, item, depth+1)
		} else if preserveNulls := c.Bool(2); preserveNulls || !py.Contains(nulls, item) {
			py.Extend(into, item)
		}
	}
}

// encodeStrings turns each text in v into bytes.
func encodeStrings(v value.Value) value.Value {
	switch v := v.(type) {
	case value.Str:
		return value.Bytes(v)
	case *value.List, value.Tuple:
		list := py.NewList(v)
		for i, item := range list.Items {
			list.Items[i] = encodeStrings(item)
		}
		return list
	case *value.Dict:
		dict := value.NewDict()
		for key, item := range v.All() {
			py.Put(dict, encodeStrings(key), encodeStrings(item))
		}
		return dict
	}

	return v
}

// nestedKeyFilter changes the value at a path in place, making the dicts on the way.
func nestedKeyFilter(change func(c *py.Call, old, given value.Value) value.Value) *py.Func {
	return py.Def("in_dict keys value delimiter? ordered_dict?", func(c *py.Call) value.Value {
		py.CheckDepth(strings.Count(c.Str(1), c.StrOr(3, ":")))
		dict, steps := c.Dict(0), strings.Split(c.Str(1), c.StrOr(3, ":"))
		for i, step := range steps {
			if i == len(steps)-1 {
				dict.Set(step, change(c, dict.At(step), c.Args[2]))
				break
			}

			inner, ok := dict.At(step).(*value.Dict)
			if !ok {
				inner = value.NewDict()
				if c.Bool(4) {
					inner = value.NewOrderedDict()
				}
				dict.Set(step, inner)
			}
			dict = inner
		}

		return c.Args[0]
	})
}

// applyMethod returns a change for nestedKeyFilter that calls a method of the old value, or else of an empty one.
func applyMethod(name string, empty func() value.Value) func(*py.Call, value.Value, value.Value) value.Value {
	return func(c *py.Call, old, given value.Value) value.Value {
		if value.IsNone(old) {
			old = empty()
		}

		method := py.Attr(old, name)
		if method == nil {
			c.Fail("cannot %s the %s that is at the key", name, old.TypeName())
		}

		c.Call(method, []value.Value{given}, nil)
		return old
	}
}
