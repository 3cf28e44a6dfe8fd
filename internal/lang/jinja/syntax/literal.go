package syntax

import (
	"math/big"
	"strconv"
	"strings"
	"unicode"

	"github.com/brinemesh/brine/internal/lang/value"
)

// maxDigits is the longest number that Python reads.
const maxDigits = 4300

// readString reads the quoted string that src starts with. A line end inside it reads as newline.
func readString(src string, line int, newline string) (text string, size int) {
	for i := 1; i < len(src); i++ {
		switch src[i] {
		case '\\':
			i++
		case src[0]:
			return unescape(strings.ReplaceAll(src[1:i], "\n", newline), line), i + 1
		}
	}

	fail(line, "the string is never closed")
	return "", 0
}

// unescape applies Python's escapes. An unknown one keeps its backslash.
func unescape(text string, line int) string {
	const letters, meanings = `\'"abfnrtv`, "\\'\"\a\b\f\n\r\t\v"

	var out strings.Builder
	for {
		plain, rest, found := strings.Cut(text, `\`)
		out.WriteString(plain)
		if !found || rest == "" {
			return out.String()
		}

		size := 1 // of the escape, without its backslash
		switch c := rest[0]; {
		case c == '\n':
			// The line goes on.
		case strings.IndexByte(letters, c) >= 0:
			out.WriteByte(meanings[strings.IndexByte(letters, c)])
		case c >= '0' && c <= '7':
			size = min(3, len(rest)-len(strings.TrimLeft(rest, "01234567")))
			code, _ := strconv.ParseUint(rest[:size], 8, 32)
			out.WriteRune(rune(code))
		case c == 'x' || c == 'u' || c == 'U':
			size += 2 << strings.IndexByte("xuU", c) // 2, 4 or 8 digits
			code, err := strconv.ParseUint(rest[1:min(size, len(rest))], 16, 32)
			if err != nil || size > len(rest) || code > unicode.MaxRune {
				fail(line, `a string has a bad \%c escape`, c)
			}
			out.WriteRune(rune(code))
		case c == 'N':
			fail(line, `the \N{name} escape is not supported; use \u`)
		default:
			out.WriteByte('\\')
			size = 0
		}
		text = rest[size:]
	}
}

// digitsEnd returns the end of the run of digits at pos, which single underscores may divide.
func digitsEnd(src string, pos int, digits string) int {
	start := pos
	for {
		digit := pos
		if pos > start && strings.HasPrefix(src[pos:], "_") {
			digit++
		}
		if digit >= len(src) || strings.IndexByte(digits, src[digit]) < 0 {
			return pos
		}
		pos = digit + 1
	}
}

const decimal = "0123456789"

// readNumber reads the number that src starts with.
//
//	number  = integer | digits ( fraction [ exponent ] | exponent )
//	integer = digits | ( "0b" | "0o" | "0x" ) [ "_" ] digits
func readNumber(src string, line int, allowFloat bool) (number value.Value, size int) {
	whole := digitsEnd(src, 0, decimal)
	if end := floatEnd(src, whole); allowFloat && end > whole {
		f, _ := strconv.ParseFloat(strings.ReplaceAll(src[:end], "_", ""), 64) // too large reads as infinity
		return value.Float(f), end
	}

	if src[0] == '0' {
		whole = zeroPrefixedEnd(src)
	}
	if whole > maxDigits {
		fail(line, "a number has more than %d digits", maxDigits)
	}

	n, _ := new(big.Int).SetString(strings.ReplaceAll(src[:whole], "_", ""), 0)
	return value.FromBig(n), whole
}

// zeroPrefixedEnd returns the end of an integer that starts with 0. It is either in another base, or all zeros.
func zeroPrefixedEnd(src string) int {
	var digits string
	switch src[:min(2, len(src))] {
	case "0b", "0B":
		digits = "01"
	case "0o", "0O":
		digits = "01234567"
	case "0x", "0X":
		digits = decimal + "abcdefABCDEF"
	}

	if digits != "" {
		start := len(src) - len(strings.TrimPrefix(src[2:], "_"))
		if end := digitsEnd(src, start, digits); end > start {
			return end
		}
	}
	return digitsEnd(src, 0, "0")
}

// floatEnd returns the end of the fraction and exponent that start at pos.
func floatEnd(src string, pos int) int {
	if strings.HasPrefix(src[pos:], ".") {
		if end := digitsEnd(src, pos+1, decimal); end > pos+1 {
			pos = end
		}
	}

	if pos+1 < len(src) && (src[pos] == 'e' || src[pos] == 'E') {
		start := pos + 1
		if src[start] == '+' || src[start] == '-' {
			start++
		}
		if end := digitsEnd(src, start, decimal); end > start {
			pos = end
		}
	}

	return pos
}
