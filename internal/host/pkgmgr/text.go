package pkgmgr

import (
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/lang/value"
)

// flagsIf returns the flags, or none.
func flagsIf(wanted bool, flags ...string) []string {
	if wanted {
		return flags
	}
	return nil
}

// prefixed returns the words, each with a prefix.
func prefixed(prefix string, words []string) []string {
	var all []string
	for _, word := range words {
		all = append(all, prefix+word)
	}
	return all
}

// rows returns the words of each line that has some.
func rows(text string) [][]string {
	var all [][]string
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 0 {
			all = append(all, words)
		}
	}
	return all
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

// paths returns the lines that are paths, without a tool's remarks.
func paths(text string) []string {
	return slices.DeleteFunc(lines(text), func(line string) bool { return line[0] != '/' })
}

func either(first bool, a, b string) string {
	if first {
		return a
	}
	return b
}

func containsAnyOf(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// parseDetails reads lines of key:value, of which the last is a description of any length.
func parseDetails(text string) *value.Dict {
	head, description, _ := strings.Cut(text, "\ndescription:")

	details := value.NewDict()
	for _, line := range lines(head) {
		key, detail, _ := strings.Cut(line, ":")
		if detail != "" && detail != "(none)" {
			details.Set(key, value.Str(detail))
		}
	}
	return details.Set("description", value.Str(description))
}

func setDate(details *value.Dict, key string, date time.Time) {
	details.Set(key, value.Str(date.UTC().Format(time.RFC3339))).Set(key+"_time_t", value.Int(date.Unix()))
}
