package saltext

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"al.essio.dev/pkg/shellescape"
	"github.com/ncruces/go-strftime"

	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/jinja/py"
	"github.com/brinemesh/brine/internal/lang/pyre"
	"github.com/brinemesh/brine/internal/lang/value"
)

func textFilters() py.Funcs {
	date := py.Def("date? format?", formatDate)
	number := py.Def("text", func(c *py.Call) value.Value { return toNumber(c.Args[0]) })
	return py.Funcs{
		"strftime": date, "date_format": date, "to_num": number, "str_to_num": number,
		"skip":          py.Def("data", func(*py.Call) value.Value { return value.Str("") }),
		"to_bool":       py.Def("val", func(c *py.Call) value.Value { return value.Bool(toBool(c.Args[0])) }),
		"quote":         py.Def("txt", shellQuote),
		"regex_escape":  py.Def("value", func(c *py.Call) value.Value { return value.Str(pyre.Escape(c.Str(0))) }),
		"regex_search":  regexGroups((*pyre.Regexp).Search),
		"regex_match":   regexGroups((*pyre.Regexp).Match),
		"regex_replace": py.Def("txt rgx val ignorecase? multiline?", regexReplace),
		"to_snake_case": py.Def("camel_input", snakeCase),
		"to_camelcase":  py.Def("snake_input uppercamel?", camelCase),
		"mysql_to_dict": py.Def("data key", mysqlTable),

		"human_to_bytes":            py.Def("size default_unit? handle_metric?", humanToBytes),
		"check_whitelist_blacklist": py.Def("value whitelist? blacklist?", allowedByLists),
		"contains_whitespace": py.Def("text", func(c *py.Call) value.Value {
			return value.Bool(strings.ContainsFunc(c.Str(0), py.IsSpace))
		}),
		"is_hex": py.Def("value", func(c *py.Call) value.Value {
			_, isText := py.AsString(py.Defined(c.Args[0]))
			return value.Bool(isText && py.Try(func() { py.ToInt(c.Args[0], 16) }) == nil)
		}),
		"to_bytes": py.Def("s encoding? errors?", func(c *py.Call) value.Value {
			if data, ok := c.Args[0].(value.Bytes); ok {
				return data
			}
			encode := py.Attr(value.Str(c.Str(0)), "encode")
			return c.Call(encode, []value.Value{c.Or(1, value.None), c.Or(2, value.None)}, nil)
		}),
		"method_call": py.Def("obj f_name * **", func(c *py.Call) value.Value {
			if method := py.Attr(c.Args[0], c.Str(1)); method != nil {
				return c.Call(method, c.Rest, c.Extra)
			}
			return value.None
		}),
	}
}

// pattern compiles argument 1, with ignorecase and multiline from argument flagsAt on.
func pattern(c *py.Call, flagsAt int) *pyre.Regexp {
	var flags pyre.Flags
	if c.Bool(flagsAt) {
		flags |= pyre.IgnoreCase
	}
	if c.Bool(flagsAt + 1) {
		flags |= pyre.Multiline
	}
	return py.Must(pyre.Compile(c.Str(1), flags))
}

func regexGroups(find func(*pyre.Regexp, string) (*pyre.Match, error)) *py.Func {
	return py.Def("txt rgx ignorecase? multiline?", func(c *py.Call) value.Value {
		re := pattern(c, 2)
		match := py.Must(find(re, c.Str(0)))
		if match == nil {
			return value.None
		}

		groups := make(value.Tuple, re.NumGroups())
		for i := range groups {
			groups[i] = value.None
			if match.Matched(i + 1) {
				groups[i] = value.Str(match.Group(i + 1))
			}
		}
		return groups
	})
}

