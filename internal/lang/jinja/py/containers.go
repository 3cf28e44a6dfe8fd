package py

import (
	"slices"
	"sync"

	"github.com/brinemesh/brine/internal/lang/value"
)

// method declares a method of T, which is argument 0.
func method[T Value](params string, run func(self T, c *Call) Value) *Func {
	return Def("self "+params, func(c *Call) Value {
		self, _ := c.Args[0].(T)
		return run(self, c)
	})
}

// mutator declares a method that returns None.
func mutator[T Value](params string, run func(self T, c *Call)) *Func {
	return method(params, func(self T, c *Call) Value {
		run(self, c)
		return value.None
	})
}

// The tables of methods are built on first use, so that a program which renders nothing does not pay for them.

// sequenceMethods are those of a tuple or a range. A list has them too.
var sequenceMethods = sync.OnceValue(func() Funcs {
	return Funcs{
		"count": Def("self value", func(c *Call) Value {
			count := 0
			for _, item := range c.Items(0) {
				c.Tick()
				if Equal(c.Args[1], item) {
					count++
				}
			}
			return value.Int(count)
		}),
		"index": Def("self value start? stop?", func(c *Call) Value {
			items := c.Items(0)
			within := sliceIndexes(len(items), c.Or(2, value.None), c.Or(3, value.None), value.None)
			i := indexOf(gather(items, within), c.Args[1])
			if i < 0 {
				c.Fail("did not find the value")
			}
			return value.Int(within.Start + i)
		}),
	}
})

// Extend is Python's list.extend.
func Extend(list *value.List, items ...Value) {
	CheckItems(1, len(list.Items)+len(items))
	list.Append(items...)
}

// without returns items less the one at i. It leaves the old slice as it was, since a caller may still be reading it.
func without(items []Value, i int) []Value {
	switch i {
	case 0:
		return items[1:]
	case len(items) - 1:
		return items[:i]
	}
	return slices.Concat(items[:i], items[i+1:])
}

var listMethods = sync.OnceValue(func() Funcs {
	return Funcs{
		"count":   sequenceMethods()["count"],
		"index":   sequenceMethods()["index"],
		"append":  mutator("object", func(l *value.List, c *Call) { Extend(l, c.Args[1]) }),
		"extend":  mutator("iterable", func(l *value.List, c *Call) { Extend(l, c.Items(1)...) }),
		"clear":   mutator("", func(l *value.List, _ *Call) { l.Items = nil }),
		"reverse": mutator("", func(l *value.List, _ *Call) { slices.Reverse(l.Items) }),
		"copy":    method("", func(l *value.List, _ *Call) Value { return NewList(l) }),
		"insert": mutator("index object", func(l *value.List, c *Call) {
			CheckItems(1, len(l.Items)+1)
			// As a slice's bound, an index beyond either end means that end.
			at := sliceIndexes(len(l.Items), value.Int(c.Int(1)), value.None, value.None).Start
			l.Items = slices.Insert(l.Items, at, c.Args[2])
		}),
		"remove": mutator("value", func(l *value.List, c *Call) {
			i := indexOf(l.Items, c.Args[1])
			if i < 0 {
				c.Fail("did not find the value")
			}
			l.Items = without(l.Items, i)
		}),
		"pop": method("index?", func(l *value.List, c *Call) Value {
			i := c.IntOr(1, -1)
			if i < 0 {
				i += len(l.Items)
			}
			if i < 0 || i >= len(l.Items) {
				c.Fail("got an index outside the list")
			}

			item := l.Items[i]
			l.Items = without(l.Items, i)
			return item
		}),
		"sort": mutator("key? reverse?", func(l *value.List, c *Call) {
			key := Itself
			if c.Given(1) {
				key = func(item Value) Value { return c.Call(c.Args[1], []Value{item}, nil) }
			}

			// Sort a copy, because the key function may read or change the list.
			items := slices.Clone(l.Items)
			Sort(c, items, key, c.Bool(2))
			l.Items = items
		}),
	}
})

