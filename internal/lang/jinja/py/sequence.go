package py

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/lang/value"
)

// IsIterable reports whether Items accepts v.
func IsIterable(v Value) bool {
	switch usable(v).(type) {
	case value.Str, value.Bytes, value.Tuple, *value.List, *value.Dict, *value.Set, *Generator, *Undefined, Iterable:
		return true
	}
	return false
}

// Items returns what iterating over v yields. The caller must not change it.
func Items(v Value) []Value {
	var items []Value
	switch v := usable(v).(type) {
	case value.Tuple:
		return v
	case *value.List:
		return v.Items
	case *value.Dict:
		return v.Keys()
	case *value.Set:
		return v.Items()
	case value.Str:
		CheckItems(1, utf8.RuneCountInString(string(v)))
		for char := range strings.SplitSeq(string(v), "") {
			items = append(items, value.Str(char))
		}
	case value.Bytes:
		CheckItems(1, len(v))
		for i := range len(v) {
			items = append(items, value.Int(v[i]))
		}
	case *Generator:
		Check(v.fault)
		items, v.items = v.items, nil // a generator is used up
	case Iterable:
		return v.Iterate()
	case *Undefined:
		// Only a lenient one gets here, and it is empty.
	default:
		Raise("'%s' object is not iterable", v.TypeName())
	}

	return items
}

// NewList is Python's list(v).
func NewList(v Value) *value.List { return value.NewList(slices.Clone(Items(v))...) }

// Len is Python's len(v), or false if v has no length.
func Len(v Value) (int, bool) {
	switch v := usable(v).(type) {
	case value.Str:
		return utf8.RuneCountInString(string(v)), true
	case value.Bytes:
		return len(v), true
	case value.Tuple, *value.List, *Undefined:
		return len(Items(v)), true
	case interface{ Len() int }:
		return v.Len(), true
	case Iterable:
		return len(v.Iterate()), true
	}

	return 0, false
}

// Item is Python's v[key], or nil where that raises.
func Item(v, key Value) Value {
	switch v := Defined(v).(type) {
	case *value.Dict:
		if found, ok := v.Lookup(Key(key)); ok {
			return found
		}
	case HasItems:
		if found, ok := v.Item(Key(key)); ok {
			return found
		}
	case value.Str, Markup, value.Bytes, value.Tuple, *value.List, Range:
		i, isIndex := AsInt(key)
		if !isIndex {
			return nil
		}

		size, _ := Len(v)
		if i < 0 {
			i += size
		}
		if i >= 0 && i < size {
			return itemAt(v, i)
		}
	}

	return nil
}

// itemAt returns item i of a text or a sequence that has one.
func itemAt(v Value, i int) Value {
	switch v := v.(type) {
	case value.Str, Markup:
		return pick(v, Range{i, i + 1, 1})
	case value.Bytes:
		return value.Int(v[i])
	case Range:
		return value.Int(v.At(i))
	}
	return Items(v)[i]
}

// Slice is Python's v[start:stop:step]. A bound that is left out is None.
func Slice(v, start, stop, step Value) Value {
	switch Defined(v).(type) {
	case value.Str, Markup, value.Bytes, value.Tuple, *value.List, Range:
		size, _ := Len(v)
		return pick(v, sliceIndexes(size, start, stop, step))
	}
	return Raise("'%s' object cannot be sliced", v.TypeName())
}

// sliceIndexes returns the indexes that a slice picks from a sequence of this size, as Python's slice.indices does.
func sliceIndexes(size int, start, stop, step Value) Range {
	index := func(v Value) int {
		n, ok := clampedInt(v)
		if !ok {
			Raise("slice indices must be integers or None, not %s", Defined(v).TypeName())
		}
		return n
	}

	// Start with the whole sequence, in the step's direction. A step beyond its size picks no more than a shorter one.
	r := Range{0, size, 1}
	if !value.IsNone(step) {
		r.Step = max(-size-1, min(index(step), size+1))
	}
	if r.Step == 0 {
		Raise("slice step cannot be zero")
	}
	if r.Step < 0 {
		r.Start, r.Stop = size-1, -1
	}

	// A negative bound counts from the end, and one outside the sequence means its end.
	low, high := min(r.Start, r.Stop), max(r.Start, r.Stop)
	bound := func(v Value, fallback int) int {
		if value.IsNone(v) {
			return fallback
		}
		n := index(v)
		if n < 0 {
			n += size
		}
		return max(low, min(n, high))
	}
	return Range{bound(start, r.Start), bound(stop, r.Stop), r.Step}
}