func regexReplace(c *py.Call) value.Value {
	replacement, added := c.Str(2), 0
	text, _, err := pattern(c, 3).SubFunc(func(match *pyre.Match) (string, error) {
		c.Tick()

		// Each backslash may bring in as much as the whole match.
		py.CheckBytes(strings.Count(replacement, `\`), len(match.Group(0)))
		piece, err := match.Expand(replacement)
		added += len(piece)
		py.CheckBytes(1, added)
		return piece, err
	}, c.Str(0), 0)
	return value.Str(py.Must(text, err))
}

func toBool(v value.Value) bool {
	switch v := py.Plain(v).(type) {
	case value.Str:
		return slices.Contains([]string{"yes", "1", "true"}, strings.ToLower(string(v)))
	case value.Bool, value.Int, *value.BigInt:
		return py.Compare(">", v, value.Int(0))
	case *value.List, *value.Dict, *value.Set:
		return value.Truth(v)
	}
	return false
}

// toNumber returns an integer, else a float, else the text as it is.
func toNumber(v value.Value) value.Value {
	if _, isText := py.AsString(v); !isText {
		return py.ToInt(v, 10)
	}

	number := v
	if err := py.Try(func() { number = py.ToInt(v, 10) }); err != nil {
		_ = py.Try(func() { number = value.Float(py.ToFloat(v)) })
	}
	return number
}

func shellQuote(c *py.Call) value.Value {
	if !c.Bool(0) {
		return value.Str("''")
	}

	// Each quotation mark grows by four bytes.
	text := c.Str(0)
	py.CheckBytes(strings.Count(text, "'"), 4)
	return value.Str(shellescape.Quote(text))
}

func snakeCase(c *py.Call) value.Value {
	var out py.Builder
	letters := []rune(c.Str(0))
	lower := func(i int) bool { return i < len(letters) && unicode.IsLower(letters[i]) }
	for i, letter := range letters {
		if i > 0 && unicode.IsUpper(letter) && (lower(i-1) || lower(i+1)) {
			out.Add("_")
		}
		out.Add(string(unicode.ToLower(letter)))
	}
	return out.Str()
}

func camelCase(c *py.Call) value.Value {
	var out py.Builder
	capital := c.Bool(1)
	for word := range strings.SplitSeq(c.Str(0), "_") {
		if capital {
			word = py.Capitalize(word)
		}
		out.Add(word)
		capital = true
	}
	return out.Str()
}

// humanToBytes returns 0 for a size that it cannot read, as Salt does.
func humanToBytes(c *py.Call) value.Value {
	text := py.Strip(c.Text(0))
	unit := strings.TrimLeft(text, "0123456789.")
	amount := toNumber(value.Str(text[:len(text)-len(unit)]))

	unit = py.Strip(unit)
	if unit == "" {
		unit = c.StrOr(1, "b")
	}
	unit = strings.ToLower(unit)

	// A unit is b, or a prefix alone, with b or with ib. Only the form with b can be metric.
	for power, prefix := range "bkmgtpezy" {
		rest, ok := strings.CutPrefix(unit, string(prefix))
		if ok && py.IsNumber(amount) && (rest == "" || power > 0 && (rest == "b" || rest == "ib")) {
			base := value.Int(1024)
			if rest == "b" && c.Bool(2) {
				base = 1000
			}
			return py.ToInt(py.Binary("*", amount, py.Binary("**", base, value.Int(power))), 10)
		}
	}
	return value.Int(0)
}

// allowedByLists takes each entry of a list as a literal, a glob or a regular expression.
func allowedByLists(c *py.Call) value.Value {
	text := c.Str(0)
	listed := func(i int) bool {
		return slices.ContainsFunc(py.Items(asSequence(c.Args[i])), func(entry value.Value) bool {
			expression := py.Text(entry)
			if expression == text || glob.Match(expression, text) {
				return true
			}
			re, err := pyre.Compile(expression, 0)
			return err == nil && py.Must(re.FullMatch(text)) != nil
		})
	}

	whitelisted := !c.Bool(1) || listed(1)
	return value.Bool(whitelisted && (!c.Bool(2) || !listed(2)))
}

// mysqlTable reads the lines of a table that the mysql client printed.
func mysqlTable(c *py.Call) value.Value {
	rows := value.NewDict()
	var headers []string
	for _, line := range c.Items(0) {
		cells := strings.Split(py.Text(line), "|")
		if len(cells) < 3 || strings.HasPrefix(cells[0], "+") {
			continue
		}

		cells = cells[1 : len(cells)-1] // what lies outside the table's borders goes
		if headers == nil {
			headers = cells
			continue
		}

		row := value.NewDict()
		for i := range min(len(headers), len(cells)) {
			row.Set(py.Strip(headers[i]), toNumber(value.Str(py.Strip(cells[i]))))
		}

		if !row.Has(c.Str(1)) {
			c.Fail("did not find the key among the columns")
		}
		py.Put(rows, row.At(c.Str(1)), row)
	}

	return rows
}

func formatDate(c *py.Call) value.Value {
	when := time.Now()
	if c.Given(0) {
		when = parseDate(c)
	}

	const longestField = 32
	format := c.StrOr(1, "%Y-%m-%d")
	py.CheckBytes(strings.Count(format, "%"), longestField)
	return value.Str(strftime.Format(format, when))
}

func parseDate(c *py.Call) time.Time {
	const year10000 = 253402300800
	if seconds := toNumber(c.Args[0]); py.IsNumber(seconds) {
		if exact := py.ToFloat(c.Args[0]); exact > -year10000 && exact < year10000 {
			return time.UnixMicro(int64(exact * 1e6))
		}
		c.Fail("got a time that is out of range")
	}
	if c.Str(0) == "now" {
		return time.Now()
	}

	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, time.DateOnly, "2006/01/02"} {
		if when, err := time.ParseInLocation(layout, c.Str(0), time.Local); err == nil {
			return when
		}
	}

	c.Fail("needs seconds since 1970, an ISO 8601 date, or 'now'")
	return time.Time{}
}
