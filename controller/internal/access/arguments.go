package access

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/args"
	"github.com/brinemesh/brine/internal/lang/pyre"
	"github.com/brinemesh/brine/internal/lang/value"
)

// form is one shape of arguments that a grant allows: all that it lists, and no others except the harmless ones. A nil
// pattern takes any value.
type form struct {
	args   []*pyre.Regexp
	kwargs map[string]*pyre.Regexp
}

func (f form) allows(c call) bool { return f.unmet(c) == "" && f.unlisted(c) == "" }

// unmet describes a listed argument that the call lacks, or gives another value.
// Like unlisted, it quotes no value, since refusals are logged.
func (f form) unmet(c call) string {
	for i, pattern := range f.args {
		if i >= len(c.args) {
			return fmt.Sprintf("without argument %d, which the grant lists by position", i+1)
		}
		if !matches(pattern, value.Text(c.args[i])) {
			return fmt.Sprintf("with this argument %d, which does not fit the grant's pattern", i+1)
		}
	}

	for _, name := range slices.Sorted(maps.Keys(f.kwargs)) {
		given, ok := c.kwargs.Get(name)
		if !ok {
			return fmt.Sprintf("without the keyword %s, which the grant lists", name)
		}
		if !matches(f.kwargs[name], value.Text(given)) {
			return fmt.Sprintf("with this value of %s, which does not fit the grant's pattern", name)
		}
	}
	return ""
}

// unlisted describes an argument of the call that the form does not list, and how to grant it.
// Adding it to this form would make every call need it.
func (f form) unlisted(c call) string {
	for i, arg := range c.args {
		if i >= len(f.args) {
			return fmt.Sprintf("with argument %d, which the grant does not list. "+
				"To allow it, an admin adds a second form, with a pattern for it in args", i+1)
		}

		// A function that passes its arguments on would take it for a keyword.
		if readsAsKeyword(arg) {
			return fmt.Sprintf("with argument %d, which reads as a keyword. "+
				"Give it as one, which the grant must list under kwargs", i+1)
		}
	}

	for key, given := range c.kwargs.All() {
		name, isText := key.(value.Str)
		_, listed := f.kwargs[string(name)]
		if isText && (listed || isHarmless(string(name), given)) {
			continue
		}
		return fmt.Sprintf("with the keyword %.64s, which the grant does not list. "+
			"To allow it, an admin adds a second form, with kwargs: {%.64[1]s: PATTERN}", value.Repr(key))
	}
	return ""
}

func readsAsKeyword(arg value.Value) bool {
	positional, _ := args.Split([]value.Value{arg}, nil, func(word string) value.Value { return value.Str(word) })
	return len(positional) == 0
}

// isHarmless reports whether a keyword can only preview, delay or end what the grant allows anyway.
func isHarmless(name string, given value.Value) bool {
	switch given.(type) {
	case value.Bool:
		return name == "test" || name == "queue"
	case value.Int, value.Float:
		return name == "timeout"
	}
	return false
}

// argumentProblem says why the arguments of a call fit none of the rules that name its function.
// It is empty if there is no such rule.
func argumentProblem(rules []rule, c call) string {
	first := ""
	for _, r := range rules {
		if !r.names(c) {
			continue
		}

		for _, f := range r.forms {
			unmet := f.unmet(c)
			if unmet == "" {
				return f.unlisted(c) // this is the form that the caller meant
			}
			if first == "" {
				first = unmet
			}
		}
	}

	return first
}

// matches tests a pattern as Salt does: anchored at the start, and not at the end. But any line break must lie within
// the match, since $ also matches before one, and a shell runs what follows one. A pattern that runs out of time allows
// nothing.
func matches(pattern *pyre.Regexp, text string) bool {
	if pattern == nil {
		return true
	}
	match, err := pattern.Match(text)
	if err != nil || match == nil {
		return false
	}
	return !strings.ContainsAny(strings.TrimPrefix(text, match.Group(0)), "\r\n")
}

// parsePattern returns nil for a pattern that matches anything.
func parsePattern(v value.Value) (*pyre.Regexp, error) {
	if value.IsNone(v) || v == value.Str(".*") {
		return nil, nil //nolint:nilnil // a nil pattern matches anything
	}
	pattern, err := pyre.Compile(value.Text(v), 0)
	if err != nil {
		return nil, fmt.Errorf("%s is no regular expression: %w", value.Repr(v), err)
	}
	return pattern, nil
}

func parseForm(v value.Value) (f form, err error) {
	shape, ok := v.(*value.Dict)
	kwargs, isDict := shape.At("kwargs").(*value.Dict)
	for _, key := range shape.Keys() {
		ok = ok && (key == value.Str("args") || key == value.Str("kwargs") && isDict)
	}

	if !ok {
		return f, errors.New("arguments are limited by a list under args, and a map under kwargs")
	}

	for _, item := range value.Items(shape.At("args")) {
		pattern, err := parsePattern(item)
		if err != nil {
			return f, err
		}
		f.args = append(f.args, pattern)
	}

	f.kwargs = map[string]*pyre.Regexp{}
	for name, item := range kwargs.All() {
		f.kwargs[value.Text(name)], err = parsePattern(item)
		if err != nil {
			return f, err
		}
	}
	return f, nil
}
