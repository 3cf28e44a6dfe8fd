package jinja

import (
	"slices"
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
		"indent":     textFilter("width? first? blank?", indent),
		"truncate":   textFilter("length? killwords? end? leeway?", truncate),
		"wordwrap":   textFilter("width? break_long_words? wrapstring? break_on_hyphens?", wordwrap),
		"pprint":     py.Def("value", func(c *py.Call) value.Value { return value.Str(py.Pretty(c.Args[0])) }),
		"replace":    py.Def("s old new count?", replace),
		"wordcount":  py.Def("s", wordcount),
		"format":     py.Def("value * **", formatFilter),
		"center": textFilter("width?", func(text string, c *py.Call) string {
			return py.Center(text, c.IntOr(1, 80), " ")
		}),
		"trim": textFilter("chars?", func(text string, c *py.Call) string {
			if c.Given(1) {
				return strings.Trim(text, c.Str(1))
			}
			return py.Strip(text)
		}),
	}
}

// replace is replace(s, old, new, count). Under autoescape, one argument that is Markup makes the result so.
func replace(c *py.Call) value.Value {
	if c.Autoescape() && slices.ContainsFunc(c.Args[:3], is[py.Markup]) {
		text, old, replacement := string(py.Escape(c.Args[0])), c.Text(1), string(py.Escape(c.Args[2]))
		return py.Markup(py.Replace(text, old, replacement, c.IntOr(3, -1)))
	}
	return value.Str(py.Replace(c.Text(0), c.Text(1), c.Text(2), c.IntOr(3, -1)))
}

func wordcount(c *py.Call) value.Value {
	var count value.Int
	for range strings.FieldsFuncSeq(c.Text(0), func(r rune) bool { return !py.IsWord(r) }) {
		count++
	}
	return count
}

// formatFilter is the % operator, with the filter's arguments on its right.
func formatFilter(c *py.Call) value.Value {
	format := c.Args[0]
	if !is[py.Markup](format) {
		format = value.Str(c.Text(0))
	}

	if c.Extra == nil {
		return py.Binary("%", format, value.Tuple(c.Rest))
	}
	if len(c.Rest) > 0 {
		c.Fail("takes positional or keyword arguments, not both")
	}
	return py.Binary("%", format, c.Extra)
}

// title differs from Python's in starting a word only after a space, hyphen or bracket.
func title(text string) string {
	starts := true
	return strings.Map(func(r rune) rune {
		first := starts
		starts = py.IsSpace(r) || strings.ContainsRune("-({[<", r)
		if first {
			return unicode.ToUpper(r)
		}
		return unicode.ToLower(r)
	}, text)
}

// indent is indent(s, width, first, blank). The width may be the margin's own text.
func indent(text string, c *py.Call) string {
	margin, ok := py.AsString(c.Args[1])
	if !ok {
		margin = py.Repeat(" ", c.IntOr(1, 4))
	}

	// The added line break keeps a final one of the text's own from being lost.
	var out py.Builder
	for i, line := range py.Lines(text+"\n", false) {
		var indented bool
		if i == 0 {
			indented = c.Bool(2)
		} else {
			out.Add("\n")
			indented = line != "" || c.Bool(3)
		}

		if indented {
			out.Add(margin)
		}
		out.Add(line)
	}
	return out.String()
}

// truncate is truncate(s, length, killwords, end, leeway).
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
