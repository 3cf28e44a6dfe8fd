package aliases

import (
	"slices"
	"strings"
)

// entry is an alias, which may go on in indented lines.
type entry struct {
	name, target, comment string
	// lines holds the indexes of its lines in the file.
	lines []int
}

func parse(lines []string) []entry {
	var entries []entry
	for i, line := range lines {
		text, comment := cutComment(line)
		if strings.TrimSpace(text) == "" {
			continue
		}

		if strings.IndexAny(text, " \t") == 0 && len(entries) > 0 {
			last := &entries[len(entries)-1]
			last.target = strings.TrimSpace(last.target + " " + strings.TrimSpace(text))
			last.lines = append(last.lines, i)
			continue
		}

		// A line that is not understood gets no name, and keeps the lines that continue it.
		name, target, ok := strings.Cut(text, ":")
		if !ok {
			name = ""
		}
		entries = append(entries, entry{strings.TrimSpace(name), strings.TrimSpace(target), comment, []int{i}})
	}
	return slices.DeleteFunc(entries, func(e entry) bool { return e.name == "" })
}

// cutComment splits a line before the space that leads to a # outside quotes.
func cutComment(line string) (text, comment string) {
	quoted := false
	for i, r := range line {
		if r == '"' {
			quoted = !quoted
		} else if r == '#' && !quoted && (i == 0 || line[i-1] == ' ' || line[i-1] == '\t') {
			text = strings.TrimRight(line[:i], " \t")
			return text, line[len(text):]
		}
	}
	return line, ""
}

// withTarget leaves one entry for an alias, where its first one was, or none for an empty target.
func withTarget(lines []string, name, target string) []string {
	dropped, missing := map[int]bool{}, target != ""
	for _, e := range parse(lines) {
		if e.name != name {
			continue
		}

		for _, i := range e.lines {
			dropped[i] = true
		}
		if missing {
			first := e.lines[0]
			lines[first] = name + ": " + target + e.comment
			dropped[first], missing = false, false
		}
	}

	var edited []string
	for i, line := range lines {
		if !dropped[i] {
			edited = append(edited, line)
		}
	}
	if missing {
		edited = append(edited, name+": "+target)
	}
	return edited
}
