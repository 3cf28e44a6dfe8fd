package py

import (
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
)

// A formatter is one run of Python's str.format.
type formatter struct {
	host   Host
	args   []Value
	named  Value
	escape bool // the format is Markup, so its fields are escaped

	// automatic counts the {} fields so far; numbered says that a {0} was seen.
	automatic int
	numbered  bool
}

// formatMethod returns the method format or format_map of a string.
func formatMethod(format Value, name string) Value {
	_, escape := format.(Markup)
	run := func(host Host, args []Value, named Value) Value {
		f := formatter{host: host, args: args, named: named, escape: escape}
		text := f.expand(Text(format), 0)
		if escape {
			return Markup(text)
		}
		return value.Str(text)
	}

	if name == "format_map" {
		return Method(name, "mapping", func(c *Call) Value { return run(c.Host, nil, c.Args[0]) })
	}
	return Method(name, "* **", func(c *Call) Value { return run(c.Host, c.Rest, c.Extra) })
}

// format = { text | "{{" | "}}" | "{" field "}" }
//
// A field's spec is a format too, and depth counts those.
func (f *formatter) expand(format string, depth int) string {
	if depth > 2 {
		Raise("the format string's fields nest too deeply")
	}

	var out Builder
	for {
		at := strings.IndexAny(format, "{}")
		if at < 0 {
			out.Add(format)
			return out.String()
		}

		// A doubled brace stands for itself.
		if at+1 < len(format) && format[at+1] == format[at] {
			out.Add(format[:at+1])
			format = format[at+2:]
			continue
		}

		end := at + closingBrace(format[at:])
		out.Add(format[:at], f.field(format[at+1:end], depth))
		format = format[end+1:]
	}
}

// closingBrace returns the index of the brace that closes the one which text starts with.
func closingBrace(text string) int {
	open := 0
	for i := 0; i < len(text) && open >= 0; i++ {
		switch text[i] {
		case '{':
			open++
		case '}':
			open--
			if open == 0 {
				return i
			}
		}
	}

	Raise("the format string has an unmatched brace")
	return 0
}

// field = [ name | index ] { "." attribute | "[" key "]" } [ "!" conversion ] [ ":" spec ]
func (f *formatter) field(text string, depth int) string {
	c := cursor{text}
	v := f.argument(c.until(".[!:"))
	for step := c.oneOf(".["); step != 0; step = c.oneOf(".[") {
		if step == '.' {
			v = Dot(v, c.until(".[!:"))
		} else {
			v = Subscript(v, IndexOrName(c.until("]")))
			c.oneOf("]")
		}
		if v == nil {
			v = f.host.Undefined("the format string names a missing attribute or item")
		}
	}

	if c.oneOf("!") != 0 {
		how := c.oneOf("sra")
		if how == 0 {
			Raise("the format string has an unknown conversion")
		}
		v = value.Str(convert(v, how))
	}
	if c.rest != "" && c.oneOf(":") == 0 {
		Raise("the format string has a malformed field")
	}

	formatted := formatValue(v, f.expand(c.rest, depth+1))
	if _, safe := v.(Markup); f.escape && !safe {
		return string(Escape(value.Str(formatted)))
	}
	return formatted
}

// IndexOrName reads one step of a path: digits are an index.
func IndexOrName(step string) Value {
	if n, err := strconv.ParseUint(step, 10, 63); err == nil {
		return value.Int(n)
	}
	return value.Str(step)
}

// argument returns the argument that a field starts with. A field without a name takes the next.
func (f *formatter) argument(name string) Value {
	key, from := IndexOrName(name), f.named
	if name == "" {
		key, from = value.Int(f.automatic), value.Tuple(f.args)
		f.automatic++
	} else if _, isIndex := key.(value.Int); isIndex {
		from, f.numbered = value.Tuple(f.args), true
	}
	if f.numbered && f.automatic > 0 {
		Raise("the format string mixes {} with numbered fields")
	}

	found := Item(from, key)
	if found == nil {
		Raise("the format string has a field with no argument")
	}
	return found
}
