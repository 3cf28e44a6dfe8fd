package py

import (
	"errors"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Equal is Python's ==.
func Equal(a, b Value) bool { return equalBounded(Key(a), usable(b)) }

// equalBounded is Equal for an a that has been through Bounded, which bounds the work of comparing it with anything.
func equalBounded(a, b Value) bool {
	switch a := a.(type) {
	case *Undefined:
		return IsUndefined(b)
	case View:
		if isSetLike(a) && isSetLike(b) {
			return isSubset(a, b) && isSubset(b, a)
		}
	case *value.Set:
		if view, ok := b.(View); ok {
			return equalBounded(view, a)
		}
	case Range:
		b, ok := b.(Range)
		return ok && a.hasSameItems(b)
	}

	return value.Equal(a, b)
}

// hasSameItems reports whether two ranges yield the same numbers, as range(0) and range(2, 2) do.
func (r Range) hasSameItems(other Range) bool {
	switch {
	case r.Len() != other.Len():
		return false
	case r.Len() == 0:
		return true
	}
	return r.Start == other.Start && (r.Len() == 1 || r.Step == other.Step)
}

// order is value.Compare, with an error that names the operator which the template wrote.
func order(op string, a, b Value) int {
	result, err := value.Compare(usable(Defined(a)), usable(Defined(b)))
	if err != nil && !errors.Is(err, value.ErrTooDeep) {
		Raise("%s", strings.Replace(err.Error(), "<", op, 1))
	}
	return Must(result, err)
}

// Compare applies one of ==, !=, <, <=, >, >=, "in" and "not in".
func Compare(op string, a, b Value) bool {
	switch op {
	case "==", "!=":
		return Equal(a, b) == (op == "==")
	case "in", "not in":
		return Contains(b, a) == (op == "in")
	case ">", ">=":
		return less(op, Bounded(b), a)
	}
	return less(op, Bounded(a), b)
}

// less reports whether a comes before b. For > and >= the caller has swapped the operands, and op says so.
func less(op string, a, b Value) bool {
	orEqual := op == "<=" || op == ">="
	if isSetLike(a) && isSetLike(b) {
		return isSubset(a, b) && (orEqual || !isSubset(b, a))
	}

	// Swap them back, so that an error names their types in the order written.
	var result int
	if op[0] == '>' {
		result = -order(op, b, a)
	} else {
		result = order(op, a, b)
	}

	// value.Compare gives NaN a place, for sorting. In a comparison it has none.
	if value.IsNaN(a) || value.IsNaN(b) {
		return false
	}
	return result < 0 || orEqual && result == 0
}

// Signed is -v or +v.
func Signed(op string, v Value) Value {
	// A float is negated directly, since 0 - 0.0 would lose the sign.
	if f, ok := v.(value.Float); ok {
		if op == "-" {
			return -f
		}
		return f
	}

	if !IsNumber(v) {
		Raise("bad operand type for unary %s: '%s'", op, Defined(v).TypeName())
	}
	return Binary(op, value.Int(0), v)
}

// Binary applies one of +, -, *, /, //, % and **.
func Binary(op string, a, b Value) Value {
	if IsNumber(a) && IsNumber(b) {
		return arithmetic(op, a, b)
	}

	var result Value
	switch op {
	case "+":
		result = concatenate(a, b)
	case "-":
		if isSetLike(a) && IsIterable(b) {
			result = filterSet(a, newSet(b), false)
		}
	case "*":
		if count, ok := clampedInt(b); ok {
			result = repeat(a, max(count, 0))
		} else if count, ok := clampedInt(a); ok {
			result = repeat(b, max(count, 0))
		}
	case "%":
		switch format := a.(type) {
		case Markup:
			return Markup(percent(string(format), b, true))
		case value.Str:
			return value.Str(percent(string(format), b, false))
		}
	}

	if result == nil {
		Raise("unsupported operand types for %s: '%s' and '%s'", op, Defined(a).TypeName(), Defined(b).TypeName())
	}
	return result
}

func joinText[S ~string](a, b S) S {
	CheckBytes(1, len(a)+len(b))
	return a + b
}

func joinItems(a, b []Value) []Value {
	CheckItems(1, len(a)+len(b))
	return slices.Concat(a, b)
}

// concatenate is a + b for texts and sequences, or nil if the types do not go together.
func concatenate(a, b Value) Value {
	switch a := a.(type) {
	case value.Str, Markup:
		x, plainX := a.(value.Str)
		if y, plainY := b.(value.Str); plainX && plainY {
			return joinText(x, y)
		}

		// Joined to Markup, plain text is escaped.
		if _, ok := AsString(b); ok {
			return joinText(Escape(a), Escape(b))
		}
	case value.Bytes:
		if b, ok := b.(value.Bytes); ok {
			return joinText(a, b)
		}
	case value.Tuple:
		if b, ok := b.(value.Tuple); ok {
			return value.Tuple(joinItems(a, b))
		}
	case *value.List:
		if b, ok := b.(*value.List); ok {
			return value.NewList(joinItems(a.Items, b.Items)...)
		}
	}

	return nil
}

// Repeat returns count copies of text, or none if count is negative.
func Repeat[S ~string](text S, count int) S {
	CheckBytes(count, len(text))
	return S(strings.Repeat(string(text), max(count, 0)))
}

func repeatItems(items []Value, count int) []Value {
	if len(items) == 0 {
		return nil
	}
	CheckItems(count, len(items))
	return slices.Repeat(items, count)
}

// repeat is v * count for a text or a sequence, or nil for any other type.
func repeat(v Value, count int) Value {
	switch v := v.(type) {
	case value.Str:
		return Repeat(v, count)
	case Markup:
		return Repeat(v, count)
	case value.Bytes:
		return Repeat(v, count)
	case value.Tuple:
		return value.Tuple(repeatItems(v, count))
	case *value.List:
		return value.NewList(repeatItems(v.Items, count)...)
	}

	return nil
}
