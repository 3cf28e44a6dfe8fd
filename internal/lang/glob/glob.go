// Package glob matches names against shell patterns as Python's fnmatchcase does.
//
// "*" matches any text, slashes and newlines included; "?" matches one
// character; "[abc]", "[a-c]" and "[!abc]" match one character of a set, or not
// of it. A backslash is an ordinary character, and so is a "[" that is never
// closed, so no pattern is malformed.
package glob

import (
	"strings"
	"unicode/utf8"
)

// HasMagic reports whether pattern holds "*", "?" or "[". If it does not, it matches only itself.
func HasMagic(pattern string) bool { return strings.ContainsAny(pattern, "*?[") }

// Match reports whether the whole of name fits pattern. It does not allocate.
func Match(pattern, name string) bool {
	// After a mismatch, the latest star takes one more character and the match goes on from there. No earlier star
	// ever needs to, which keeps the time polynomial.
	var (
		starred   bool   // whether there has been a star
		afterStar string // the pattern that follows it
		untaken   string // the name that follows what it has taken
	)

	for {
		if strings.HasPrefix(pattern, "*") {
			pattern = strings.TrimLeft(pattern, "*")
			if pattern == "" {
				return true
			}
			afterStar, untaken, starred = pattern, name, true
		}
		if name == "" {
			return pattern == ""
		}

		char, size := next(name)
		if rest, ok := consume(pattern, char); ok {
			pattern, name = rest, name[size:]
			continue
		}
		if !starred {
			return false
		}

		_, size = next(untaken)
		untaken = untaken[size:]
		pattern, name = afterStar, untaken
	}
}

// consume matches char against the first element of pattern, and returns the elements after it.
func consume(pattern string, char rune) (rest string, ok bool) {
	if pattern == "" {
		return "", false
	}

	if pattern[0] == '[' {
		body, negated := strings.CutPrefix(pattern[1:], "!")
		// The first character of a set is a member even if it is "]".
		if end := strings.IndexByte(body[min(1, len(body)):], ']') + 1; end > 0 {
			return body[end+1:], inSet(body[:end], char) != negated
		}
	}

	want, size := next(pattern)
	return pattern[size:], want == '?' || want == char
}

func inSet(set string, char rune) bool {
	for set != "" {
		low, size := next(set)
		high := low
		set = set[size:]

		// A dash makes a range, unless it comes last.
		if len(set) > 1 && set[0] == '-' {
			high, size = next(set[1:])
			set = set[1+size:]
		}

		if low <= char && char <= high {
			return true
		}
	}

	return false
}

// next decodes one character. A byte that is not UTF-8 reads as a surrogate, so it equals only itself.
func next(text string) (char rune, size int) {
	if text[0] < utf8.RuneSelf {
		return rune(text[0]), 1
	}

	char, size = utf8.DecodeRuneInString(text)
	if size == 1 {
		char = 0xDC00 + rune(text[0])
	}
	return char, size
}
