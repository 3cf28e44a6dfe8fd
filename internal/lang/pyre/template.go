package pyre

import (
	"strconv"
	"strings"
)

// template is a parsed replacement.
type template []templatePart

// templatePart is literal text, then a group unless that is negative.
type templatePart struct {
	literal string
	group   int
}

func (t template) expand(m *Match) string {
	if len(t) == 1 {
		return t[0].literal
	}

	var out strings.Builder
	for _, part := range t {
		out.WriteString(part.literal)
		out.WriteString(m.Group(part.group))
	}
	return out.String()
}

// replacement = { character | "\" control | "\" octal | "\" digit [ digit ] | "\g<" ( number | name ) ">" }
//
// Before any other letter a backslash is an error, and before anything else it stands for itself.
func (re *Regexp) parseTemplate(replacement string) (template, error) {
	r := reader{source: replacement}
	var t template
	var literal strings.Builder

	// refer ends the current part with a reference to a group.
	refer := func(offset int, name string) {
		group, err := strconv.Atoi(name)
		if err != nil {
			group = re.groupIndex(name)
		}
		if group < 0 || group > re.NumGroups() {
			r.fail(offset, "invalid group reference in the replacement")
		}

		t = append(t, templatePart{literal.String(), group})
		literal.Reset()
	}

	for r.more() {
		start := r.at
		if !r.accept(`\`) {
			literal.WriteByte(replacement[start])
			r.at++
			continue
		}

		if char, ok := r.control(); ok {
			literal.WriteRune(char)
			continue
		}
		if char, ok := r.octal(true); ok {
			literal.WriteRune(char)
			continue
		}

		switch {
		case r.accept("g<"):
			refer(start, r.name(">"))
		case r.sees(digits):
			refer(start, r.run(digits, 2))
		case !r.more() || isASCIILetter(rune(replacement[r.at])):
			r.fail(start, "bad escape %s in the replacement", replacement[start:min(start+2, len(replacement))])
		default:
			literal.WriteByte('\\')
		}
	}

	return append(t, templatePart{literal.String(), -1}), r.err
}
