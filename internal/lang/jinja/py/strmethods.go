package py

import (
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/lang/value"
)

// strMethods are the methods of str, except format and format_map, which formatMethod makes.
var strMethods = sync.OnceValue(func() Funcs {
	methods := Funcs{
		"split":      Def("self sep? maxsplit?", func(c *Call) Value { return split(c, false) }),
		"rsplit":     Def("self sep? maxsplit?", func(c *Call) Value { return split(c, true) }),
		"splitlines": Def("self keepends?", func(c *Call) Value { return value.StrList(Lines(c.Str(0), c.Bool(1))) }),
		"partition":  Def("self sep", func(c *Call) Value { return partition(c, false) }),
		"rpartition": Def("self sep", func(c *Call) Value { return partition(c, true) }),
		"join":       Def("self iterable", join),
		"strip":      stripper(strings.Trim, strings.TrimFunc),
		"lstrip":     stripper(strings.TrimLeft, strings.TrimLeftFunc),
		"rstrip":     stripper(strings.TrimRight, strings.TrimRightFunc),
		"startswith": affixTest(strings.HasPrefix),
		"endswith":   affixTest(strings.HasSuffix),
		"find":       finder(strings.Index, false),
		"rfind":      finder(strings.LastIndex, false),
		"index":      finder(strings.Index, true),
		"rindex":     finder(strings.LastIndex, true),
		"ljust":      padder(func(text string, width int, fill string) string { return pad(text, width, fill, '<') }),
		"rjust":      padder(func(text string, width int, fill string) string { return pad(text, width, fill, '>') }),
		"center":     padder(Center),
		"zfill":      Def("self width", zfill),
		"expandtabs": Def("self tabsize?", expandTabs),
		"encode":     Def("self encoding? errors?", encode),
		"translate":  Def("self table", translate),
		"maketrans":  Def("self x y? z?", makeTranslation),
		"count": Def("self sub start? end?", func(c *Call) Value {
			if text, _, ok := window(c); ok {
				return value.Int(strings.Count(text, c.Str(1)))
			}
			return value.Int(0)
		}),
		"replace": Def("self old new count?", func(c *Call) Value {
			return value.Str(Replace(c.Str(0), c.Str(1), c.Str(2), c.IntOr(3, -1)))
		}),
		"removeprefix": Def("self prefix", func(c *Call) Value {
			return value.Str(strings.TrimPrefix(c.Str(0), c.Str(1)))
		}),
		"removesuffix": Def("self suffix", func(c *Call) Value {
			return value.Str(strings.TrimSuffix(c.Str(0), c.Str(1)))
		}),
	}

	// The methods that only change case.
	for name, convert := range map[string]func(string) string{
		"lower": strings.ToLower, "upper": Upper, "capitalize": Capitalize, "title": title, "swapcase": swapCase,
		"casefold": func(text string) string { return strings.ToLower(Upper(text)) },
	} {
		methods[name] = Def("self", func(c *Call) Value { return value.Str(convert(c.Str(0))) })
	}

	// The methods that ask what kind of characters a text has.
	each := func(is func(rune) bool) func(string) bool {
		return func(text string) bool { return text != "" && all(text, is) }
	}
	for name, test := range map[string]func(string) bool{
		"isalpha": each(unicode.IsLetter), "isdecimal": each(unicode.IsDigit), "isnumeric": each(unicode.IsNumber),
		"isspace": each(IsSpace), "islower": IsLower, "isupper": IsUpper, "isidentifier": isIdentifier,
		"isdigit":     each(func(r rune) bool { return unicode.IsDigit(r) || strings.ContainsRune("⁰¹²³⁴⁵⁶⁷⁸⁹", r) }),
		"isalnum":     each(func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }),
		"isascii":     func(text string) bool { return all(text, func(r rune) bool { return r < utf8.RuneSelf }) },
		"isprintable": func(text string) bool { return all(text, unicode.IsPrint) },
		"istitle":     func(text string) bool { return strings.ContainsFunc(text, isCased) && title(text) == text },
	} {
		methods[name] = Def("self", func(c *Call) Value { return value.Bool(test(c.Str(0))) })
	}

	return methods
})

func reversed(text string) string {
	runes := []rune(text)
	slices.Reverse(runes)
	return string(runes)
}

// split is the methods split and rsplit.
func split(c *Call, fromRight bool) Value {
	text, separator, limit := c.Str(0), c.StrOr(1, ""), c.IntOr(2, -1)
	if c.Given(1) && separator == "" {
		c.Fail("got an empty separator")
	}
	if limit < 0 || limit > MaxItems {
		limit = MaxItems
	}

	// To split from the right is to split the reversed text from the left.
	if fromRight {
		text, separator = reversed(text), reversed(separator)
	}

	var parts []string
	if separator != "" {
		parts = strings.SplitN(text, separator, min(limit, strings.Count(text, separator))+1)
	} else {
		parts = splitAtSpace(text, limit)
	}
	CheckItems(1, len(parts))

	if fromRight {
		slices.Reverse(parts)
		for i, part := range parts {
			parts[i] = reversed(part)
		}
	}
	return value.StrList(parts)
}

// splitAtSpace cuts text at up to limit runs of white space. The last part keeps the space at its end.
func splitAtSpace(text string, limit int) (parts []string) {
	for {
		text = strings.TrimLeftFunc(text, IsSpace)
		if text == "" {
			return parts
		}

		end := strings.IndexFunc(text, IsSpace)
		if end < 0 || len(parts) == limit {
			return append(parts, text)
		}
		parts = append(parts, text[:end])
		text = text[end:]
	}
}

