package value

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"slices"
)

// Equal is Python's ==. Values that nest beyond MaxDepth are unequal.
func Equal(a, b Value) bool { return equal(a, b, 0) }

func equal(a, b Value, depth int) bool {
	if depth > MaxDepth {
		return false
	}

	deeper := func(x, y Value) bool { return equal(x, y, depth+1) }
	switch a := a.(type) {
	case Str, Bytes, NoneType:
		return a == b
	case Bool, Int, *BigInt, Float:
		order, ok := compareNumbers(a, b)
		return ok && order == 0 && !IsNaN(a) && !IsNaN(b)
	case Tuple:
		b, ok := b.(Tuple)
		return ok && slices.EqualFunc(a, b, deeper)
	case *List:
		b, ok := b.(*List)
		return ok && (a == b || slices.EqualFunc(a.Items, b.Items, deeper))
	case *Dict:
		b, ok := b.(*Dict)
		return ok && (a == b || equalEntries(a, b, deeper))
	case *Set:
		b, ok := b.(*Set)
		return ok && equalEntries(&a.members, &b.members, deeper)
	}

	// Values of other types are compared as Go does, which would panic on one that holds a slice or a map.
	return reflect.ValueOf(a).Comparable() && a == b
}

// equalEntries reports whether a and b hold the same entries, in any order.
func equalEntries(a, b *Dict, same func(x, y Value) bool) bool {
	if a.Len() != b.Len() {
		return false
	}

	for i := range a.Len() {
		other, found := b.get(a.entries[i].hash)
		if !found || !same(a.entries[i].value, other) {
			return false
		}
	}
	return true
}

// Compare orders two values as Python's < does, and fails where that raises.
// NaN sorts before every other number.
func Compare(a, b Value) (int, error) { return compare(a, b, 0) }

func compare(a, b Value, depth int) (int, error) {
	if order, ok := compareNumbers(a, b); ok {
		return order, nil
	}

	switch a := a.(type) {
	case Str:
		if b, ok := b.(Str); ok {
			return cmp.Compare(a, b), nil
		}
	case Bytes:
		if b, ok := b.(Bytes); ok {
			return cmp.Compare(a, b), nil
		}
	case Timestamp:
		if b, ok := b.(Timestamp); ok {
			return cmp.Compare(a, b), nil
		}
	case Tuple:
		if b, ok := b.(Tuple); ok {
			return compareSequences(a, b, depth)
		}
	case *List:
		if b, ok := b.(*List); ok {
			return compareSequences(a.Items, b.Items, depth)
		}
	}

	return 0, fmt.Errorf("'<' not supported between instances of '%s' and '%s'", a.TypeName(), b.TypeName())
}

func compareSequences(a, b []Value, depth int) (int, error) {
	if depth > MaxDepth {
		return 0, ErrTooDeep
	}

	// The first items that differ decide, so equal items need no order of their own.
	for i := range min(len(a), len(b)) {
		if !Equal(a[i], b[i]) {
			return compare(a[i], b[i], depth+1)
		}
	}
	return cmp.Compare(len(a), len(b)), nil
}

// compareNumbers orders any two numbers exactly: a large integer is not rounded to a float.
func compareNumbers(a, b Value) (order int, bothNumbers bool) {
	// The commonest case needs no allocation.
	if x, ok := a.(Int); ok {
		if y, ok := b.(Int); ok {
			return cmp.Compare(x, y), true
		}
	}

	x, y := exactNumber(a), exactNumber(b)
	switch {
	case x == nil || y == nil:
		return 0, false
	case IsNaN(a) && IsNaN(b):
		return 0, true
	case IsNaN(a):
		return -1, true
	case IsNaN(b):
		return 1, true
	}
	return x.Cmp(y), true
}

// exactNumber returns nil for anything but a number, and zero for NaN.
func exactNumber(v Value) *big.Float {
	switch v := v.(type) {
	case Bool:
		if v {
			return big.NewFloat(1)
		}
		return new(big.Float)
	case Int:
		return new(big.Float).SetInt64(int64(v))
	case *BigInt:
		return new(big.Float).SetInt(v.n)
	case Float:
		if IsNaN(v) {
			return new(big.Float)
		}
		return big.NewFloat(float64(v))
	}

	return nil
}

// IsNaN reports whether v is the float that is not a number.
func IsNaN(v Value) bool {
	f, ok := v.(Float)
	return ok && math.IsNaN(float64(f))
}
