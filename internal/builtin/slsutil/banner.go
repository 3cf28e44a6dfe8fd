package slsutil

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// maxWidth bounds a banner and an indent.
const maxWidth = 10_000

// These are Salt's words, so that a managed file does not change.
const (
	defaultTitle = "THIS FILE IS MANAGED BY SALT - DO NOT EDIT"
	defaultText  = "The contents of this file are managed by Salt. " +
		"Any changes to this file may be overwritten automatically and without warning."
)

type bannerArgs struct {
	Width      int                  `arg:"width=72" doc:"the length of each line"`
	Comment    string               `arg:"commentchar=#" doc:"what starts and ends each line"`
	Border     string               `arg:"borderchar=#" doc:"the character that fills the top and bottom lines"`
	BlockStart function.Opt[string] `arg:"blockstart=None" doc:"a line to put first, such as /*"`
	BlockEnd   function.Opt[string] `arg:"blockend=None" doc:"a line to put last, such as */"`
	Title      function.Opt[string] `arg:"title=None" doc:"the centred heading, in place of Salt's"`
	Text       function.Opt[string] `arg:"text=None" doc:"the paragraph beneath it, in place of Salt's"`
	Newline    bool                 `arg:"newline=False" doc:"end the last line too"`
}

func banner(_ *function.Call, a bannerArgs) (value.Value, error) {
	size := utf8.RuneCountInString
	left, right := strings.TrimRight(a.Comment, " \t"), strings.TrimSpace(a.Comment)
	inner := a.Width - size(left) - size(right) - 2
	if inner <= 0 || a.Width > maxWidth {
		return nil, function.BadArgument("argument 'width' must leave room for text, and be at most %d", maxWidth)
	}

	border := a.Comment + strings.Repeat(fmt.Sprintf("%.1s", a.Border), inner+2) + right
	blank := a.Comment + strings.Repeat(" ", max(0, a.Width-2*size(a.Comment))) + a.Comment
	row := func(indent int, line string) string {
		return fmt.Sprintf("%s %*s%-*s %s", left, indent, "", inner-indent, line, right)
	}

	var lines []string
	if a.BlockStart.Set {
		lines = append(lines, a.BlockStart.Value)
	}

	lines = append(lines, border, blank)
	for _, line := range wrap(a.Title.Or(defaultTitle), inner) {
		lines = append(lines, row(centerIndent(size(line), inner), line))
	}
	lines = append(lines, blank)
	for _, line := range wrap(a.Text.Or(defaultText), inner) {
		lines = append(lines, row(0, line))
	}
	lines = append(lines, border)

	if a.BlockEnd.Set {
		lines = append(lines, a.BlockEnd.Value)
	}
	if a.Newline {
		lines = append(lines, "")
	}
	return value.Str(strings.Join(lines, "\n")), nil
}

// centerIndent rounds as Python's str.center does: an odd space goes to the left only if the width is odd.
func centerIndent(length, width int) int {
	spare := width - length
	if spare%2 == 1 && width%2 == 1 {
		return spare/2 + 1
	}
	return spare / 2
}

// wrap fills lines with words, and cuts a word that is longer than a line.
func wrap(text string, width int) (lines []string) {
	rest := []rune(strings.Join(strings.Fields(text), " "))
	for len(rest) > width {
		end := width
		for end > 0 && rest[end] != ' ' {
			end--
		}

		if end == 0 {
			lines, rest = append(lines, string(rest[:width])), rest[width:]
		} else {
			lines, rest = append(lines, string(rest[:end])), rest[end+1:]
		}
	}

	if len(rest) > 0 {
		lines = append(lines, string(rest))
	}
	return lines
}
