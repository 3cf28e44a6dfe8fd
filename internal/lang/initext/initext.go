// Package initext reads the lines of an ini file.
package initext

import "strings"

// IsComment reports whether a line without its indent is a comment.
func IsComment(trimmed string) bool {
	return strings.HasPrefix(trimmed, "#") || strings.HasPrefix(trimmed, ";")
}

// Heading returns the section that a line opens. A comment may follow it.
func Heading(line string) (section string, ok bool) {
	inside, ok := strings.CutPrefix(strings.TrimSpace(line), "[")
	if !ok {
		return "", false
	}

	// A section's name may hold "]", so look for the one that ends the line.
	for i := 1; i < len(inside); i++ {
		if inside[i] != ']' {
			continue
		}
		if after := inside[i+1:]; after == "" || IsComment(strings.TrimLeft(after, " \t")) {
			return inside[:i], true
		}
	}
	return "", false
}
