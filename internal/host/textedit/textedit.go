// Package textedit holds the edits behind the file functions and states. Each
// is a pure function from a file's text to its new text. Lines that an edit
// adds end as the file's first line does, and other lines keep their bytes.
package textedit

import (
	"io"
	"runtime"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/pyre"
)

// Newline returns the line end that text uses, or the system's if it has none.
func Newline(text string) string {
	firstLine, _, hasEnd := strings.Cut(text, "\n")
	switch {
	case hasEnd && strings.HasSuffix(firstLine, "\r"):
		return "\r\n"
	case !hasEnd && runtime.GOOS == "windows":
		return "\r\n"
	}
	return "\n"
}

// Split returns the lines of text without their ends.
func Split(text string) []string {
	var bare []string
	for line := range strings.Lines(text) {
		bare = append(bare, chomp(line))
	}
	return bare
}

// join returns the lines, each followed by newline.
func join(bare []string, newline string) string {
	if len(bare) == 0 {
		return ""
	}
	text := strings.Join(bare, newline) + newline
	if newline == "\r\n" { // one of them may hold several lines
		text = strings.ReplaceAll(Unix(text), "\n", newline)
	}
	return text
}

// Append adds lines to text, first ending its last line if need be.
func Append(text string, bare ...string) string {
	newline := Newline(text)
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += newline
	}
	return text + join(bare, newline)
}

// Prepend puts lines before text.
func Prepend(text string, bare ...string) string { return join(bare, Newline(text)) + text }

// HasLines reports whether whole lines of text spell chunk, however they are spaced.
func HasLines(text, chunk string) bool {
	words := strings.Fields(chunk)
	for !startsWithWords(text, words) {
		_, nextLines, hasMore := strings.Cut(text, "\n")
		if !hasMore {
			return false
		}
		text = nextLines
	}
	return true
}

// startsWithWords reports whether the first lines of text hold these words, and nothing else but white space.
func startsWithWords(text string, words []string) bool {
	// The first word must be on the first line. The others may follow on later ones.
	space := " \t\r\f\v"
	for _, word := range words {
		rest, found := strings.CutPrefix(strings.TrimLeft(text, space), word)
		if !found {
			return false
		}
		text, space = rest, " \t\r\f\v\n"
	}

	restOfLine, _, _ := strings.Cut(text, "\n")
	return strings.TrimSpace(restOfLine) == ""
}

// Search reports whether pattern occurs in text. As on bytes in Python, classes
// such as \w hold only ASCII. CRLF reads as LF, unless the pattern names a CR.
func Search(text io.Reader, pattern string, flags pyre.Flags) (bool, error) {
	re, err := compile(pattern, flags)
	if err != nil {
		return false, err
	}
	if !hasCR(pattern) {
		text = UnixReader(text)
	}
	return re.OccursIn(text)
}

func compile(pattern string, flags pyre.Flags) (*pyre.Regexp, error) {
	if flags&(pyre.Unicode|pyre.Locale) == 0 {
		flags |= pyre.ASCII
	}
	return pyre.Compile(pattern, flags)
}

// lines returns the lines of text with their ends.
func lines(text string) []string { return slices.Collect(strings.Lines(text)) }

// chomp returns a line without its end.
func chomp(line string) string { return strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r") }

func hasLineBreak(text string) bool { return strings.ContainsAny(text, "\r\n") }

// unixLine is a line as a pattern should see it, so that $ works before CRLF.
func unixLine(line string) string {
	if bare, ok := strings.CutSuffix(line, "\r\n"); ok {
		return bare + "\n"
	}
	return line
}

// insert puts whole lines before all[at].
func insert(all []string, at int, added, newline string) string {
	head := strings.Join(all[:at], "")
	if head != "" && !strings.HasSuffix(head, "\n") {
		head += newline
	}
	return head + added + strings.Join(all[at:], "")
}
