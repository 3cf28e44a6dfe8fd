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

// minIndexed is the size at which a hash index becomes faster than a linear search, its building included.
const minIndexed = 24

// Dict is a map that keeps its keys in the order they were added. The zero
// Dict is empty and ready for use, and a nil *Dict reads as empty.
//
// Get, Set and Has take text keys; Lookup, Put and Delete take any hashable key.
type Dict struct {
	entries []entry
	index   map[hashKey]int // positions in entries; nil while the dict is small
	ordered bool            // see NewOrderedDict
}

type entry struct {
	hash       hashKey
	key, value Value
}

// hashKey is equal for exactly those keys that Python takes as equal.
type hashKey struct {
	kind byte   // a letter for each family of types that can equal one another
	text string // the one spelling of the value within that family
}

func textKey(text string) hashKey { return hashKey{'s', text} }

// hashOf returns the hashKey of v. It fails for a value that can change, such as a list.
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
		// A whole float is the same key as the integer that it equals.
		if f := float64(v); f == math.Trunc(f) && !math.IsInf(f, 0) {
			whole, _ := big.NewFloat(f).Int(nil)
			return hashKey{'i', whole.String()}, nil
		}
		return hashKey{'f', Repr(v)}, nil
	case Tuple:
		if depth > MaxDepth {
			return hashKey{}, ErrTooDeep
		}

		// Each item's length goes before it, so that ("ab",) and ("a", "b") differ.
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

// find returns the position of a key in d.entries.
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

// put adds an entry. As in Python, a key that is present keeps its place and its first spelling, such as 1 for True.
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
	case len(d.entries) >= minIndexed:
		d.index = make(map[hashKey]int, cap(d.entries))
		d.reindex(0)
	}
}

// reindex records the positions of the entries from a position on.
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