var dictMethods = sync.OnceValue(func() Funcs {
	view := func(of string) *Func {
		return method("", func(d *value.Dict, _ *Call) Value { return View{d, of} })
	}

	return Funcs{
		"keys":   view("keys"),
		"values": view("values"),
		"items":  view("items"),
		"copy":   method("", func(d *value.Dict, _ *Call) Value { return d.Copy() }),
		"clear":  mutator("", func(d *value.Dict, _ *Call) { d.Clear() }),
		"update": mutator("* **", func(d *value.Dict, c *Call) { c.UpdateDict(d) }),
		"get": method("key default?", func(d *value.Dict, c *Call) Value {
			if found := Lookup(d, c.Args[1]); found != nil {
				return found
			}
			return c.Or(2, value.None)
		}),
		"setdefault": method("key default?", func(d *value.Dict, c *Call) Value {
			if found := Lookup(d, c.Args[1]); found != nil {
				return found
			}
			Put(d, c.Args[1], c.Or(2, value.None))
			return c.Or(2, value.None)
		}),
		"pop": method("key default?", func(d *value.Dict, c *Call) Value {
			if old, ok := d.Delete(hashable(c.Args[1])); ok {
				return old
			}
			if c.Args[2] == nil {
				c.Fail("did not find the key")
			}
			return c.Args[2]
		}),
		"popitem": method("last?", func(d *value.Dict, c *Call) Value {
			keys := d.Keys()
			if len(keys) == 0 {
				c.Fail("found the dict empty")
			}

			key := keys[0]
			if c.BoolOr(1, true) {
				key = keys[len(keys)-1]
			}

			old, _ := d.Delete(key)
			return value.Tuple{key, old}
		}),
		"fromkeys": Def("self iterable value?", func(c *Call) Value {
			dict := value.NewDict()
			for _, key := range c.Items(1) {
				Put(dict, key, c.Or(2, value.None))
			}
			return dict
		}),
	}
})

// UpdateDict applies *args and **kwargs to dict, as Python's dict() does.
func (c *Call) UpdateDict(dict *value.Dict) *value.Dict {
	var source Value
	if len(c.Rest) > 1 {
		c.Fail("takes at most one positional argument")
	} else if len(c.Rest) == 1 {
		source = c.Rest[0]
	}
	return Update(dict, source, c.Extra)
}

// newSet is Python's set(v), with the items of more added.
func newSet(v Value, more ...Value) *value.Set {
	set := &value.Set{}
	for _, source := range append([]Value{v}, more...) {
		for _, item := range Items(source) {
			Check(set.Add(Key(item)))
		}
	}
	return set
}

// isSetLike reports whether v takes part in set operations: a set, or the keys or items of a dict.
func isSetLike(v Value) bool {
	view, isView := v.(View)
	_, isSet := v.(*value.Set)
	return isSet || isView && view.of != "values"
}

func isSubset(part, whole Value) bool {
	return !slices.ContainsFunc(Items(part), func(item Value) bool { return !Contains(whole, item) })
}

// filterSet returns the items of v that are, or are not, in other.
func filterSet(v Value, other *value.Set, keepMembers bool) *value.Set {
	kept := slices.DeleteFunc(NewList(v).Items, func(item Value) bool { return other.Has(item) != keepMembers })
	return newSet(value.Tuple(kept))
}

var setMethods = sync.OnceValue(func() Funcs {
	methods := Funcs{
		"add":     mutator("item", func(s *value.Set, c *Call) { Check(s.Add(Key(c.Args[1]))) }),
		"discard": mutator("item", func(s *value.Set, c *Call) { s.Delete(hashable(c.Args[1])) }),
		"clear":   mutator("", func(s *value.Set, _ *Call) { *s = value.Set{} }),
		"copy":    method("", func(s *value.Set, _ *Call) Value { return newSet(s) }),
		"issubset": method("other", func(s *value.Set, c *Call) Value {
			return value.Bool(isSubset(s, newSet(c.Args[1])))
		}),
		"issuperset": method("other", func(s *value.Set, c *Call) Value {
			return value.Bool(isSubset(c.Args[1], s))
		}),
		"isdisjoint": method("other", func(s *value.Set, c *Call) Value {
			return value.Bool(filterSet(c.Args[1], s, true).Len() == 0)
		}),
		"remove": mutator("item", func(s *value.Set, c *Call) {
			if !s.Delete(hashable(c.Args[1])) {
				c.Fail("did not find the item")
			}
		}),
		"pop": method("", func(s *value.Set, c *Call) Value {
			if s.Len() == 0 {
				c.Fail("found the set empty")
			}
			item := s.Items()[0]
			s.Delete(item)
			return item
		}),
	}

	// Each operation has two methods: one returns a new set, and one changes the set in place.
	algebra := func(name, inPlace string, combine func(a, b *value.Set) *value.Set) {
		apply := func(s *value.Set, c *Call) *value.Set {
			s = newSet(s)
			for _, other := range c.Rest {
				s = combine(s, newSet(other))
			}
			return s
		}

		methods[name] = method("*", func(s *value.Set, c *Call) Value { return apply(s, c) })
		methods[inPlace] = mutator("*", func(s *value.Set, c *Call) { *s = *apply(s, c) })
	}

	algebra("union", "update", func(a, b *value.Set) *value.Set { return newSet(a, b) })
	algebra("intersection", "intersection_update", func(a, b *value.Set) *value.Set { return filterSet(a, b, true) })
	algebra("difference", "difference_update", func(a, b *value.Set) *value.Set { return filterSet(a, b, false) })
	algebra("symmetric_difference", "symmetric_difference_update", func(a, b *value.Set) *value.Set {
		return newSet(filterSet(a, b, false), filterSet(b, a, false))
	})

	return methods
})
