package yaml

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"unicode"
	"unicode/utf8"

	yamlv3 "go.yaml.in/yaml/v3"
)

// parse returns the root node of the only document, or nil if there is none.
func parse(text string) (*yamlv3.Node, error) {
	if err := checkCharacters(text); err != nil {
		return nil, err
	}

	root, err := parseNodes(text)
	if err == nil || !strings.Contains(text, "?") && !strings.Contains(text, `\/`) {
		return root, err
	}

	// The library may have stumbled on something that Salt accepts. Try again with that hidden.
	m, ok := newMask(text)
	if !ok {
		return nil, err
	}

	root, err = parseNodes(m.hide(text))
	if root != nil {
		m.restore(root)
	}
	return root, err
}

// checkCharacters runs first because the library gives these faults no line.
func checkCharacters(text string) error {
	line, column := 1, 0
	for i, r := range text {
		column++
		switch {
		case r == '\n':
			line, column = line+1, 0
		case r == '\t', r == '\r', r == '\u0085':
			// The other control characters that YAML allows.
		case r == 0:
			return &Error{line, column, "found a NUL character; if the file is in UTF-16 or UTF-32, save it as UTF-8"}
		case unicode.IsControl(r), r == 0xfffe, r == 0xffff:
			return &Error{line, column, "control characters are not allowed"}
		case r == utf8.RuneError && !strings.HasPrefix(text[i:], "\ufffd"):
			return &Error{line, column, "the text is not valid UTF-8"}
		}
	}

	return nil
}

// parseNodes runs the library's parser. It reads on after the first document, to refuse a second.
func parseNodes(text string) (*yamlv3.Node, error) {
	decoder := yamlv3.NewDecoder(strings.NewReader(text))
	var root *yamlv3.Node
	for {
		var document yamlv3.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, locate(decoder, err, text)
		case root != nil:
			return nil, errorAt(&document, "expected a single document, but found another")
		}
		root = document.Content[0]
	}
}

// locate reads the place of a fault from the decoder's private state. The
// library's message has no column, and often the line on which the enclosing
// block began. Its API is frozen, and the tests pin these field names.
func locate(decoder *yamlv3.Decoder, err error, text string) *Error {
	state := reflect.ValueOf(decoder).Elem().FieldByName("parser").Elem()
	scanner := state.FieldByName("parser")
	at := func(mark reflect.Value, problem string) *Error {
		return &Error{int(mark.FieldByName("line").Int()) + 1, int(mark.FieldByName("column").Int()) + 1, problem}
	}

	// Without a problem from the scanner, the fault came up while the library built its nodes.
	problem := scanner.FieldByName("problem").String()
	if problem == "" {
		problem = "the document is malformed"
		if strings.Contains(err.Error(), "unknown anchor") {
			problem = "found an alias without an anchor; quote text that starts with *"
		}
		return at(state.FieldByName("event").FieldByName("start_mark"), problem)
	}

	fault := at(scanner.FieldByName("problem_mark"), problem)
	context := at(scanner.FieldByName("context_mark"), scanner.FieldByName("context").String())
	switch {
	case strings.HasPrefix(problem, "exceeded max depth"):
		fault.Problem = tooDeep() // the library's own limit lies far beyond this one
	case problem == "could not find expected ':'":
		// The scanner notices only once it has left the line that lacks the colon.
		fault.Line, fault.Column = context.Line, context.Column
	case context.Problem != "" && context.Line != fault.Line:
		fault.Problem += fmt.Sprintf(" %s that starts on line %d", context.Problem, context.Line)
	}

	fault.Problem += hint(strings.Split(text, "\n"), fault.Line)
	return fault
}

// hint names a likely cause of a fault that is hard to see, such as a tab. number is the fault's line.
func hint(lines []string, number int) string {
	if number > len(lines) {
		return ""
	}

	switch line := strings.TrimLeft(lines[number-1], " "); {
	case strings.HasPrefix(line, "\t"):
		return "; indent with spaces, not tabs"
	case strings.HasPrefix(line, "```"):
		return "; remove the Markdown fence"
	}

	// A key without its space runs on as text, so the parser stumbles a line later.
	for n := number; n >= max(number-1, 1); n-- {
		if strings.ContainsRune(lines[n-1], '\u00a0') {
			return fmt.Sprintf("; line %d has a no-break space, which YAML does not take for a space", n)
		}
	}
	return ""
}

// A mask gets two things past the library that Salt's parser accepts: the
// escape \/, and a question mark inside a plain scalar in a flow collection.
// Each is swapped for a character that the text does not use, so places hold.
type mask struct{ backslash, question rune }

// newMask picks two private-use characters that text neither holds nor could spell in an escape.
func newMask(text string) (mask, bool) {
	const firstPrivate, tries = 0x10ff00, 16

	var free []rune
	upper := strings.ToUpper(text)
	for r := rune(firstPrivate); r < firstPrivate+tries; r++ {
		if strings.ContainsRune(text, r) || strings.Contains(upper, fmt.Sprintf("%X", r)) {
			continue
		}

		free = append(free, r)
		if len(free) == 2 {
			return mask{free[0], free[1]}, true
		}
	}
	return mask{}, false
}

// hide returns text with the mask's characters swapped in.
func (m mask) hide(text string) string {
	var out strings.Builder
	escaped := false
	previous, lastVisible := '\n', '\n'
	for i, r := range text {
		switch {
		case r == '\\' && !escaped && strings.HasPrefix(text[i+1:], "/"):
			out.WriteRune(m.backslash)
		case r == '?' && continuesScalar(previous, lastVisible):
			out.WriteRune(m.question)
		default:
			out.WriteRune(r)
		}

		escaped = r == '\\' && !escaped
		previous = r
		if r != ' ' && r != '\t' {
			lastVisible = r
		}
	}

	return out.String()
}

// continuesScalar reports whether a question mark here cannot introduce a key.
func continuesScalar(previous, lastVisible rune) bool {
	// After "- ", "? " or ": ", a new node starts.
	if previous != lastVisible && strings.ContainsRune("-?:", lastVisible) {
		return false
	}
	return !strings.ContainsRune("\r\n\ufeff[{,", lastVisible)
}

// restore undoes hide in all the scalars under node.
func (m mask) restore(node *yamlv3.Node) {
	node.Value = strings.Map(func(r rune) rune {
		switch {
		case r == m.question:
			return '?'
		case r != m.backslash:
			return r
		case node.Style&yamlv3.DoubleQuotedStyle != 0:
			return -1 // between double quotes, \/ is only the slash
		}
		return '\\'
	}, node.Value)

	for _, child := range node.Content {
		m.restore(child)
	}
}
