package sysctl

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

func defaultFile() string {
	if systool.SystemdRuns() {
		return "/etc/sysctl.d/99-salt.conf"
	}
	return "/etc/sysctl.conf"
}

// parseSetting reads a line such as "vm.swappiness = 10", unless it is a comment.
func parseSetting(line string) (name, text string, ok bool) {
	name, text, ok = strings.Cut(strings.TrimSpace(line), "=")
	return strings.TrimSpace(name), strings.TrimSpace(text), ok && strings.IndexAny(name, "#;") != 0
}

// readFile returns the parameters that a file sets.
func readFile(path string) (*value.Dict, error) {
	lines, err := linefile.Lines(path)
	if err != nil {
		return nil, err
	}

	all := value.NewDict()
	for _, line := range lines {
		if name, text, ok := parseSetting(line); ok {
			all.Set(name, value.Str(text))
		}
	}
	return all, nil
}

// sameWords compares two values. The kernel prints tabs where a file has spaces.
func sameWords(a, b string) bool { return slices.Equal(strings.Fields(a), strings.Fields(b)) }

// withSetting gives each of a parameter's lines a value, or else adds a line.
func withSetting(lines []string, name, text string) []string {
	found := false
	for i, line := range lines {
		other, current, ok := parseSetting(line)
		if !ok || relativePath(other) != relativePath(name) {
			continue
		}

		found = true
		if !sameWords(current, text) {
			lines[i] = name + " = " + text
		}
	}

	if !found {
		lines = append(lines, name+" = "+text)
	}
	return lines
}
