package jinja

import (
	"slices"
	"strings"
	"unicode"

	"github.com/brinemesh/brine/internal/lang/jinja/py"
)

// wordwrap is wordwrap(s, width, break_long_words, wrapstring, break_on_hyphens). It breaks lines where Python's
// textwrap does.
func wordwrap(text string, c *py.Call) string {
	w := wrapper{width: c.IntOr(1, 79), breakWords: c.BoolOr(2, true), breakHyphens: c.BoolOr(4, true)}
	if w.width < 1 {
		c.Fail("needs a width of at least 1")
	}
	py.CheckItems(1, len(text))

	var out py.Builder
	separator := ""
	for _, paragraph := range py.Lines(text, false) {
		lines := w.wrap(w.chunks([]rune(paragraph)))
		if len(lines) == 0 {
			lines = []string{""}
		}
		for _, line := range lines {
			out.Add(separator, line)
			separator = c.StrOr(3, "\n")
		}
	}

	return out.String()
}

type wrapper struct {
	width                    int
	breakWords, breakHyphens bool
}

func isBlank(r rune) bool { return r == ' ' || r == '\t' }

// chunks cuts text into words and runs of space, and after a hyphen between letters.
func (w wrapper) chunks(text []rune) (chunks [][]rune) {
	letter := func(i int) bool { return i >= 0 && i < len(text) && (unicode.IsLetter(text[i]) || text[i] == '_') }
	hyphen := func(i int) bool { return i >= 0 && i < len(text) && text[i] == '-' }

	// textwrap wants two letters on each side of the hyphen, and allows one more hyphen between either pair.
	breaksAfter := func(i int) bool {
		before := letter(i-1) && (letter(i-2) || hyphen(i-2) && letter(i-3))
		after := letter(i+1) && (letter(i+2) || hyphen(i+2) && letter(i+3))
		return before && after
	}

	start := 0
	for i := 1; i <= len(text); i++ {
		afterHyphen := w.breakHyphens && hyphen(i-1) && breaksAfter(i-1)
		if i == len(text) || isBlank(text[i]) != isBlank(text[i-1]) || afterHyphen {
			chunks = append(chunks, text[start:i])
			start = i
		}
	}
	return chunks
}

// wrap fills lines with chunks.
func (w wrapper) wrap(chunks [][]rune) (lines []string) {
	for len(chunks) > 0 {
		// Only the first line keeps its leading space.
		if len(lines) > 0 && isBlank(chunks[0][0]) {
			chunks = chunks[1:]
		}

		var line []rune
		for len(chunks) > 0 && len(line)+len(chunks[0]) <= w.width {
			line = append(line, chunks[0]...)
			chunks = chunks[1:]
		}

		// A word that fits no line is cut, or else gets a line to itself.
		tooLong := len(chunks) > 0 && len(chunks[0]) > w.width
		switch {
		case tooLong && w.breakWords:
			cut := w.cut(chunks[0][:w.width-len(line)])
			line = append(line, chunks[0][:cut]...)
			chunks[0] = chunks[0][cut:]
		case tooLong && len(line) == 0:
			line, chunks = chunks[0], chunks[1:]
		}

		if text := strings.TrimRightFunc(string(line), isBlank); text != "" {
			lines = append(lines, text)
		}
	}

	return lines
}

// cut returns how much to keep of the part of a long word that fits: up to its last hyphen, if that may end a line.
func (w wrapper) cut(fits []rune) int {
	for i, r := range slices.Backward(fits) {
		if w.breakHyphens && r == '-' && strings.Trim(string(fits[:i]), "-") != "" {
			return i + 1
		}
	}
	return len(fits)
}
