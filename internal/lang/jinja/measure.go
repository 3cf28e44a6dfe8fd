package jinja

import (
	"reflect"

	"github.com/brinemesh/brine/internal/lang/jinja/py"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Made implements py.Host. Its estimate leaves out the items of a container, which were counted when they were made.
func (r *renderer) Made(v value.Value) {
	const itemSize, entrySize = 16, 64

	switch v := v.(type) {
	case value.Str:
		r.unbound += len(v)
	case value.Bytes:
		r.unbound += len(v)
	case py.Markup:
		r.unbound += len(v)
	case value.Tuple:
		r.unbound += len(v) * itemSize
	case *value.List:
		r.unbound += len(v.Items) * itemSize
	case *value.Dict:
		r.unbound += v.Len() * entrySize
	}
}

// heldBytes estimates the memory that the render holds: all that its variables reach, and the values of the statements
// that are under way. It stops counting once past limit.
func (r *renderer) heldBytes(limit int) int {
	s := memoryCounter{bytes: r.unbound + cap(r.out.text) + cap(r.out.outline), seen: map[location]bool{}}
	for _, root := range []any{r.scope, r.callers, r.templates, r.request.Vars} {
		s.add(reflect.ValueOf(root))
	}

	for len(s.waiting) > 0 && s.bytes <= limit {
		last := len(s.waiting) - 1
		next := s.waiting[last]
		s.waiting = s.waiting[:last]
		s.open(next)
	}
	return s.bytes
}

// A memoryCounter adds up the memory that values reach. It works from a list, since data may nest deeper than a stack.
type memoryCounter struct {
	bytes   int
	seen    map[location]bool
	waiting []reflect.Value
}

// A location is a piece of memory. The size tells a slice from a shorter one that starts at the same address.
type location struct {
	address uintptr
	size    int
}

// ownPackages hold a template's data. What other types reach, such as the salt object, belongs to the whole process.
var ownPackages = map[string]bool{
	// Unnamed and basic types have no package.
	"": true,

	reflect.TypeFor[value.Dict]().PkgPath():   true,
	reflect.TypeFor[py.Generator]().PkgPath(): true,
	reflect.TypeFor[scope]().PkgPath():        true,
}

// count adds a piece of memory unless it has been counted, and reports whether it is new.
func (s *memoryCounter) count(v reflect.Value, size int) bool {
	at := location{v.Pointer(), size}
	if size == 0 || s.seen[at] {
		return false
	}

	s.seen[at] = true
	s.bytes += size
	return true
}

// add counts what v refers to, and notes whatever has yet to be opened.
func (s *memoryCounter) add(v reflect.Value) {
	// A short text costs less than the note that it has been seen.
	const shortText = 64

	switch v.Kind() {
	case reflect.Interface:
		if !v.IsNil() {
			s.add(v.Elem())
		}
	case reflect.String:
		if v.Len() <= shortText {
			s.bytes += v.Len()
		} else {
			s.count(v, v.Len())
		}
	case reflect.Pointer:
		// A loop points back to the renderer, through which lies the cache that all renders share.
		if v.IsNil() || v.Type() == reflect.TypeFor[*renderer]() {
			return
		}
		if s.count(v, int(v.Type().Elem().Size())) {
			s.waiting = append(s.waiting, v.Elem())
		}
	case reflect.Slice:
		if s.count(v, v.Cap()*int(v.Type().Elem().Size())) {
			s.waiting = append(s.waiting, v)
		}
	case reflect.Map:
		if s.count(v, v.Len()*int(v.Type().Key().Size()+v.Type().Elem().Size())) {
			s.waiting = append(s.waiting, v)
		}
	case reflect.Struct:
		s.open(v)
	}
}

// open adds the parts of v.
func (s *memoryCounter) open(v reflect.Value) {
	if !ownPackages[v.Type().PkgPath()] {
		return
	}

	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			s.add(v.Field(i))
		}
	case reflect.Slice:
		for i := range v.Len() {
			s.add(v.Index(i))
		}
	case reflect.Map:
		for entry := v.MapRange(); entry.Next(); {
			s.add(entry.Value())
		}
	}
}
