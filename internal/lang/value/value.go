// Package value is the one data model behind YAML, templates, pillar, arguments and returns. It is Python's, because
// Salt trees depend on that: maps keep their order, lists and maps are shared by reference, and values print as repr
// and str would print them.
//
// # Types
//
// Every piece of data is a [Value]. The plain types are:
//
//	NoneType      None
//	Bool          bool
//	Int, *BigInt  int
//	Float         float
//	Str           str
//	Bytes         bytes
//	Timestamp     date and datetime
//	Tuple         tuple
//	*List         list
//	*Dict         dict and OrderedDict
//	*Set          set
//
// Other packages add types by implementing Value, and optionally [Reprer], [Stringer] and [Truther]. Such a value
// can be printed and tested, but not used as a key, encoded or cloned.
//
// Python's operations are functions: [Truth], [Equal], [Compare], [Repr], [Text] and [Clone]. Salt's are [Merge] and
// [Traverse]. Values are sent and stored as CBOR ([EncodeCBOR]), and exchanged with other programs as JSON
// ([EncodeJSON]).
//
// # Traps
//
//   - A nil Value is never valid: use None. A nil *Dict reads as empty, but cannot be written to.
//   - Compare values with Equal. Go's == tells 1 from 1.0, compares lists by address, and panics on two tuples.
//   - 1, 1.0 and True are one key, and "1" is another. YAML makes keys that are not text, which [Dict.Get] does not
//     find and [Dict.Lookup] does.
//   - Encoding loses types: a tuple or a set comes back as a list, and a timestamp as text.
//   - A list or a dict may contain itself. Code that descends into a value must stop at [MaxDepth].
//   - Nothing here is safe for concurrent change, so Clone a value before handing it to code that may change it.
package value

import (
	"fmt"
	"math/big"
	"time"
)

// MaxDepth is how deeply values may nest when they are read or written.
const MaxDepth = 200

// ErrTooDeep reports a value that nests beyond MaxDepth, or contains itself.
var ErrTooDeep = fmt.Errorf("value nests more than %d levels deep", MaxDepth)

// Value is any piece of data.
type Value interface {
	// TypeName is Python's name for the type, such as "str" or "dict".
	TypeName() string
}

// Reprer is a Value from another package that has its own repr.
type Reprer interface{ Repr() string }

// Stringer is a Value from another package whose str differs from its repr.
type Stringer interface{ String() string }

// Truther is a Value from another package that can be false.
type Truther interface{ Truth() bool }

var (
	_ Reprer   = Timestamp("")
	_ Stringer = Timestamp("")
)

type (
	// NoneType is the type of None.
	NoneType struct{}
	// Bool is a truth value. As in Python, it equals the numbers 0 and 1.
	Bool bool
	// Int is an integer that fits 64 bits.
	Int int64
	// BigInt is an integer that does not fit an Int. Make one with FromBig.
	BigInt struct{ n *big.Int }
	// Float is a double-precision number.
	Float float64
	// Str is text in UTF-8.
	Str string
	// Bytes is binary data.
	Bytes string
	// Timestamp is a date, or a date and a time, as Python prints it. Only another
	// program's YAML gives one. It is sent, stored and written to JSON as text.
	Timestamp string
	// Tuple is a fixed sequence. Unlike a List, it can be a Dict key.
	Tuple []Value
	// List is a sequence that all its holders share.
	List struct{ Items []Value }
)

// The three constants of the model.
var (
	None  Value = NoneType{}
	True  Value = Bool(true)
	False Value = Bool(false)
)

func (NoneType) TypeName() string { return "NoneType" }
func (Bool) TypeName() string     { return "bool" }
func (Int) TypeName() string      { return "int" }
func (*BigInt) TypeName() string  { return "int" }
func (Float) TypeName() string    { return "float" }
func (Str) TypeName() string      { return "str" }
func (Bytes) TypeName() string    { return "bytes" }
func (Tuple) TypeName() string    { return "tuple" }
func (*List) TypeName() string    { return "list" }

func (t Timestamp) TypeName() string {
	if len(t) > len(time.DateOnly) {
		return "datetime"
	}
	return "date"
}

func (t Timestamp) String() string { return string(t) }

// Repr quotes the text, so that a printed list or map still reads as YAML.
func (t Timestamp) Repr() string { return Repr(Str(t)) }

// FromBig returns n as an Int if it fits, else as a *BigInt that keeps n.
func FromBig(n *big.Int) Value {
	if n.IsInt64() {
		return Int(n.Int64())
	}
	return &BigInt{n}
}

// Big returns the number, which the caller must not change.
func (b *BigInt) Big() *big.Int { return b.n }

// NewList returns a list that keeps items.
func NewList(items ...Value) *List { return &List{Items: items} }

// StrList returns the texts as a list.
func StrList[S ~string](texts []S) *List {
	items := make([]Value, len(texts))
	for i, text := range texts {
		items[i] = Str(text)
	}
	return &List{Items: items}
}

// Append adds items to the end of the list.
func (l *List) Append(items ...Value) { l.Items = append(l.Items, items...) }

// IsNone reports whether v is None.
func IsNone(v Value) bool {
	_, none := v.(NoneType)
	return none
}

// Sequence returns the items of a list or tuple, without copying them.
func Sequence(v Value) ([]Value, bool) {
	switch v := v.(type) {
	case *List:
		return v.Items, true
	case Tuple:
		return v, true
	}
	return nil, false
}

// Truth reports whether Python would take v as true.
func Truth(v Value) bool {
	switch v := v.(type) {
	case NoneType:
		return false
	case Bool:
		return bool(v)
	case Int:
		return v != 0
	case Float:
		return v != 0
	case Str:
		return v != ""
	case Bytes:
		return v != ""
	case Tuple:
		return len(v) > 0
	case *List:
		return len(v.Items) > 0
	case *Dict:
		return v.Len() > 0
	case *Set:
		return v.Len() > 0
	case Truther:
		return v.Truth()
	}

	return true
}

// Clone returns a deep copy of v. Whatever lies beyond MaxDepth stays shared.
func Clone[V Value](v V) V {
	return cloner{}.clone(v, 0).(V) //nolint:forcetypeassert // a copy has its original's type
}

// cloner remembers its copies, so that shared parts and cycles keep their shape.
type cloner map[Value]Value

func (c cloner) clone(v Value, depth int) Value {
	if depth > MaxDepth {
		return v
	}

	switch v := v.(type) {
	case Tuple:
		return Tuple(c.cloneAll(v, depth))
	case *List:
		if copied, ok := c[v]; ok {
			return copied
		}

		// The copy is recorded before it is filled, since an item may lead back to it.
		copied := &List{}
		c[v] = copied
		copied.Items = c.cloneAll(v.Items, depth)
		return copied
	case *Dict:
		if copied, ok := c[v]; ok {
			return copied
		}

		copied := v.Copy()
		c[v] = copied
		for i := range copied.entries {
			copied.entries[i].value = c.clone(copied.entries[i].value, depth+1)
		}
		return copied
	case *Set:
		return &Set{members: *v.members.Copy()}
	}

	return v
}

func (c cloner) cloneAll(items []Value, depth int) []Value {
	copied := make([]Value, len(items))
	for i, item := range items {
		copied[i] = c.clone(item, depth+1)
	}
	return copied
}
