package pyre

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

const (
	asciiSpace = " \t\n\r\v\f"
	digits     = "0123456789"
)

// reader holds what patterns and replacements share: a position, the first fault, and some escapes.
type reader struct {
	source string
	at     int
	err    error
}

// fail records a fault and skips to the end, so that every loop stops.
func (r *reader) fail(offset int, format string, args ...any) {
	if r.err == nil {
		r.err = &Error{Reason: fmt.Sprintf(format, args...), Offset: offset}
	}
	r.at = len(r.source)
}

// more reports whether anything is left to read.
func (r *reader) more() bool { return r.at < len(r.source) }

func (r *reader) rest() string { return r.source[r.at:] }

func (r *reader) next() rune {
	char, size := decode(r.rest())
	r.at += size
	return char
}

// accept reads prefix if it comes next, and reports whether it did.
func (r *reader) accept(prefix string) bool {
	found := strings.HasPrefix(r.rest(), prefix)
	if found {
		r.at += len(prefix)
	}
	return found
}

// sees reports whether the next byte is in oneOf, and reads nothing.
func (r *reader) sees(oneOf string) bool {
	return r.more() && strings.IndexByte(oneOf, r.source[r.at]) >= 0
}

// run reads up to limit bytes that are all in set.
func (r *reader) run(set string, limit int) string {
	start := r.at
	for r.at-start < limit && r.sees(set) {
		r.at++
	}
	return r.source[start:r.at]
}

// name reads a name and the terminator after it.
func (r *reader) name(terminator string) string {
	name, _, found := strings.Cut(r.rest(), terminator)
	switch {
	case name == "":
		r.fail(r.at, "missing name")
	case !found:
		r.fail(r.at, "missing %s, unterminated name", terminator)
	default:
		r.at += len(name) + len(terminator)
	}
	return name
}

// control reads the letter of an escape such as \n.
func (r *reader) control() (char rune, ok bool) {
	const letters, chars = `abfnrtv\`, "\a\b\f\n\r\t\v\\"
	if !r.sees(letters) {
		return 0, false
	}
	return rune(chars[strings.IndexRune(letters, r.next())]), true
}

// octal reads the digits of an octal escape. Where they could also be a group's
// number, they are octal only if they start with 0 or there are three.
func (r *reader) octal(groupsAllowed bool) (char rune, ok bool) {
	start := r.at
	text := r.run("01234567", 3)
	mayBeGroup := groupsAllowed && text != "" && text[0] != '0' && len(text) < 3
	if text == "" || mayBeGroup {
		r.at = start
		return 0, false
	}

	code, err := strconv.ParseUint(text, 8, 8)
	if err != nil {
		r.fail(start-1, `octal escape value \%s outside of range 0-0o377`, text)
	}
	return rune(code), true
}

func isASCIILetter(char rune) bool { return char <= unicode.MaxASCII && unicode.IsLetter(char) }

func isIdentifier(name string) bool {
	for i, char := range name {
		starts := char == '_' || unicode.IsLetter(char)
		continues := unicode.In(char, unicode.Nd, unicode.Mn, unicode.Mc)
		if !starts && (i == 0 || !continues) {
			return false
		}
	}
	return name != ""
}
