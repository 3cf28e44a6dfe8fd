package jinja

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/jinja/py"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Result is a rendered template.
type Result struct {
	Text string
	// Outline is empty unless the request has a Tracer.
	Outline string
	marks   []mark
}

// Origin returns the template line that made a line of Text, both counted from
// 1. What a macro or filter returned belongs to the line that printed it. A
// line past the end counts as the last; with no output, the Position is zero.
func (r *Result) Origin(line int) Position {
	// Find where the line starts.
	offset := 0
	for ; line > 1; line-- {
		next := strings.IndexByte(r.Text[offset:], '\n') + 1
		if next == 0 || offset+next == len(r.Text) {
			break
		}
		offset += next
	}

	// An indent may come from another template than the text after it, as before an include. The text counts.
	offset = len(r.Text) - len(strings.TrimLeft(r.Text[offset:], " \t"))

	// The mark that covers an offset is the last one at or before it.
	after, _ := slices.BinarySearchFunc(r.marks, offset+1, func(m mark, offset int) int { return m.offset - offset })
	if after == 0 {
		return Position{}
	}

	m := r.marks[after-1]
	if m.literal {
		m.Line += strings.Count(r.Text[m.offset:offset], "\n")
	}
	return m.Position
}

// mark says where the output from an offset on came from.
type mark struct {
	Position
	offset int
	// literal text advances through the template as it does through the output.
	literal bool
}

// maxMarks bounds the memory that Origin costs.
const maxMarks = 1 << 18

// output is one buffer for the whole render. Text that a macro or set block
// captures is written at its end and then cut off, so the limit on a string bounds them together.
type output struct {
	text      []byte
	marks     []mark
	capturing int // how many captures are under way; captured text gets no marks
	// outline is written beside text if there is a tracer.
	outline []byte
	tracer  Tracer
}

// write adds text to the output. literal says that it is the template's own, and not a value.
func (o *output) write(text string, from Position, literal bool) {
	py.CheckBytes(1, len(o.text)+len(text))
	if o.capturing == 0 && text != "" && len(o.marks) < maxMarks {
		o.marks = append(o.marks, mark{from, len(o.text), literal})
	}

	o.text = append(o.text, text...)
	if o.tracer != nil && literal {
		o.outline = append(o.outline, text...)
	}
}

// print adds a value to the output, and the tracer's stand-in for it to the outline.
func (o *output) print(v value.Value, from Position) {
	text := py.Text(v)
	o.write(text, from, false)
	if o.tracer != nil {
		o.outline = append(o.outline, o.tracer.Printed(v, text)...)
		py.CheckBytes(1, len(o.outline))
	}
}

// capture returns what render writes, instead of keeping it.
func (o *output) capture(render func()) string {
	start, outlineStart := len(o.text), len(o.outline)

	o.capturing++
	render()
	o.capturing--

	text := string(o.text[start:])
	o.text = o.text[:start]
	if o.tracer != nil {
		o.tracer.Composed(text, string(o.outline[outlineStart:]))
		o.outline = o.outline[:outlineStart]
	}
	return text
}
