package value

import (
	"fmt"
	"iter"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// indexFrom is the size at which a hash index repays the making of it.
const indexFrom = 24

// Dict is a map that keeps its keys in the order they were added. The zero
// Dict is empty and ready for use, and a nil *Dict reads as empty.
//
// Get, Set and Has take text keys; Lookup, Put and Delete take any hashable key.
type Dict struct {
	entries []entry
	index   map[hashKey]int
	ordered bool
}

type entry struct {
	hash       hashKey
	key, value Value
}

// hashKey is equal for exactly those keys that Python takes as equal.
type hashKey struct {
	kind byte
	text string
}

func textKey(text string) hashKey { return hashKey{'s', text} }

func hashOf(v Value, depth int) (hashKey, error) {
	switch v := v.(type) {
	case Str:
		return textKey(string(v)), nil
	case Bytes:
		return hashKey{'b', string(v)}, nil
	case Timestamp:
		return hashKey{'d', string(v)}, nil
	case NoneType:
		return hashKey{'n', ""}, nil
	case Bool:
		if v {
			return hashKey{'i', "1"}, nil
		}
		return hashKey{'i', "0"}, nil
	case Int, *BigInt:
		return hashKey{'i', Repr(v)}, nil
	case Float:
		if f := float64(v); f == math.Trunc(f) && !math.IsInf(f, 0) {
			whole, _ := big.NewFloat(f).Int(nil)
			return hashKey{'i', whole.String()}, nil
		}
		return hashKey{'f', Repr(v)}, nil
	case Tuple:
		if depth > MaxDepth {
			return hashKey{}, ErrTooDeep
		}
		var text strings.Builder
		for _, item := range v {
			h, err := hashOf(item, depth+1)
			if err != nil {
				return hashKey{}, err
			}
			text.WriteString(string(h.kind) + strconv.Itoa(len(h.text)) + ":" + h.text)
		}
		return hashKey{'t', text.String()}, nil
	}
	return hashKey{}, fmt.Errorf("unhashable type: '%s'", v.TypeName())
}

// NewDict returns an empty Dict.
func NewDict() *Dict { return &Dict{} }

// NewOrderedDict returns an empty Dict that stands for Python's OrderedDict,
// which Salt's YAML renderer makes and its yaml filter does not sort. Copies are
// ordered too. As in Salt, one that is sent or stored comes back as a plain Dict.
func NewOrderedDict() *Dict { return &Dict{ordered: true} }

// IsOrdered reports whether d came from NewOrderedDict.
func (d *Dict) IsOrdered() bool { return d != nil && d.ordered }

func (*Dict) TypeName() string { return "dict" }

// Len returns the number of keys.
func (d *Dict) Len() int {
	if d == nil {
		return 0
	}
	return len(d.entries)
}

func (d *Dict) find(hash hashKey) (int, bool) {
	if d == nil {
		return 0, false
	}
	if d.index != nil {
		i, ok := d.index[hash]
		return i, ok
	}
	for i := range d.entries {
		if d.entries[i].hash == hash {
			return i, true
		}
	}
	return 0, false
}

func (d *Dict) get(hash hashKey) (Value, bool) {
	if i, ok := d.find(hash); ok {
		return d.entries[i].value, true
	}
	return None, false
}

func (d *Dict) put(e entry) {
	if i, ok := d.find(e.hash); ok {
		d.entries[i].value = e.value
		return
	}
	if d.entries == nil {
		d.entries = make([]entry, 0, 4)
	}
	d.entries = append(d.entries, e)
	switch {
	case d.index != nil:
		d.index[e.hash] = len(d.entries) - 1
	case len(d.entries) >= indexFrom:
		d.index = make(map[hashKey]int, cap(d.entries))
		d.reindex(0)
	}
}

func (d *Dict) reindex(from int) {
	for i := from; i < len(d.entries); i++ {
		d.index[d.entries[i].hash] = i
	}
}

// Get returns the value under a text key, or None and false.
func (d *Dict) Get(key string) (Value, bool) { return d.get(textKey(key)) }

// At returns the value under a text key, or None.
func (d *Dict) At(key string) Value {
	v, _ := d.Get(key)
	return v
}

// Has reports whether a text key is present.
func (d *Dict) Has(key string) bool {
	_, ok := d.find(textKey(key))
	return ok
}

// Set stores v under a text key and returns d, so that calls can be chained.
func (d *Dict) Set(key string, v Value) *Dict {
	d.put(entry{textKey(key), Str(key), v})
	return d
}

// Lookup returns the value under key, or None and false.
func (d *Dict) Lookup(key Value) (Value, bool) {
	hash, err := hashOf(key, 0)
	if err != nil {
		return None, false
	}
	return d.get(hash)
}

// Put stores v under key. It fails if the key is not hashable.
func (d *Dict) Put(key, v Value) error {
	hash, err := hashOf(key, 0)
	if err != nil {
		return err
	}
	d.put(entry{hash, key, v})
	return nil
}

// Delete removes key and returns the value that it had, or None and false.
func (d *Dict) Delete(key Value) (Value, bool) {
	hash, err := hashOf(key, 0)
	if err != nil {
		return None, false
	}
	i, ok := d.find(hash)
	if !ok {
		return None, false
	}
	old := d.entries[i].value
	d.entries = slices.Delete(d.entries, i, i+1)
	if d.index != nil {
		delete(d.index, hash)
		d.reindex(i)
	}
	return old, true
}

// Clear removes every key.
func (d *Dict) Clear() { *d = Dict{ordered: d.ordered} }

// Update copies other's entries into d, without descending into them.
func (d *Dict) Update(other *Dict) *Dict {
	for i := range other.Len() {
		d.put(other.entries[i])
	}
	return d
}

// Copy returns a shallow copy.
func (d *Dict) Copy() *Dict {
	if d == nil {
		return NewDict()
	}
	return &Dict{entries: slices.Clone(d.entries), index: maps.Clone(d.index), ordered: d.ordered}
}

// All yields the entries in order. Values may be replaced meanwhile; to add or
// delete keys, range over Keys instead.
func (d *Dict) All() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		for i := 0; i < d.Len(); i++ {
			if !yield(d.entries[i].key, d.entries[i].value) {
				return
			}
		}
	}
}

