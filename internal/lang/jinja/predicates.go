package jinja

import (
	"github.com/brinemesh/brine/internal/lang/jinja/py"
	"github.com/brinemesh/brine/internal/lang/value"
)

// is reports whether v has the type T.
func is[T any](v value.Value) bool {
	_, ok := v.(T)
	return ok
}

// tests returns what may follow "is".
func tests() py.Funcs {
	remainder := func(v, divisor value.Value, wanted value.Int) bool {
		return py.Equal(py.Binary("%", v, divisor), wanted)
	}

	all := py.Funcs{
		"divisibleby": py.Def("value num", func(c *py.Call) value.Value {
			return value.Bool(remainder(c.Args[0], c.Args[1], 0))
		}),
		"sameas": py.Def("value other", func(c *py.Call) value.Value { return value.Bool(same(c.Args[0], c.Args[1])) }),
		"filter": py.Def("value", func(c *py.Call) value.Value { return value.Bool(c.Filter(c.Text(0)) != nil) }),
		"test":   py.Def("value", func(c *py.Call) value.Value { return value.Bool(c.Test(c.Text(0)) != nil) }),
	}

	// The tests that need only the value.
	for name, test := range map[string]func(value.Value) bool{
		"undefined": py.IsUndefined, "none": value.IsNone, "number": py.IsNumber, "iterable": py.IsIterable,
		"boolean": is[value.Bool], "float": is[value.Float], "mapping": is[*value.Dict], "escaped": is[py.Markup],
		"sequence": isSequence,
		"defined":  func(v value.Value) bool { return !py.IsUndefined(v) },
		"true":     func(v value.Value) bool { return same(value.True, v) },
		"false":    func(v value.Value) bool { return same(value.False, v) },
		"integer":  func(v value.Value) bool { return is[value.Int](v) || is[*value.BigInt](v) },
		"string":   func(v value.Value) bool { return is[value.Str](v) || is[py.Markup](v) },
		"odd":      func(v value.Value) bool { return remainder(v, value.Int(2), 1) },
		"even":     func(v value.Value) bool { return remainder(v, value.Int(2), 0) },
		"lower":    func(v value.Value) bool { return py.IsLower(py.Text(v)) },
		"upper":    func(v value.Value) bool { return py.IsUpper(py.Text(v)) },
		"callable": func(v value.Value) bool {
			return is[*py.Builtin](v) || is[invoker](v) || is[Callable](v) || py.IsUndefined(v)
		},
	} {
		all[name] = py.Def("value", func(c *py.Call) value.Value { return value.Bool(test(c.Args[0])) })
	}

	// The comparisons. Each is known by its operator, which comes first, and by some words.
	for _, names := range [][]string{
		{"==", "eq", "equalto"}, {"!=", "ne"},
		{"<", "lt", "lessthan"}, {"<=", "le"},
		{">", "gt", "greaterthan"}, {">=", "ge"},
		{"in"},
	} {
		for _, name := range names {
			all[name] = py.Def("value other", func(c *py.Call) value.Value {
				return value.Bool(py.Compare(names[0], c.Args[0], c.Args[1]))
			})
		}
	}
	return all
}

func isSequence(v value.Value) bool {
	switch v := v.(type) {
	case value.Str, py.Markup, value.Bytes, value.Tuple, *value.List, *value.Dict, py.Range, group:
		return true
	case *py.Undefined:
		return v.Lenient
	}
	return false
}

// same is Python's "is". Values that cannot change have no identity here, so equal ones are the same.
func same(a, b value.Value) bool {
	switch a.(type) {
	case *value.List, *value.Dict, *value.Set, *py.Undefined:
		return a == b
	}
	return a.TypeName() == b.TypeName() && py.Equal(a, b)
}
