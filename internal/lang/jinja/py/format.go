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

// This file formats one value by a specification, which both str.format (strformat.go) and % (percent.go) do.

// spec is a parsed format specification, from either % or str.format.
type spec struct {
	fill string
	// Each of these is the character that was written, or 0.
	align, sign, group, verb byte
	alternate                bool // "#"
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
	if c.rest == "" || !isOneOf(c.rest[0], choices) {
		return 0
	}

	b := c.rest[0]
	c.rest = c.rest[1:]
	return b
}

// until consumes and returns the text before the first of stops, or all that is left.
func (c *cursor) until(stops string) string {
	end := strings.IndexAny(c.rest, stops)
	if end < 0 {
		end = len(c.rest)
	}

	word := c.rest[:end]
	c.rest = c.rest[end:]
	return word
}

// number consumes a width or a precision. It is 0 if there are no digits.
func (c *cursor) number() (n int) {
	for digit := c.oneOf("0123456789"); digit != 0; digit = c.oneOf("0123456789") {
		n = n*10 + int(digit-'0')
		CheckBytes(1, n)
	}
	return n
}

// spec = [ [ fill ] align ] [ sign ] [ "#" ] [ "0" ] [ width ] [ group ] [ "." precision ] [ type ]
func parseSpec(text string, numeric bool) spec {
	s, c := spec{precision: -1}, cursor{text}

	// Any character may be the fill, so it is known only by the alignment after it.
	_, size := utf8.DecodeRuneInString(text)
	if size < len(text) && isOneOf(text[size], "<>=^") {
		s.fill, c.rest = text[:size], text[size:]
	}

	s.align = c.oneOf("<>=^")
	s.sign = c.oneOf("+- ")
	s.alternate = c.oneOf("#") != 0

	// A zero asks for zeros as the fill, which in a number go after the sign.
	if c.oneOf("0") != 0 {
		s.fill = cmp.Or(s.fill, "0")
		if numeric {
			s.align = cmp.Or(s.align, '=')
		}
	}

	s.width = c.number()
	s.group = c.oneOf(",_")
	if c.oneOf(".") != 0 {
		s.precision = c.number()
	}
	s.verb = c.oneOf("bcdeEfFgGnosxX%")

	if c.rest != "" {
		Raise("invalid format specifier")
	}
	return s
}

func isOneOf(b byte, choices string) bool { return strings.IndexByte(choices, b) >= 0 }

// hasVerb reports whether s has one of the types in verbs, or none at all.
func (s spec) hasVerb(verbs string) bool { return s.verb == 0 || isOneOf(s.verb, verbs) }

// formatValue is Python's format(v, text).
func formatValue(v Value, text string) string {
	if text == "" {
		return Text(v)
	}

	s := parseSpec(text, IsNumber(v))
	str, isString := AsString(v)
	onlyForNumbers := s.sign != 0 || s.group != 0 || s.align == '=' || s.alternate

	switch n := asBig(v); {
	case isString && s.hasVerb("s") && !onlyForNumbers:
		return s.text(str)
	case n != nil && s.hasVerb("bcdnoxX"):
		if s.precision < 0 {
			return s.integer(n)
		}
	case IsNumber(v) && s.hasVerb("eEfFgGn%"):
		return s.float(ToFloat(v))
	}

	Raise("the format specifier does not suit a value of type %s", Defined(v).TypeName())
	return ""
}

// text formats a string, which a precision cuts short.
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
		groupSize = 4
		if s.alternate {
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

	// Only the digits before the point are grouped.
	tail := strings.TrimLeft(text, "0123456789")
	digits := text[:len(text)-len(tail)]
	negative := math.Signbit(f) && !math.IsNaN(f)
	return s.number(negative, "", digits, tail+suffix, 3)
}

// unsignedFloat spells a float that is not negative, in lower case and without padding.
func (s spec) unsignedFloat(f float64) string {
	precision := s.precision
	if !isFinite(f) || precision < 0 && s.verb == 0 {
		return value.Repr(value.Float(f))
	}
	if precision < 0 {
		precision = 6
	}

	style, general := byte('f'), false
	switch s.verb {
	case 'e', 'E':
		style = 'e'
	case 'f', 'F', '%':
	default:
		// In the general format the precision counts significant digits. The rounded exponent picks the style.
		general = true
		precision = max(precision, 1) - 1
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

	// Without a type, a float never looks like an integer. With "#", it always has its point.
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
		// Zeros that fill the width are grouped like digits, so their separators take room too.
		if s.fill == "0" && s.align == '=' {
			room := s.width - len(prefix) - len(tail)
			digits = pad(digits, room-(room-1)/(groupSize+1), "0", '>')
		}
		digits = groupDigits(digits, s.group, groupSize)
	}

	if s.align == '=' {
		return prefix + pad(digits+tail, s.width-len(prefix), cmp.Or(s.fill, " "), '>')
	}
	return pad(prefix+digits+tail, s.width, cmp.Or(s.fill, " "), cmp.Or(s.align, '>'))
}

// groupDigits puts a separator between groups of digits, counted from the right.
func groupDigits(digits string, separator byte, size int) string {
	var grouped []byte
	for i := range len(digits) {
		if i > 0 && (len(digits)-i)%size == 0 {
			grouped = append(grouped, separator)
		}
		grouped = append(grouped, digits[i])
	}
	return string(grouped)
}

// convert applies the conversion s, r or a.
func convert(v Value, how byte) string {
	switch how {
	case 's':
		return Text(v)
	case 'r':
		return repr(v)
	}

	// ascii() is repr() with every other character escaped.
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
