package pyre

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// class is a set of characters, in the engine's spelling without the brackets.
type class struct {
	members string
	// Each of \D, \S and \W adds everything outside one set.
	outside []string
}

// addRange adds the characters from low to high and, under IgnoreCase, their other cases.
func (c *class) addRange(low, high rune, flags Flags) {
	var out strings.Builder
	out.WriteString(spell(low))
	if high > low {
		out.WriteString("-" + spell(high))
	}

	// The engine's own case folding has no ASCII mode, and is wrong for negated sets.
	if flags.has(IgnoreCase) {
		// No character beyond last has another case.
		last := rune(unicode.CaseRanges[len(unicode.CaseRanges)-1].Hi)
		if flags.asciiOnly() {
			last = unicode.MaxASCII
		}

		for char := low; char <= min(high, last); char++ {
			for other := unicode.SimpleFold(char); other != char; other = unicode.SimpleFold(other) {
				if other <= last && (other < low || other > high) {
					out.WriteString(spell(other))
				}
			}
		}
	}

	c.members += out.String()
}

// addShorthand adds \d, \s, \w or the opposite of one.
func (c *class) addShorthand(letter rune, flags Flags) {
	var members, beyondASCII string
	switch unicode.ToLower(letter) {
	case 'd':
		members, beyondASCII = `0-9`, `\p{Nd}`
	case 's':
		members, beyondASCII = `\x09-\x0d\x20`, `\x1c-\x1f\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000`
	case 'w':
		members, beyondASCII = `a-zA-Z0-9_`, `\p{L}\p{N}`
	}

	if !flags.asciiOnly() {
		members += beyondASCII
	}
	if unicode.IsUpper(letter) {
		c.outside = append(c.outside, members)
	} else {
		c.members += members
	}
}

// pattern matches one character that is in the class or, if negated, is not.
func (c *class) pattern(negated bool) string {
	in, out := "[", "[^"
	if negated {
		in, out = out, in
	}

	var sets []string
	if c.members != "" {
		sets = append(sets, in+c.members+"]")
	}
	for _, members := range c.outside {
		sets = append(sets, out+members+"]")
	}

	switch {
	case len(sets) == 1:
		return sets[0]
	case negated:
		// The character must pass every set, so all but one only look ahead.
		return "(?:(?=" + strings.Join(sets[1:], ")(?=") + ")" + sets[0] + ")"
	}

	// Atomic, because the sets may overlap, which would make a repeat exponential.
	return "(?>" + strings.Join(sets, "|") + ")"
}

// spell writes a character so that the engine takes it literally, in a set or out of one.
func spell(char rune) string {
	if isASCIILetter(char) || char > unicode.MaxASCII && !utf16.IsSurrogate(char) {
		return string(char)
	}
	return fmt.Sprintf(`\u%04x`, char)
}

// literal returns the pattern for one character.
func literal(char rune, flags Flags) string {
	if !flags.has(IgnoreCase) {
		return spell(char)
	}

	var c class
	c.addRange(char, char, flags)
	return c.pattern(false)
}

// shorthand returns the pattern for \d, \s, \w or the opposite of one.
func shorthand(letter rune, flags Flags) string {
	var c class
	c.addShorthand(letter, flags)
	return c.pattern(false)
}

// set = "[" [ "^" ] item { item } "]"
// item = member [ "-" member ]
//
// The "[" at start has been read. A "]" that comes first, and a "-" that comes last, are members.
func (t *translator) set(start int) string {
	var c class
	negated := t.accept("^")

	for first := true; first || !t.accept("]"); first = false {
		if !t.more() {
			t.fail(start, "unterminated character set")
			return ""
		}

		from := t.at
		low, single := t.member(&c)
		high := low
		if rest := t.rest(); len(rest) > 1 && rest[0] == '-' && rest[1] != ']' {
			t.at++
			var alsoSingle bool
			high, alsoSingle = t.member(&c)
			if !single || !alsoSingle || high < low {
				t.fail(from, "bad character range %s", t.source[from:t.at])
			}
		}
		if single {
			c.addRange(low, high, t.flags)
		}
	}

	return c.pattern(negated)
}

// member reads one character of a set, or else a shorthand, which it adds to c.
func (t *translator) member(c *class) (char rune, single bool) {
	if !t.accept(`\`) {
		return t.next(), true
	}
	if t.sees("dDsSwW") {
		c.addShorthand(t.next(), t.flags)
		return 0, false
	}
	if char, ok := t.octal(false); ok {
		return char, true
	}
	return t.escapedChar(), true
}

// escapedChar reads what follows a backslash, where that stands for one character.
func (t *translator) escapedChar() rune {
	start := t.at - 1
	if !t.more() {
		t.fail(start, "bad escape (end of pattern)")
		return 0
	}
	if char, ok := t.control(); ok {
		return char
	}

	char := t.next()
	switch {
	case char == 'x' || char == 'u' || char == 'U':
		width := 2 << strings.IndexRune("xuU", char) // 2, 4 or 8 digits
		text := t.run(digits+"abcdefABCDEF", width)
		code, err := strconv.ParseUint(text, 16, 32)
		if err == nil && len(text) == width && code <= unicode.MaxRune {
			return rune(code)
		}
	case char == 'N':
		t.fail(start, `\N{name} is not supported: write \u and the character's code`)
		return 0
	case !isASCIILetter(char) && !strings.ContainsRune(digits, char):
		return char
	}

	t.fail(start, "bad escape %s", t.source[start:t.at])
	return 0
}
