package pkgrepo

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/brinemesh/brine/internal/lang/value"
)

// What is written to a repository's file must stay in its place there. One malformed line stops apt altogether, and
// text that spills into another setting can switch the check of signatures off.

func invalidf(format string, args ...any) error { return &InvalidError{fmt.Sprintf(format, args...)} }

// lazyPattern compiles a pattern on first use, to keep start-up short.
func lazyPattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

var (
	aptOption = lazyPattern(`^[A-Za-z][\w-]*\+?=[^\s\[\]"#]+$`)
	// aptOptionValues has a pattern for the items of each option that apt checks, or would misread.
	aptOptionValues = map[string]func() *regexp.Regexp{
		"arch":      lazyPattern(`^[\w-]+$`),
		"signed-by": lazyPattern(`^(/\S+|[[:xdigit:]]{40,}!?)$`),
	}
	// dnfName also takes variables, such as $basearch.
	dnfName = lazyPattern(`^[\w.:${}-]+$`)
	// iniStructure matches a line that a tool takes for a heading, a comment or a setting, even if it is indented.
	iniStructure = lazyPattern(`^([\[#;]|[\w.-]+\s*=)`)
)

// checkOneLine makes sure that the source is read back as it is meant.
func (s source) checkOneLine() error {
	again, ok := parseSource(s.String())
	if !ok || !again.sameAs(s) {
		return invalidf("the arguments do not make one line of a sources file")
	}
	return nil
}

// checkWords refuses the words that apt would call malformed.
func (s source) checkWords() error {
	for _, option := range s.options {
		name, items, _ := strings.Cut(option, "=")
		valid, hasPattern := aptOptionValues[strings.TrimRight(name, "+-")]
		isInvalid := func(item string) bool { return hasPattern && !valid().MatchString(item) }
		if !aptOption().MatchString(option) || slices.ContainsFunc(commaSeparated(items), isInvalid) {
			return invalidf("%q is not an option of a source. Architectures and the absolute paths of keys "+
				"are separated by commas, and hold no space", option)
		}
	}

	for _, word := range slices.Concat([]string{s.uri, s.dist}, s.comps) {
		unclosed := strings.Count(word, "[") != strings.Count(word, "]") || strings.Count(word, `"`)%2 == 1
		if unclosed || strings.ContainsFunc(word, unicode.IsControl) {
			return invalidf("%q cannot be a word of a sources file", word)
		}
	}
	return nil
}

// checkComponents refuses a line that would make apt fail on every later run.
func (s source) checkComponents() error {
	if strings.HasSuffix(s.dist, "/") != (len(s.comps) == 0) {
		return errors.New("apt needs either components, or a distribution that ends in a slash")
	}
	return nil
}

// checkName refuses the name of a new repository that would not be a file's, or that the tool would pass over.
func (r rpmStore) checkName(name string) error {
	isFileName := name != "" && name[0] != '.' && name[0] != '-' && name == strings.TrimSpace(name) &&
		!strings.ContainsAny(name, "/[]") && !strings.ContainsFunc(name, unicode.IsControl)
	toolAccepts := r.isZypper() || name != "main" && dnfName().MatchString(name)
	if !isFileName || !toolAccepts {
		return fmt.Errorf("%q is not the name of a repository", name)
	}
	return nil
}

// checkSetting refuses a key or a value that would be more than one setting of a .repo file.
func checkSetting(key string, v value.Value) error {
	if key == "" || strings.ContainsAny(key, "=[#; ") || strings.ContainsFunc(key, unicode.IsControl) {
		return invalidf("%q is not a setting of a repository", key)
	}
	if _, isDict := v.(*value.Dict); isDict {
		return invalidf("the setting '%s' must be text or a list", key)
	}

	lines := strings.Split(settingText(v), "\n")
	if key == "name" && len(lines) > 1 {
		return ErrTitle
	}
	for i, line := range lines {
		if i > 0 && iniStructure().MatchString(line) || strings.Contains(line, "\x00") {
			return invalidf("the setting '%s' has a line that would change the file's structure: %q", key, line)
		}
	}
	return nil
}
