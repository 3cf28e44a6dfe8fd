package kmod

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/host/systool"
)

// startupFile returns the list of modules that are loaded at each start. It has Salt's name, so that brine takes over
// what Salt has written.
func startupFile(c *function.Call) string {
	if systool.SystemdRuns() || c.Grains().Has("systemd") {
		return "/etc/modules-load.d/salt_managed.conf"
	}
	return "/etc/modules"
}

func startupNames(path string) ([]string, error) {
	lines, err := linefile.Lines(path)
	if err != nil {
		return nil, err
	}

	var names []string
	for _, line := range lines {
		if name := firstWord(line); name != "" && name[0] != '#' && name[0] != ';' {
			names = append(names, name)
		}
	}
	return sortedSet(names), nil
}

// withModule adds an entry, unless its module is listed. An entry that was commented out comes back in its place.
func withModule(lines []string, entry string) []string {
	if slices.ContainsFunc(lines, func(line string) bool { return nameOf(line) == nameOf(entry) }) {
		return lines
	}

	at := slices.IndexFunc(lines, func(line string) bool { return strings.Trim(line, "# \t") == entry })
	if at < 0 {
		return append(lines, entry)
	}
	return slices.Replace(lines, at, at+1, entry)
}

// withoutModule deletes a module's entries, or comments them out.
func withoutModule(lines []string, name string, comment bool) []string {
	var kept []string
	for _, line := range lines {
		switch {
		case nameOf(line) != name:
			kept = append(kept, line)
		case comment:
			kept = append(kept, "#"+line)
		}
	}
	return kept
}
