package ini

import (
	"strings"
	"unicode"

	"github.com/brinemesh/brine/internal/lang/initext"
)

// item is a heading, an option with the lines that continue it, or any other line.
type item struct {
	text, section string
	heading       bool
	key, value    string
	// ambiguous is set if a line that continues the value could be an option of its own.
	ambiguous bool
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

// looseHeading also takes a heading that other words follow, as most programs do. An option such as [a] = 1 is none.
func (f *File) looseHeading(line string) (section string, ok bool) {
	inside, opens := strings.CutPrefix(strings.TrimSpace(line), "[")
	section, rest, closes := strings.Cut(inside, "]")
	isOption := strings.Contains(rest, f.separator) && !strings.HasPrefix(strings.TrimSpace(rest), "//")
	return section, opens && closes && section != "" && !isOption
}

// cut splits a line at the separator. The key is empty if there is none.
func (f *File) cut(line string) (key, text string) {
	key, text, found := strings.Cut(strings.TrimLeft(line, " \t"), f.separator)
	if !found {
		return "", ""
	}
	return strings.TrimSpace(key), strings.TrimSpace(text)
}

// looksLikeOption tells "port = 1" from what continues a value, such as "lib>=1" or "http://host/?a=b".
func (f *File) looksLikeOption(line string) bool {
	key, text := f.cut(line)
	isOdd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(" \t_-.:*[]", r)
	}
	return key != "" && !strings.ContainsFunc(key, isOdd) && !strings.HasPrefix(text, f.separator)
}

// continues reports whether a line belongs to the value of the option above it.
//
// Python's files continue a value on lines that are indented further, while Samba's, git's and MySQL's
// indent options freely. So a line that looks like an option is one, unless a list of lines has begun.
func (f *File) continues(above item, line string) bool {
	if above.key == "" || len(indentOf(line)) <= len(indentOf(above.text)) {
		return false
	}
	return above.value == "" || strings.Contains(above.value, "\n") || !f.looksLikeOption(line)
}

// read parses lines into items. It accepts anything: a line that it does not understand is kept as it is.
func (f *File) read(lines []string) {
	var last item
	for _, line := range lines {
		next := item{text: line, section: last.section}
		trimmed := strings.TrimSpace(line)
		section, isHeading := initext.Heading(line)
		loose, isLoose := f.looseHeading(line)

		switch {
		case trimmed == "" || initext.IsComment(trimmed):
		case isHeading:
			next.section, next.heading = section, true
		case f.continues(last, line):
			last.text, last.value = last.text+"\n"+line, last.value+"\n"+line
			last.ambiguous = last.ambiguous || f.looksLikeOption(line)
			f.items[len(f.items)-1] = last
			continue
		case isLoose:
			next.section, next.heading = loose, true
		default:
			next.key, next.value = f.cut(line)
		}

		f.items = append(f.items, next)
		last = next
	}
}
