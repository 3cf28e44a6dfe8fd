package output

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/lang/value"
)

const pageWidth = 80

// pprint lays data out as Python's pprint module does.
func pprint(data value.Value, o Options) (string, error) {
	data, err := sortKeys(data, 0)
	if err != nil {
		return "", err
	}

	p := prettyPrinter{step: 1}
	if o.Indent != nil && *o.Indent >= 0 {
		p.step = *o.Indent
	}
	if text, ok := data.(value.Str); ok && !fits(text, pageWidth) {
		if parts := splitToFit(string(text), pageWidth-1, 1); len(parts) > 1 {
			return "(" + strings.Join(parts, "\n ") + ")\n", nil
		}
	}

	p.print(data, 0, 0)
	return finish(Sanitize(p.out.String())), nil
}

type prettyPrinter struct {
	step int
	out  strings.Builder
}

func fits(v value.Value, width int) bool { return utf8.RuneCountInString(value.Repr(v)) <= width }

// print writes v from a column, leaving room for the characters that will follow it.
func (p *prettyPrinter) print(v value.Value, column, following int) {
	if !value.Truth(v) || fits(v, pageWidth-column-following) {
		p.out.WriteString(value.Repr(v))
		return
	}

	switch v := v.(type) {
	case value.Str:
		p.out.WriteString(strings.Join(splitToFit(string(v), pageWidth-column, following), "\n"+spaces(column)))
	case *value.List:
		p.stack("[", "]", nil, v.Items, column, following)
	case value.Tuple:
		closing := ")"
		if len(v) == 1 {
			closing = ",)"
		}
		p.stack("(", closing, nil, v, column, following)
	case *value.Dict:
		var items []value.Value
		for _, item := range v.All() {
			items = append(items, item)
		}
		p.stack("{", "}", v.Keys(), items, column, following)
	default:
		p.out.WriteString(value.Repr(v))
	}
}

// stack writes one item a line, each after its key if there are keys.
func (p *prettyPrinter) stack(opening, closing string, keys, items []value.Value, column, following int) {
	p.out.WriteString(opening + spaces(p.step-1))
	column += p.step
	for i, item := range items {
		key := ""
		if keys != nil {
			key = value.Repr(keys[i]) + ": "
		}

		p.out.WriteString(key)
		itemColumn := column + utf8.RuneCountInString(key)
		if i < len(items)-1 {
			p.print(item, itemColumn, 1)
			p.out.WriteString(",\n" + spaces(column))
		} else {
			p.print(item, itemColumn, following+len(closing))
		}
	}
	p.out.WriteString(closing)
}

// splitToFit returns text as literals that end at line ends, or between words.
func splitToFit(text string, width, following int) (literals []string) {
	remaining := len(text)
	for _, line := range splitAfterBreaks(text) {
		current := ""
		for line != "" {
			afterWord := strings.TrimLeftFunc(line, func(r rune) bool { return !unicode.IsSpace(r) })
			rest := strings.TrimLeftFunc(afterWord, unicode.IsSpace)
			word := line[:len(line)-len(rest)]
			// The last word must leave room for what follows the text.
			remaining -= len(word)
			if remaining == 0 {
				width -= following
			}
			if current != "" && !fits(value.Str(current+word), width) {
				literals = append(literals, value.Repr(value.Str(current)))
				current = ""
			}
			current, line = current+word, rest
		}
		literals = append(literals, value.Repr(value.Str(current)))
	}

	return literals
}
