package py

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/lang/value"
)

// spec is a parsed format specification, from either % or str.format.
type spec struct {
	fill                     string
	align, sign, group, verb byte
	alternate                bool
	width                    int
	// precision is negative if none was given.
	precision int
	// minDigits is what a precision means for an integer under %.
	minDigits int
}

// cursor reads a format from its start.
type cursor struct{ rest string }

// oneOf consumes and returns the next byte if it is among choices, else 0.
func (c *cursor) oneOf(choices string) byte {
	if c.rest == "" || strings.IndexByte(choices, c.rest[0]) < 0 {
		return 0
	}
	b := c.rest[0]
	c.rest = c.rest[1:]
	return b
}

func (c *cursor) number() (n int) {
	for digit := c.oneOf("0123456789"); digit != 0; digit = c.oneOf("0123456789") {
		n = n*10 + int(digit-'0')
		CheckBytes(1, n)
	}
	return n
}

// parseSpec reads [[fill]align][sign][#][0][width][group][.precision][type].
func parseSpec(text string, numeric bool) spec {
	s, c := spec{precision: -1}, cursor{text}
	if _, size := utf8.DecodeRuneInString(text); size < len(text) && strings.IndexByte("<>=^", text[size]) >= 0 {
		s.fill, c.rest = text[:size], text[size:]
	}
	s.align, s.sign, s.alternate = c.oneOf("<>=^"), c.oneOf("+- "), c.oneOf("#") != 0
	if c.oneOf("0") != 0 {
		if s.fill = cmp.Or(s.fill, "0"); numeric {
			s.align = cmp.Or(s.align, '=')
		}
	}
	s.width, s.group = c.number(), c.oneOf(",_")
	if c.oneOf(".") != 0 {
		s.precision = c.number()
	}
	if s.verb = c.oneOf("bcdeEfFgGnosxX%"); c.rest != "" {
		Raise("invalid format specifier")
	}
	return s
}

// formatValue is Python's format(v, text).
func formatValue(v Value, text string) string {
	if text == "" {
		return Text(v)
	}
	s := parseSpec(text, IsNumber(v))
	str, isString := AsString(v)
	switch n := asBig(v); {
	case isString && (s.verb == 0 || s.verb == 's') && s.sign == 0 && s.group == 0 && s.align != '=' && !s.alternate:
		return s.text(str)
	case n != nil && strings.IndexByte("\x00bcdnoxX", s.verb) >= 0:
		if s.precision < 0 {
			return s.integer(n)
		}
	case IsNumber(v) && strings.IndexByte("\x00eEfFgGn%", s.verb) >= 0:
		return s.float(ToFloat(v))
	}
	Raise("the format specifier does not suit a value of type %s", Defined(v).TypeName())
	return ""
}

func (s spec) text(text string) string {
	if s.precision >= 0 && s.precision < utf8.RuneCountInString(text) {
		text = string([]rune(text)[:s.precision])
	}
	return pad(text, s.width, cmp.Or(s.fill, " "), s.align)
}

func (s spec) integer(n *big.Int) string {
	base, prefix, groupSize := 10, "", 3
	switch s.verb {
	case 'c':
		if !n.IsInt64() || n.Sign() < 0 || n.Int64() > unicode.MaxRune {
			Raise("the number is not a character")
		}
		return s.number(false, "", "", string(rune(n.Int64())), groupSize)
	case 'b':
		base = 2
	case 'o':
		base = 8
	case 'x', 'X':
		base = 16
	}
	if base != 10 {
		if groupSize = 4; s.alternate {
			prefix = "0" + string(s.verb)
		}
	}
	digits := pad(new(big.Int).Abs(n).Text(base), s.minDigits, "0", '>')
	if s.verb == 'X' {
		digits = strings.ToUpper(digits)
	}
	return s.number(n.Sign() < 0, prefix, digits, "", groupSize)
}

func (s spec) float(f float64) string {
	suffix := ""
	if s.verb == '%' {
		f, suffix = f*100, "%"
	}
	text := s.unsignedFloat(math.Abs(f))
	if s.verb >= 'A' && s.verb <= 'Z' {
		text = strings.ToUpper(text)
	}
	tail := strings.TrimLeft(text, "0123456789")
	return s.number(math.Signbit(f) && !math.IsNaN(f), "", text[:len(text)-len(tail)], tail+suffix, 3)
}

