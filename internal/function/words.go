package function

import (
	"strings"
	"unicode"
)

// CheckWords refuses what a tool or a file would not take as one plain word.
func CheckWords(what string, words ...string) error {
	endsWord := func(r rune) bool { return r == '#' || unicode.IsSpace(r) || unicode.IsControl(r) }
	for _, word := range words {
		if word == "" || word[0] == '-' || strings.ContainsFunc(word, endsWord) {
			return BadArgument("%s must be one word, without # or a leading dash", what)
		}
	}
	return nil
}

// CheckLine refuses text that would spill into another line of a file.
func CheckLine(what, text string) error {
	if strings.ContainsAny(text, "\r\n\x00") {
		return BadArgument("%s must be one line", what)
	}
	return nil
}