// Keys returns a new slice of the keys, in order.
func (d *Dict) Keys() []Value {
	keys := make([]Value, d.Len())
	for i := range keys {
		keys[i] = d.entries[i].key
	}
	return keys
}

// Sorted returns a shallow copy with its keys in order. Keys that Python
// cannot compare are ordered by their text.
func (d *Dict) Sorted() *Dict {
	sorted := d.Copy()
	slices.SortStableFunc(sorted.entries, func(a, b entry) int {
		if order, err := Compare(a.key, b.key); err == nil {
			return order
		}
		return strings.Compare(Text(a.key), Text(b.key))
	})
	if sorted.index != nil {
		sorted.reindex(0)
	}
	return sorted
}

// Set is a collection of distinct hashable values, in the order they were added.
type Set struct{ members Dict }

func (*Set) TypeName() string { return "set" }

// Add inserts v. It fails if v is not hashable.
func (s *Set) Add(v Value) error { return s.members.Put(v, None) }

// Has reports whether v is a member.
func (s *Set) Has(v Value) bool {
	_, ok := s.members.Lookup(v)
	return ok
}

// Delete removes v, and reports whether it was a member.
func (s *Set) Delete(v Value) bool {
	_, ok := s.members.Delete(v)
	return ok
}

// Len returns the number of members.
func (s *Set) Len() int { return s.members.Len() }

// Items returns a new slice of the members.
func (s *Set) Items() []Value { return s.members.Keys() }