func (s spec) unsignedFloat(f float64) string {
	precision := s.precision
	if math.IsInf(f, 0) || math.IsNaN(f) || precision < 0 && s.verb == 0 {
		return value.Repr(value.Float(f))
	} else if precision < 0 {
		precision = 6
	}
	style, general := byte('f'), false
	switch s.verb {
	case 'e', 'E':
		style = 'e'
	case 'f', 'F', '%':
	default:
		general, precision = true, max(precision, 1)-1
		_, power, _ := strings.Cut(strconv.FormatFloat(f, 'e', precision, 64), "e")
		exponent, _ := strconv.Atoi(power)
		if exponent < -4 || exponent > precision || s.verb == 0 && exponent == precision {
			style = 'e'
		} else {
			precision -= exponent
		}
	}
	mantissa, power, scientific := strings.Cut(strconv.FormatFloat(f, style, precision, 64), "e")
	if general && !s.alternate && precision > 0 {
		mantissa = strings.TrimSuffix(strings.TrimRight(mantissa, "0"), ".")
	}
	whole := !strings.Contains(mantissa, ".")
	if whole && s.verb == 0 && !scientific {
		mantissa += ".0"
	} else if whole && s.alternate {
		mantissa += "."
	}
	if scientific {
		return mantissa + "e" + power
	}
	return mantissa
}

// number lays out a sign, a base prefix, the digits that may be grouped, and the rest.
func (s spec) number(negative bool, prefix, digits, tail string, groupSize int) string {
	if negative {
		prefix = "-" + prefix
	} else if s.sign == '+' || s.sign == ' ' {
		prefix = string(s.sign) + prefix
	}
	if s.group != 0 && digits != "" {
		if room := s.width - len(prefix) - len(tail); s.fill == "0" && s.align == '=' {
			digits = pad(digits, room-(room-1)/(groupSize+1), "0", '>')
		}
		var grouped []byte
		for i := range len(digits) {
			if i > 0 && (len(digits)-i)%groupSize == 0 {
				grouped = append(grouped, s.group)
			}
			grouped = append(grouped, digits[i])
		}
		digits = string(grouped)
	}
	if s.align == '=' {
		return prefix + pad(digits+tail, s.width-len(prefix), cmp.Or(s.fill, " "), '>')
	}
	return pad(prefix+digits+tail, s.width, cmp.Or(s.fill, " "), cmp.Or(s.align, '>'))
}

// convert applies the conversion s, r or a.
func convert(v Value, how byte) string {
	switch how {
	case 's':
		return Text(v)
	case 'r':
		return repr(v)
	}
	var out Builder
	for _, r := range repr(v) {
		switch {
		case r < utf8.RuneSelf:
			out.Add(string(r))
		case r <= 0xff:
			out.Add(fmt.Sprintf(`\x%02x`, r))
		default:
			out.Add(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

// percent is Python's format % operand.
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
		if out.Add(literal); !found {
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
			if args = (value.Tuple{Item(operand, value.Str(key))}); args[0] == nil {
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
	default:
		if len(args) > 0 {
			Raise("too many arguments for the format string")
		}
	}
	return out.String()
}

// parsePercentSpec reads [flags][width][.precision][length]type. A * takes the next argument.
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
	s := spec{precision: -1, align: '>'}
	rest := strings.TrimLeft(c.rest, "-+ #0")
	flags := c.rest[:len(c.rest)-len(rest)]
	c.rest = rest
	s.width, s.alternate = size(), strings.Contains(flags, "#")
	if c.oneOf(".") != 0 {
		s.precision = max(0, size())
	}
	c.oneOf("hlL")
	if s.verb = c.oneOf("sracdiuoxXeEfFgG"); s.verb == 0 {
		Raise("the format string has an incomplete or unknown conversion")
	}
	if strings.Contains(flags, "+") {
		s.sign = '+'
	} else if strings.Contains(flags, " ") {
		s.sign = ' '
	}
	if s.width < 0 || strings.Contains(flags, "-") {
		s.width, s.align = max(s.width, -s.width), '<'
	} else if strings.Contains(flags, "0") && strings.IndexByte("srac", s.verb) < 0 {
		s.fill, s.align = "0", '='
	}
	return s
}

func (s spec) percentValue(v Value) string {
	text, isString := AsString(v)
	switch {
	case s.verb == 's' || s.verb == 'r' || s.verb == 'a':
		return s.text(convert(v, s.verb))
	case s.verb == 'c' && isString && utf8.RuneCountInString(text) == 1:
		return s.text(text)
	case !IsNumber(v):
	case strings.IndexByte("eEfFgG", s.verb) >= 0:
		return s.float(ToFloat(v))
	case asBig(v) != nil || strings.IndexByte("diu", s.verb) >= 0:
		s.minDigits = s.precision
		return s.integer(asBig(ToInt(v, 10)))
	}
	Raise("%%%c cannot format a value of type %s", s.verb, Defined(v).TypeName())
	return ""
}
