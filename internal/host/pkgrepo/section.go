package pkgrepo

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
)

// section is one repository of a .repo file, as its lines from the heading on.
// What comes before a file's first heading is a section without a name.
type section struct {
	name  string
	lines []string
}

func splitSections(lines []string) []*section {
	all := []*section{{}}
	for _, line := range lines {
		if name, _, closed := strings.Cut(line, "]"); closed && strings.HasPrefix(name, "[") {
			all = append(all, &section{name: name[1:]})
		}
		last := all[len(all)-1]
		last.lines = append(last.lines, line)
	}
	return all
}

func joinSections(sections []*section) []string {
	var lines []string
	for _, s := range sections {
		lines = append(lines, s.lines...)
	}
	return lines
}

// newSection returns a heading, and the blank line that will part its settings from the next one.
func newSection(name string) *section {
	return &section{name: name, lines: []string{"[" + name + "]", ""}}
}

func isComment(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "#") }

// setting is one key, on lines from start up to end. Indented lines continue a value.
type setting struct {
	key, text  string
	start, end int
}

func (s *section) settings() (all []setting) {
	for i, line := range s.lines {
		trimmed := strings.TrimSpace(line)
		key, text, assigns := strings.Cut(trimmed, "=")
		last := len(all) - 1

		switch {
		case i == 0 || trimmed == "" || isComment(line) || trimmed[0] == ';':
		case last >= 0 && (line[0] == ' ' || line[0] == '\t'):
			all[last].text = strings.TrimSpace(all[last].text + "\n" + trimmed)
			all[last].end = i + 1
		case assigns:
			all = append(all, setting{strings.TrimSpace(key), strings.TrimSpace(text), i, i + 1})
		}
	}

	return all
}

func (s *section) get(key string) (text string) {
	for _, found := range s.settings() {
		if found.key == key {
			text = found.text
		}
	}
	return text
}

// set changes a key where it stands, or adds it after the others. Empty text removes it.
func (s *section) set(key, text string) {
	all, at := s.settings(), 1
	if len(all) > 0 {
		at = all[len(all)-1].end
	}

	for _, found := range slices.Backward(all) {
		if found.key == key {
			s.lines = slices.Delete(s.lines, found.start, found.end)
			at = found.start
		}
	}

	if text != "" {
		s.lines = slices.Insert(s.lines, at, strings.Split(key+"="+strings.ReplaceAll(text, "\n", "\n "), "\n")...)
	}
}

func (s *section) comments() (all []string) {
	for _, line := range s.lines {
		if isComment(line) {
			all = append(all, strings.TrimSpace(strings.TrimSpace(line)[1:]))
		}
	}
	return all
}

func (s *section) setComments(comments []string) {
	s.lines = slices.DeleteFunc(s.lines, isComment)
	all := s.settings()
	for _, comment := range slices.Backward(comments) {
		s.lines = slices.Insert(s.lines, all[len(all)-1].end, strings.TrimSpace("# "+comment))
	}
}

func (s *section) describe() *value.Dict {
	described := value.NewDict()
	for _, found := range s.settings() {
		described.Set(found.key, value.Str(found.text))
	}
	if comments := s.comments(); len(comments) > 0 {
		described.Set("comments", value.StrList(comments))
	}
	return described
}