// pick returns the items of v at the indexes, in a value of v's own type.
func pick(v Value, indexes Range) Value {
	switch v := v.(type) {
	case value.Str:
		// ASCII text can be cut without decoding it.
		if indexes.Step == 1 && utf8.RuneCountInString(string(v)) == len(v) {
			return v[indexes.Start:max(indexes.Start, indexes.Stop)]
		}
		return value.Str(gather([]rune(v), indexes))
	case Markup:
		return Markup(gather([]rune(v), indexes))
	case value.Bytes:
		return value.Bytes(gather([]byte(v), indexes))
	case value.Tuple:
		return gather(v, indexes)
	case Range:
		// The result is a range too, unless its step overflows.
		if step := v.Step * indexes.Step; step/indexes.Step == v.Step {
			return Range{v.At(indexes.Start), v.At(indexes.Stop), step}
		}
	}

	return value.NewList(gather(Items(v), indexes)...)
}

func gather[S ~[]E, E any](from S, indexes Range) S {
	picked := make(S, indexes.Len())
	for i := range picked {
		picked[i] = from[indexes.At(i)]
	}
	return picked
}

// Contains is Python's "item in container".
func Contains(container, item Value) bool {
	switch container := usable(container).(type) {
	case value.Str:
		text, ok := AsString(item)
		if !ok {
			Raise("'in <string>' needs a string on its left, not %s", Defined(item).TypeName())
		}
		return strings.Contains(string(container), text)
	case value.Bytes:
		if part, ok := item.(value.Bytes); ok {
			return strings.Contains(string(container), string(part))
		}
	case *value.Dict:
		return Lookup(container, item) != nil
	case *value.Set:
		return container.Has(hashable(item))
	case View:
		if container.of == "keys" {
			return Lookup(container.dict, item) != nil
		}
	case Container:
		return container.Contains(Key(item))
	}

	return indexOf(Items(container), item) >= 0
}

// indexOf returns the index of the first item that equals wanted, or -1.
func indexOf(items []Value, wanted Value) int {
	// An undefined value is an error only once there is something to compare it with.
	if len(items) > 0 {
		wanted = Key(wanted)
	}
	return slices.IndexFunc(items, func(item Value) bool { return equalBounded(wanted, usable(item)) })
}

// hashable is Key for a look-up, which would otherwise take a list, dict or set for a key that is merely absent.
func hashable(key Value) Value {
	switch key.(type) {
	case *value.List, *value.Dict, *value.Set:
		Raise("unhashable type: '%s'", key.TypeName())
	}
	return Key(key)
}

// Lookup returns a dict's value for key, or nil. It raises if key cannot be one.
func Lookup(dict *value.Dict, key Value) Value {
	if found, ok := dict.Lookup(hashable(key)); ok {
		return found
	}
	return nil
}

// Put is Python's dict[key] = v.
func Put(dict *value.Dict, key, v Value) {
	Check(dict.Put(Key(key), v))
	CheckItems(1, dict.Len())
}

// Update is Python's dict.update(source, **extra). Either may be nil.
func Update(dict *value.Dict, source Value, extra *value.Dict) *value.Dict {
	if other, ok := source.(*value.Dict); ok {
		dict.Update(other)
	} else if source != nil {
		for _, item := range Items(source) {
			pair := Unpack(item, 2)
			Put(dict, pair[0], pair[1])
		}
	}
	return dict.Update(extra)
}

// Unpack returns the items of v, which must number exactly count.
func Unpack(v Value, count int) []Value {
	items := Items(v)
	if len(items) != count {
		Raise("cannot unpack %d values into %d", len(items), count)
	}
	return items
}

// Sort sorts items in place by their keys, keeping the order of equal ones.
func Sort(host Host, items []Value, key func(Value) Value, reverse bool) {
	type keyed struct{ key, item Value }

	// Each key is worked out once, since that may call a macro.
	all := make([]keyed, len(items))
	for i, item := range items {
		host.Tick()
		all[i] = keyed{Bounded(key(item)), item}
	}

	slices.SortStableFunc(all, func(a, b keyed) int {
		host.Tick()
		if reverse {
			a, b = b, a
		}
		return order("<", a.key, b.key)
	})

	for i := range all {
		items[i] = all[i].item
	}
}

// Itself is the key of an item that sorts by its own value.
func Itself(v Value) Value { return v }
