package py

import (
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/lang/value"
)

// percent is Python's format % operand. With escape, each value is escaped for HTML.
//
//	format = { text | "%%" | "%" [ "(" key ")" ] spec }
func percent(format string, operand Value, escape bool) string {
	args, isTuple := operand.(value.Tuple)
	if !isTuple {
		args = value.Tuple{operand}
	}

	next := func() Value {
		if len(args) == 0 {
			Raise("not enough arguments for the format string")
		}
		arg := args[0]
		args = args[1:]
		return arg
	}

	var out Builder
	for {
		literal, rest, found := strings.Cut(format, "%")
		out.Add(literal)
		if !found {
			break
		}

		c := cursor{rest}
		if c.oneOf("%") != 0 {
			out.Add("%")
			format = c.rest
			continue
		}

		if c.oneOf("(") != 0 {
			var key string
			key, c.rest, _ = strings.Cut(c.rest, ")")
			args = value.Tuple{Item(operand, value.Str(key))}
			if args[0] == nil {
				Raise("the format string names a key that the %s lacks", operand.TypeName())
			}
		}

		s := parsePercentSpec(&c, next)
		arg := next()
		text := s.percentValue(arg)
		if _, safe := arg.(Markup); escape && !safe {
			text = string(Escape(value.Str(text)))
		}

		out.Add(text)
		format = c.rest
	}

	switch operand.(type) {
	case *value.Dict, *value.List, *Undefined:
		// Python takes these for mappings, which a format need not use up.
	default:
		if len(args) > 0 {
			Raise("too many arguments for the format string")
		}
	}
	return out.String()
}

// spec = { flag } [ width | "*" ] [ "." ( precision | "*" ) ] [ length ] type
//
// A "*" takes the next argument.
func parsePercentSpec(c *cursor, next func() Value) spec {
	size := func() int {
		if c.oneOf("*") == 0 {
			return c.number()
		}

		n, ok := clampedInt(next())
		if !ok {
			Raise("* in a format needs an integer")
		}

		CheckBytes(1, max(n, -n))
		return n
	}

	rest := strings.TrimLeft(c.rest, "-+ #0")
	flags := c.rest[:len(c.rest)-len(rest)]
	c.rest = rest

	s := spec{precision: -1, align: '>', alternate: strings.Contains(flags, "#")}
	s.width = size()
	if c.oneOf(".") != 0 {
		s.precision = max(0, size())
	}

	c.oneOf("hlL") // C's lengths are allowed, and mean nothing
	s.verb = c.oneOf("sracdiuoxXeEfFgG")
	if s.verb == 0 {
		Raise("the format string has an incomplete or unknown conversion")
	}

	if strings.Contains(flags, "+") {
		s.sign = '+'
	} else if strings.Contains(flags, " ") {
		s.sign = ' '
	}

	// A negative width, which only "*" can give, aligns to the left too.
	if s.width < 0 || strings.Contains(flags, "-") {
		s.width, s.align = max(s.width, -s.width), '<'
	} else if strings.Contains(flags, "0") && !isOneOf(s.verb, "srac") {
		s.fill, s.align = "0", '='
	}

	return s
}

// percentValue formats one argument of %.
func (s spec) percentValue(v Value) string {
	text, isString := AsString(v)
	switch {
	case isOneOf(s.verb, "sra"):
		return s.text(convert(v, s.verb))
	case s.verb == 'c' && isString && utf8.RuneCountInString(text) == 1:
		return s.text(text)
	case !IsNumber(v):
	// Every other type needs a number.
	case isOneOf(s.verb, "eEfFgG"):
		return s.float(ToFloat(v))
	case asBig(v) != nil || isOneOf(s.verb, "diu"): // only the decimal types take a float, and truncate it
		s.minDigits = s.precision
		return s.integer(asBig(ToInt(v, 10)))
	}

	Raise("%%%c cannot format a value of type %s", s.verb, Defined(v).TypeName())
	return ""
}
