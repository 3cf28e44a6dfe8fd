package jinja

import (
	"fmt"
	"math"

	"github.com/brinemesh/brine/internal/lang/jinja/py"
	"github.com/brinemesh/brine/internal/lang/value"
)

func numberFilters() py.Funcs {
	return py.Funcs{
		"abs":            py.Def("value", abs),
		"int":            py.Def("value default? base?", intFilter),
		"float":          py.Def("value default?", floatFilter),
		"round":          py.Def("value precision? method?", round),
		"filesizeformat": py.Def("value binary?", fileSize),
	}
}

func abs(c *py.Call) value.Value {
	if f, ok := c.Args[0].(value.Float); ok {
		return value.Float(math.Abs(float64(f)))
	}

	// The plus sign makes an integer of a truth value, and refuses what is no number.
	if n := py.Signed("+", c.Args[0]); py.Compare(">", n, value.Int(0)) {
		return n
	}
	return py.Signed("-", c.Args[0])
}

// intFilter is int(value, default, base). What cannot be converted gives the default.
func intFilter(c *py.Call) value.Value {
	v, base := py.Defined(c.Args[0]), c.IntOr(2, 10)

	result := c.Or(1, value.Int(0))
	err := py.Try(func() { result = py.ToInt(v, base) })
	if err != nil {
		// Jinja reads "4.2" as 4.
		_ = py.Try(func() { result = py.ToInt(value.Float(py.ToFloat(v)), 10) })
	}
	return result
}

// floatFilter is float(value, default). What cannot be converted gives the default.
func floatFilter(c *py.Call) value.Value {
	v := py.Defined(c.Args[0])

	result := c.Or(1, value.Float(0))
	_ = py.Try(func() { result = value.Float(py.ToFloat(v)) })
	return result
}

// round is round(value, precision, method).
func round(c *py.Call) value.Value {
	direction := math.Floor
	switch c.StrOr(2, "common") {
	case "common":
		return py.Round(c.Args[0], c.IntOr(1, 0))
	case "ceil":
		direction = math.Ceil
	case "floor":
	default:
		c.Fail("needs the method 'common', 'ceil' or 'floor'")
	}

	if !py.IsNumber(c.Args[0]) {
		c.WrongType(0, "a number")
	}

	// These are Jinja's own steps, so the result has the same rounding errors.
	scale := py.Binary("**", value.Int(10), value.Int(c.IntOr(1, 0)))
	scaled := py.ToFloat(py.Binary("*", c.Args[0], scale))
	whole := py.ToInt(value.Float(direction(scaled)), 10)
	return py.Binary("/", whole, scale)
}

// fileSize is filesizeformat(value, binary).
func fileSize(c *py.Call) value.Value {
	size := py.ToFloat(c.Args[0])
	base, prefixes, suffix := 1000.0, "kMGTPEZY", "B"
	if c.Bool(1) {
		base, prefixes, suffix = 1024, "KMGTPEZY", "iB"
	}

	if size == 1 {
		return value.Str("1 Byte")
	}
	if size < base {
		return value.Str(py.Text(py.ToInt(value.Float(size), 10)) + " Bytes")
	}

	size /= base
	for size >= base && len(prefixes) > 1 {
		size /= base
		prefixes = prefixes[1:]
	}
	return value.Str(fmt.Sprintf("%.1f %c%s", size, prefixes[0], suffix))
}
