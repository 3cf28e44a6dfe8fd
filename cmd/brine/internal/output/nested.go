package output

import (
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/lang/value"
)

func nested(data value.Value, o Options) (string, error) { return nestedAt(0, data, o) }

func nestedAt(indent int, data value.Value, o Options) (string, error) {
	data, err := o.ordered(data)
	if err != nil {
		return "", err
	}

	t := tree{Options: o, keyColour: cyan, branchColour: green}
	if o.Retcode != 0 {
		t.keyColour, t.branchColour = red, red
	}

	t.draw(data, indent, "")
	return finish(t.out.String()), nil
}

type tree struct {
	Options
	keyColour, branchColour colour
	out                     strings.Builder
}

func (t *tree) line(indent int, c colour, text, suffix string) {
	t.out.WriteString(spaces(indent) + t.paint(c, text) + suffix + "\n")
}

func (t *tree) draw(v value.Value, indent int, bullet string) {
	switch v := v.(type) {
	case value.Bytes:
		if !utf8.ValidString(string(v)) {
			t.line(indent, green, bullet+value.Repr(v), "")
			return
		}
		t.draw(value.Str(v), indent, bullet)
	case value.Str:
		for _, line := range safeLines(string(v)) {
			t.line(indent, green, bullet+line, "")
			bullet = spaces(len(bullet))
		}
	case *value.List:
		t.items(v.Items, indent)
	case value.Tuple:
		t.items(v, indent)
	case *value.Set:
		t.items(v.Items(), indent)
	case *value.Dict:
		if indent > 0 {
			t.line(indent, t.keyColour, "----------", "")
		}
		for key, item := range v.All() {
			t.line(indent, t.keyColour, label(key), ":")
			t.draw(item, indent+4, "")
		}
	default:
		t.line(indent, lightYellow, bullet+label(v), "")
	}
}

func (t *tree) items(items []value.Value, indent int) {
	for _, item := range items {
		switch item.(type) {
		case *value.List, value.Tuple, *value.Set, *value.Dict:
			t.line(indent, t.branchColour, "|_", "")
			t.draw(item, indent+2, "")
		default:
			t.draw(item, indent, "- ")
		}
	}
}
