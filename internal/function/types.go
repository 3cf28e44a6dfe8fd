package function

import (
	"math"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Type is what a parameter accepts. None always passes, and reads as the zero value.
type Type string

// The types of parameters.
const (
	// Any takes every value as it is.
	Any Type = ""
	// Str takes text, and numbers and booleans as their text: the command
	// line cannot know that a user named 1000 is no number.
	Str Type = "str"
	// Int takes whole numbers, and text that spells one.
	Int Type = "int"
	// Float takes numbers, and text that spells one.
	Float Type = "float"
	// Bool takes the truth of any value, as Python does.
	Bool Type = "bool"
	// List takes a sequence, or any other value as a list of one.
	List Type = "list"
	// Dict takes a map, and empty text or an empty list as an empty one.
	Dict Type = "dict"
)

type converter struct {
	wants   string
	convert func(value.Value) (value.Value, bool)
}

var converters = map[Type]converter{
	Any:   {"any value", func(v value.Value) (value.Value, bool) { return v, true }},
	Str:   {"text", toStr},
	Int:   {"a whole number", toInt},
	Float: {"a number", toFloat},
	Bool:  {"true or false", func(v value.Value) (value.Value, bool) { return value.Bool(value.Truth(v)), true }},
	List:  {"a list", toList},
	Dict:  {"a dictionary", toDict},
}

func toDict(v value.Value) (value.Value, bool) {
	// A template that has nothing to list leaves empty text, or an empty list.
	if items, isList := value.Sequence(v); v == value.Str("") || isList && len(items) == 0 {
		return value.NewDict(), true
	}
	_, ok := v.(*value.Dict)
	return v, ok
}

func toStr(v value.Value) (value.Value, bool) {
	switch v := v.(type) {
	case value.Bytes:
		return value.Str(v), true
	case value.Str, value.Int, *value.BigInt, value.Float, value.Bool:
		return value.Str(value.Text(v)), true
	}
	return v, false
}

func toInt(v value.Value) (value.Value, bool) {
	switch v := v.(type) {
	case value.Int:
		return v, true
	case value.Float:
		return value.Int(v), float64(v) == math.Trunc(float64(v)) && math.Abs(float64(v)) < math.MaxInt64
	case value.Str:
		n, err := strconv.ParseInt(strings.TrimSpace(string(v)), 10, 64)
		return value.Int(n), err == nil
	}
	return v, false
}

func toFloat(v value.Value) (value.Value, bool) {
	switch v := v.(type) {
	case value.Float:
		return v, true
	case value.Int:
		return value.Float(v), true
	case value.Str:
		f, err := strconv.ParseFloat(strings.TrimSpace(string(v)), 64)
		return value.Float(f), err == nil
	}
	return v, false
}

func toList(v value.Value) (value.Value, bool) {
	switch v := v.(type) {
	case *value.List:
		return v, true
	case value.Tuple:
		return value.NewList(v...), true
	case *value.Set:
		return value.NewList(v.Items()...), true
	}
	return value.NewList(v), true
}
