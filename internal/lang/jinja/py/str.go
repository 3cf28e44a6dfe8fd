package py

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// IsSpace reports whether Python takes r as white space. Unlike Go, it counts ASCII's four separator characters.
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

		lines = append(lines, text[:end])
		text = text[next:]
		CheckItems(1, len(lines))
	}

	return lines
}

// Upper is Python's text.upper(). Go maps one character to one, and so would leave ß as it is.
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
		inWord = isCased(r)
		if wasInWord {
			return unicode.ToLower(r)
		}
		return unicode.ToTitle(r)
	}, text)
}

// IsLower is Python's text.islower().
func IsLower(text string) bool { return allCased(text, unicode.IsLower) }

// IsUpper is Python's text.isupper().
func IsUpper(text string) bool { return allCased(text, unicode.IsUpper) }

// allCased reports whether text has letters with a case, and all of them pass a test.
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

	// Python puts an odd spare character on the left only if the width is odd too.
	left := spare/2 + (spare & width & 1)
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
