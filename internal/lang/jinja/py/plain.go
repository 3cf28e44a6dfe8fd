package py

import (
	"slices"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Bounded returns v, or raises if writing it out would pass maxBytes. Parts
// that are shared many times make a small value print, compare or hash as a vast one.
func Bounded(v Value) Value {
	var s sizer
	s.walk(v)
	return v
}

// itemCost is the least that an item counts for, so that maxBytes also bounds the walk.
const itemCost = 4

// A sizer estimates the length of a value's repr, and raises as soon as that passes maxBytes.
type sizer struct {
	size int
	// open holds the containers that the walk is in. It has nil for one that has no identity, such as a tuple.
	open []Value
}

func (s *sizer) walk(v Value) {
	s.size += itemCost
	switch v := v.(type) {
	case value.Str:
		s.size += len(v)
	case value.Bytes:
		s.size += len(v)
	case Markup:
		s.size += len(v)
	case *value.BigInt:
		s.size += v.Big().BitLen() / 3 // about its number of digits
	case value.Tuple:
		s.inside(nil, v)
	case *value.List:
		s.inside(v, v.Items)
	case *value.Set:
		s.inside(v, v.Items())
	case *value.Dict:
		if s.enter(v) {
			for key, item := range v.All() {
				s.walk(key)
				s.walk(item)
			}
			s.leave()
		}
	case Wrapper:
		// Its repr starts a new walk, so a cycle through it must fail here.
		CheckDepth(len(s.open))
		s.open = append(s.open, nil)
		inner := sizer{size: s.size, open: make([]Value, len(s.open))}
		inner.walk(v.Unwrap())
		s.size = inner.size
		s.leave()
	}

	CheckBytes(1, s.size)
}

// enter reports whether the walk should go into a container. It does not if it is there already, as repr prints "...".
func (s *sizer) enter(container Value) bool {
	if container != nil && slices.Contains(s.open, container) {
		return false
	}

	CheckDepth(len(s.open))
	s.open = append(s.open, container)
	return true
}

func (s *sizer) leave() { s.open = s.open[:len(s.open)-1] }

func (s *sizer) inside(container Value, items []Value) {
	if s.enter(container) {
		for _, item := range items {
			s.walk(item)
		}
		s.leave()
	}
}

// Wrapper is a template object that holds plain data, and prints it.
type Wrapper interface{ Unwrap() Value }

// Plain returns v with the template's own types replaced by the plain ones that
// code outside knows. Lists and dicts keep their identity, so that a change to one shows.
func Plain(v Value) Value {
	plain, _ := toPlain(Bounded(v), 0)
	return plain
}

// toPlain converts the items of a container in place. changed says that v itself must be replaced.
func toPlain(v Value, depth int) (plain Value, changed bool) {
	CheckDepth(depth)

	switch v := usable(v).(type) {
	case *Undefined:
		return value.None, true
	case value.Tuple:
		plainItems(v, depth)
	case *value.List:
		plainItems(v.Items, depth)
	case *value.Dict:
		for key, item := range v.All() {
			if plain, changed := toPlain(item, depth+1); changed {
				Check(v.Put(key, plain))
			}
		}
	case Wrapper:
		plain, _ = toPlain(v.Unwrap(), depth+1)
		return plain, true
	case *Generator, Range:
		plain, _ = toPlain(Bounded(NewList(v)), depth+1)
		return plain, true
	}

	_, changed = v.(Markup)
	return usable(v), changed
}

// plainItems writes only what changes, because plain data may be shared between renders.
func plainItems(items []Value, depth int) {
	for i, item := range items {
		if plain, changed := toPlain(item, depth+1); changed {
			items[i] = plain
		}
	}
}