func partition(c *Call, fromRight bool) Value {
	text, separator, empty := c.Str(0), c.Str(1), value.Str("")
	at := strings.Index(text, separator)
	switch {
	case separator == "":
		c.Fail("got an empty separator")
	case at < 0 && fromRight:
		return value.Tuple{empty, empty, value.Str(text)}
	case at < 0:
		return value.Tuple{value.Str(text), empty, empty}
	case fromRight:
		at = strings.LastIndex(text, separator)
	}

	return value.Tuple{value.Str(text[:at]), value.Str(separator), value.Str(text[at+len(separator):])}
}

func join(c *Call) Value {
	var out Builder
	separator := c.Str(0)
	for i, item := range c.Items(1) {
		// The separator's type decides: Markup escapes what it joins, and bytes join bytes.
		switch c.Args[0].(type) {
		case Markup:
			item = Escape(item)
		case value.Bytes:
			if data, ok := item.(value.Bytes); ok {
				item = value.Str(data)
			}
		}

		text, ok := AsString(item)
		if !ok {
			c.Fail("needs strings, but item %d is %s", i, Defined(item).TypeName())
		}
		if i > 0 {
			out.Add(separator)
		}
		out.Add(text)
	}

	return out.Str()
}

// stripper declares strip, lstrip or rstrip, from the functions that trim given characters and white space.
func stripper(chars func(string, string) string, space func(string, func(rune) bool) string) *Func {
	return Def("self chars?", func(c *Call) Value {
		if c.Given(1) {
			return value.Str(chars(c.Str(0), c.Str(1)))
		}
		return value.Str(space(c.Str(0), IsSpace))
	})
}

// window returns the part of a string between arguments 2 and 3, and where it starts. ok is false if the bounds cross
// or start beyond the end: not even an empty text is found there.
func window(c *Call) (text string, start int, ok bool) {
	text = c.Str(0)
	if !c.Given(2) && !c.Given(3) {
		return text, 0, true
	}

	size := utf8.RuneCountInString(text)
	within := sliceIndexes(size, c.Or(2, value.None), c.Or(3, value.None), value.None)
	text = Text(pick(value.Str(text), within))
	ok = within.Start <= within.Stop && c.IntOr(2, 0) <= size
	return text, within.Start, ok
}

// affixTest declares startswith or endswith, which take one text or a tuple of them.
func affixTest(has func(text, affix string) bool) *Func {
	return Def("self affix start? end?", func(c *Call) Value {
		text, _, ok := window(c)
		choices, several := c.Args[1].(value.Tuple)
		if !several {
			choices = value.Tuple{c.Args[1]}
		}

		return value.Bool(slices.ContainsFunc(choices, func(choice Value) bool {
			c.Args[1] = choice // so that Str checks its type, and names the parameter
			return has(text, c.Str(1)) && ok
		}))
	})
}

// finder declares find, rfind, index or rindex. Their result counts characters, not bytes.
func finder(index func(text, part string) int, mustFind bool) *Func {
	return Def("self sub start? end?", func(c *Call) Value {
		text, start, ok := window(c)
		if at := index(text, c.Str(1)); ok && at >= 0 {
			return value.Int(start + utf8.RuneCountInString(text[:at]))
		}
		if mustFind {
			c.Fail("did not find the substring")
		}
		return value.Int(-1)
	})
}

// padder declares ljust, rjust or center.
func padder(align func(text string, width int, fill string) string) *Func {
	return Def("self width fillchar?", func(c *Call) Value {
		fill := c.StrOr(2, " ")
		if utf8.RuneCountInString(fill) != 1 {
			c.Fail("needs exactly one fill character")
		}
		return value.Str(align(c.Str(0), c.Int(1), fill))
	})
}

func zfill(c *Call) Value {
	sign, text := "", c.Str(0)
	if strings.HasPrefix(text, "-") || strings.HasPrefix(text, "+") {
		sign, text = text[:1], text[1:]
	}
	return value.Str(sign + pad(text, c.Int(1)-len(sign), "0", '>'))
}

func expandTabs(c *Call) Value {
	var out Builder
	size, column := c.IntOr(1, 8), 0
	for _, r := range c.Str(0) {
		switch {
		case r == '\t' && size > 0:
			out.Add(Repeat(" ", size-column%size))
			column = 0
		case r == '\n' || r == '\r':
			out.Add(string(r))
			column = 0
		case r != '\t':
			out.Add(string(r))
			column++
		}
	}

	return out.Str()
}

func translate(c *Call) Value {
	var out Builder
	for _, r := range c.Str(0) {
		switch mapped := Item(c.Args[1], value.Int(r)).(type) {
		case nil:
			out.Add(string(r))
		case value.NoneType:
			// The character is dropped.
		case value.Int:
			out.Add(string(rune(mapped)))
		default:
			out.Add(Text(mapped))
		}
	}

	return out.Str()
}

// makeTranslation is str.maketrans. It takes a dict, or two strings that pair off and a third of characters to drop.
func makeTranslation(c *Call) Value {
	table := value.NewDict()
	if !c.Given(2) {
		for key, replacement := range c.Dict(1).All() {
			if text, ok := AsString(key); ok && utf8.RuneCountInString(text) == 1 {
				key = value.Int([]rune(text)[0])
			}
			Put(table, key, replacement)
		}
		return table
	}

	from, to := []rune(c.Str(1)), []rune(c.Str(2))
	if len(from) != len(to) {
		c.Fail("needs two strings of equal length")
	}

	for i := range from {
		Put(table, value.Int(from[i]), value.Int(to[i]))
	}
	for _, r := range c.StrOr(3, "") {
		Put(table, value.Int(r), value.None)
	}
	return table
}
