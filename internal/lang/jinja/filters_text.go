package jinja

import (
	"fmt"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/lang/jinja/py"
	"github.com/brinemesh/brine/internal/lang/value"
)

// textFilter declares a filter whose result is Markup if its input was.
func textFilter(params string, run func(text string, c *py.Call) string) *py.Func {
	return py.Def("s "+params, func(c *py.Call) value.Value {
		text := run(c.Text(0), c)
		if is[py.Markup](c.Args[0]) {
			return py.Markup(text)
		}
		return value.Str(text)
	})
}

func textFilters() py.Funcs {
	simple := func(convert func(string) string) *py.Func {
		return textFilter("", func(text string, _ *py.Call) string { return convert(text) })
	}
	return py.Funcs{
		"string":     simple(func(text string) string { return text }),
		"lower":      simple(strings.ToLower),
		"upper":      simple(py.Upper),
		"capitalize": simple(py.Capitalize),
		"title":      simple(title),
		"center":     textFilter("width?", func(text string, c *py.Call) string { return py.Center(text, c.IntOr(1, 80), " ") }),
		"indent":     textFilter("width? first? blank?", indent),
		"truncate":   textFilter("length? killwords? end? leeway?", truncate),
		"wordwrap":   textFilter("width? break_long_words? wrapstring? break_on_hyphens?", wordwrap),
		"pprint":     py.Def("value", func(c *py.Call) value.Value { return value.Str(py.Pretty(c.Args[0])) }),
		"trim": textFilter("chars?", func(text string, c *py.Call) string {
			if c.Given(1) {
				return strings.Trim(text, c.Str(1))
			}
			return py.Strip(text)
		}),
		"replace": py.Def("s old new count?", func(c *py.Call) value.Value {
			if c.Autoescape() && (is[py.Markup](c.Args[0]) || is[py.Markup](c.Args[1]) || is[py.Markup](c.Args[2])) {
				return py.Markup(py.Replace(string(py.Escape(c.Args[0])), c.Text(1), string(py.Escape(c.Args[2])), c.IntOr(3, -1)))
			}
			return value.Str(py.Replace(c.Text(0), c.Text(1), c.Text(2), c.IntOr(3, -1)))
		}),
		"wordcount": py.Def("s", func(c *py.Call) value.Value {
			var count value.Int
			for range strings.FieldsFuncSeq(c.Text(0), func(r rune) bool { return !py.IsWord(r) }) {
				count++
			}
			return count
		}),
		"format": py.Def("value * **", func(c *py.Call) value.Value {
			format := c.Args[0]
			if !is[py.Markup](format) {
				format = value.Str(c.Text(0))
			}
			if c.Extra == nil {
				return py.Binary("%", format, value.Tuple(c.Rest))
			} else if len(c.Rest) > 0 {
				c.Fail("takes positional or keyword arguments, not both")
			}
			return py.Binary("%", format, c.Extra)
		}),
	}
}

// title differs from Python's in starting a word only after a space, hyphen or bracket.
func title(text string) string {
	starts := true
	return strings.Map(func(r rune) rune {
		first := starts
		if starts = py.IsSpace(r) || strings.ContainsRune("-({[<", r); first {
			return unicode.ToUpper(r)
		}
		return unicode.ToLower(r)
	}, text)
}

func indent(text string, c *py.Call) string {
	margin, ok := py.AsString(c.Args[1])
	if !ok {
		margin = py.Repeat(" ", c.IntOr(1, 4))
	}
	var out py.Builder
	for i, line := range py.Lines(text+"\n", false) {
		if i > 0 {
			out.Add("\n")
		}
		if i == 0 && c.Bool(2) || i > 0 && (line != "" || c.Bool(3)) {
			out.Add(margin)
		}
		out.Add(line)
	}
	return out.String()
}

func truncate(text string, c *py.Call) string {
	length, end, leeway := c.IntOr(1, 255), c.StrOr(3, "..."), c.IntOr(4, 5)
	room := length - utf8.RuneCountInString(end)
	if room < 0 || leeway < 0 {
		c.Fail("needs a length that leaves room for the end, and a leeway of at least 0")
	}
	if utf8.RuneCountInString(text) <= length+leeway {
		return text
	}
	text = string([]rune(text)[:room])
	if space := strings.LastIndexByte(text, ' '); space >= 0 && !c.Bool(2) {
		text = text[:space]
	}
	return text + end
}

func numberFilters() py.Funcs {
	return py.Funcs{
		"abs": py.Def("value", func(c *py.Call) value.Value {
			if f, ok := c.Args[0].(value.Float); ok {
				return value.Float(math.Abs(float64(f)))
			}
			if n := py.Signed("+", c.Args[0]); py.Compare(">", n, value.Int(0)) {
				return n
			}
			return py.Signed("-", c.Args[0])
		}),
		"int": py.Def("value default? base?", func(c *py.Call) value.Value {
			v, base, result := py.Defined(c.Args[0]), c.IntOr(2, 10), c.Or(1, value.Int(0))
			if py.Try(func() { result = py.ToInt(v, base) }) != nil {
				_ = py.Try(func() { result = py.ToInt(value.Float(py.ToFloat(v)), 10) })
			}
			return result
		}),
		"float": py.Def("value default?", func(c *py.Call) value.Value {
			v, result := py.Defined(c.Args[0]), c.Or(1, value.Float(0))
			_ = py.Try(func() { result = value.Float(py.ToFloat(v)) })
			return result
		}),
		"round":          py.Def("value precision? method?", round),
		"filesizeformat": py.Def("value binary?", fileSize),
	}
}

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
	scale := py.Binary("**", value.Int(10), value.Int(c.IntOr(1, 0)))
	return py.Binary("/", py.ToInt(value.Float(direction(py.ToFloat(py.Binary("*", c.Args[0], scale)))), 10), scale)
}

func fileSize(c *py.Call) value.Value {
	size, base, prefixes, suffix := py.ToFloat(c.Args[0]), 1000.0, "kMGTPEZY", "B"
	if c.Bool(1) {
		base, prefixes, suffix = 1024, "KMGTPEZY", "iB"
	}
	if size == 1 {
		return value.Str("1 Byte")
	} else if size < base {
		return value.Str(py.Text(py.ToInt(value.Float(size), 10)) + " Bytes")
	}
	for size /= base; size >= base && len(prefixes) > 1; size /= base {
		prefixes = prefixes[1:]
	}
	return value.Str(fmt.Sprintf("%.1f %c%s", size, prefixes[0], suffix))
}
