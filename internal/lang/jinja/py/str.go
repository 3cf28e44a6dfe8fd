package py

import (
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/lang/value"
)

// IsSpace reports whether Python takes r as white space.
func IsSpace(r rune) bool { return unicode.IsSpace(r) || r >= 0x1c && r <= 0x1f }

// Strip is Python's text.strip().
func Strip(text string) string { return strings.TrimFunc(text, IsSpace) }

// Replace is Python's text.replace(old, replacement, count).
func Replace(text, old, replacement string, count int) string {
	if growth := len(replacement) - len(old); growth > 0 {
		matches := strings.Count(text, old)
		if count >= 0 {
			matches = min(matches, count)
		}
		CheckBytes(matches, growth)
	}
	return strings.Replace(text, old, replacement, count)
}

// Lines is Python's text.splitlines(keepEnds).
func Lines(text string, keepEnds bool) (lines []string) {
	for text != "" {
		end := strings.IndexAny(text, "\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029")
		if end < 0 {
			return append(lines, text)
		}
		_, size := utf8.DecodeRuneInString(text[end:])
		if strings.HasPrefix(text[end:], "\r\n") {
			size = 2
		}
		next := end + size
		if keepEnds {
			end = next
		}
		lines, text = append(lines, text[:end]), text[next:]
		CheckItems(1, len(lines))
	}
	return lines
}

// Upper is Python's text.upper().
func Upper(text string) string { return strings.ToUpper(strings.ReplaceAll(text, "ß", "SS")) }

// Capitalize is Python's text.capitalize().
func Capitalize(text string) string {
	_, size := utf8.DecodeRuneInString(text)
	return strings.ToTitle(text[:size]) + strings.ToLower(text[size:])
}

func isCased(r rune) bool { return unicode.IsLower(r) || unicode.IsUpper(r) || unicode.IsTitle(r) }

// title is Python's text.title().
func title(text string) string {
	inWord := false
	return strings.Map(func(r rune) rune {
		wasInWord := inWord
		if inWord = isCased(r); wasInWord {
			return unicode.ToLower(r)
		}
		return unicode.ToTitle(r)
	}, text)
}

// IsLower is Python's text.islower().
func IsLower(text string) bool { return allCased(text, unicode.IsLower) }

// IsUpper is Python's text.isupper().
func IsUpper(text string) bool { return allCased(text, unicode.IsUpper) }

func allCased(text string, is func(rune) bool) bool {
	return strings.ContainsFunc(text, is) && all(text, func(r rune) bool { return is(r) || !isCased(r) })
}

func all(text string, is func(rune) bool) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return !is(r) })
}

// Center is Python's text.center(width, fill).
func Center(text string, width int, fill string) string {
	spare := max(0, width-utf8.RuneCountInString(text))
	CheckBytes(spare, len(fill))
	left := spare/2 + spare&width&1
	return Repeat(fill, left) + text + Repeat(fill, spare-left)
}

// pad aligns text as a format's <, > or ^ does.
func pad(text string, width int, fill string, align byte) string {
	spare := max(0, width-utf8.RuneCountInString(text))
	CheckBytes(spare, len(fill))
	left := 0
	switch align {
	case '>':
		left = spare
	case '^':
		left = spare / 2
	}
	return Repeat(fill, left) + text + Repeat(fill, spare-left)
}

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
		"replace":      Def("self old new count?", func(c *Call) Value { return value.Str(Replace(c.Str(0), c.Str(1), c.Str(2), c.IntOr(3, -1))) }),
		"removeprefix": Def("self prefix", func(c *Call) Value { return value.Str(strings.TrimPrefix(c.Str(0), c.Str(1))) }),
		"removesuffix": Def("self suffix", func(c *Call) Value { return value.Str(strings.TrimSuffix(c.Str(0), c.Str(1))) }),
	}
	for name, convert := range map[string]func(string) string{
		"lower": strings.ToLower, "upper": Upper, "capitalize": Capitalize, "title": title, "swapcase": swapCase,
		"casefold": func(text string) string { return strings.ToLower(Upper(text)) },
	} {
		methods[name] = Def("self", func(c *Call) Value { return value.Str(convert(c.Str(0))) })
	}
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

// IsWord reports whether r matches \w.
func IsWord(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsNumber(r) }

func isIdentifier(text string) bool {
	first, _ := utf8.DecodeRuneInString(text)
	return text != "" && !unicode.IsNumber(first) && all(text, IsWord)
}

func swapCase(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsUpper(r) {
			return unicode.ToLower(r)
		}
		return unicode.ToUpper(r)
	}, text)
}

func reversed(text string) string {
	runes := []rune(text)
	slices.Reverse(runes)
	return string(runes)
}

func split(c *Call, fromRight bool) Value {
	text, separator, limit := c.Str(0), c.StrOr(1, ""), c.IntOr(2, -1)
	if c.Given(1) && separator == "" {
		c.Fail("got an empty separator")
	}
	if limit < 0 || limit > MaxItems {
		limit = MaxItems
	}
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

func splitAtSpace(text string, limit int) (parts []string) {
	for {
		if text = strings.TrimLeftFunc(text, IsSpace); text == "" {
			return parts
		}
		end := strings.IndexFunc(text, IsSpace)
		if end < 0 || len(parts) == limit {
			return append(parts, text)
		}
		parts, text = append(parts, text[:end]), text[end:]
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

func stripper(chars func(string, string) string, space func(string, func(rune) bool) string) *Func {
	return Def("self chars?", func(c *Call) Value {
		if c.Given(1) {
			return value.Str(chars(c.Str(0), c.Str(1)))
		}
		return value.Str(space(c.Str(0), IsSpace))
	})
}

// window returns the part of a string between arguments 2 and 3, and where it starts.
func window(c *Call) (text string, start int, ok bool) {
	text = c.Str(0)
	if !c.Given(2) && !c.Given(3) {
		return text, 0, true
	}
	size := utf8.RuneCountInString(text)
	within := sliceIndexes(size, c.Or(2, value.None), c.Or(3, value.None), value.None)
	return Text(pick(value.Str(text), within)), within.Start, within.Start <= within.Stop && c.IntOr(2, 0) <= size
}

func affixTest(has func(text, affix string) bool) *Func {
	return Def("self affix start? end?", func(c *Call) Value {
		text, _, ok := window(c)
		choices, several := c.Args[1].(value.Tuple)
		if !several {
			choices = value.Tuple{c.Args[1]}
		}
		return value.Bool(slices.ContainsFunc(choices, func(choice Value) bool {
			c.Args[1] = choice
			return has(text, c.Str(1)) && ok
		}))
	})
}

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
		case value.Int:
			out.Add(string(rune(mapped)))
		default:
			out.Add(Text(mapped))
		}
	}
	return out.Str()
}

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
