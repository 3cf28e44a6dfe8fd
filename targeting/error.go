package targeting

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// excerptReach is how many characters an error shows on each side of the fault.
const excerptReach = 70

// SyntaxError describes a target that cannot be matched as written.
type SyntaxError struct {
	// Reason says what is wrong.
	Reason string
	// Expr is the faulty text: the target or, if Nodegroup is set, that group's definition.
	Expr      string
	Nodegroup string
	// Column counts the characters of Expr from 1.
	Column int
}

// Error returns three lines: the reason, the expression, and a caret under the fault.
func (e *SyntaxError) Error() string {
	subject := "target"
	if e.Nodegroup != "" {
		subject = fmt.Sprintf("nodegroup %q", e.Nodegroup)
	}

	chars := []rune(e.Expr)
	at := min(max(e.Column-1, 0), len(chars))
	before, after := string(chars[:at]), string(chars[at:])
	if at > excerptReach {
		before = "..." + string(chars[at-excerptReach:at])
	}
	if len(chars)-at > excerptReach {
		after = string(chars[at:at+excerptReach]) + "..."
	}

	// A tab or a line break would move the text away from its caret.
	excerpt := strings.Map(func(char rune) rune {
		if unicode.IsControl(char) {
			return ' '
		}
		return char
	}, before+after)
	margin := strings.Repeat(" ", utf8.RuneCountInString(before))
	return fmt.Sprintf("invalid %s at column %d: %s\n  %s\n  %s^", subject, e.Column, e.Reason, excerpt, margin)
}

// source is a target's text, or a nodegroup's.
type source struct{ text, nodegroup string }

// word is a part of a source that knows its place.
type word struct {
	text   string
	in     *source
	offset int
}

// from returns the word without its first n bytes.
func (w word) from(n int) word { return word{w.text[n:], w.in, w.offset + n} }

// errorf returns a *SyntaxError that points to the start of w.
func (w word) errorf(format string, args ...any) error {
	return &SyntaxError{
		Reason:    fmt.Sprintf(format, args...),
		Expr:      w.in.text,
		Nodegroup: w.in.nodegroup,
		Column:    1 + utf8.RuneCountInString(w.in.text[:w.offset]),
	}
}
