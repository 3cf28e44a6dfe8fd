package yaml

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// maxSimpleKey is the length in bytes beyond which a key needs a "?".
const maxSimpleKey = 128

// An emitter lays pieces out on lines. It makes each choice as libyaml does, so that the output is the same.
type emitter struct {
	style  Style
	out    strings.Builder
	column int
	// spaced is set where a token needs no space before it.
	spaced bool
	// inMargin is set while the line holds only indentation and block markers.
	inMargin bool
	// keptBlankLines is set when the last block scalar ended in blank lines.
	keptBlankLines bool
}

// A placement is where a piece stands in the document.
type placement struct {
	indent    int  // that of the enclosing collection, or -1 at the root
	inFlow    bool // between brackets
	inMapping bool // a key or a value of a block mapping
	simpleKey bool // a key without "?", which must stay on one line
}

func (e *emitter) write(text string) {
	e.out.WriteString(text)
	e.column += utf8.RuneCountInString(text)
	e.spaced, e.inMargin = false, false
}

// token writes text, after a space if one is needed.
func (e *emitter) token(text string) {
	if !e.spaced {
		e.write(" ")
	}
	e.write(text)
}

// marker writes "-", "?" or ":", after which a block may start on the same line.
func (e *emitter) marker(text string) {
	e.token(text)
	e.inMargin = true
}

func (e *emitter) lineBreak(r rune) {
	e.out.WriteRune(r)
	e.column, e.spaced, e.inMargin = 0, true, true
}

// moveTo goes to a column, on a new line unless this one's margin can reach it.
func (e *emitter) moveTo(indent int) {
	reachable := e.inMargin && (e.column < indent || e.column == indent && e.spaced)
	if !reachable {
		e.lineBreak('\n')
	}

	e.write(strings.Repeat(" ", indent-e.column))
	e.spaced, e.inMargin = true, true
}

func (e *emitter) pastWidth() bool { return e.column > e.style.Width }

func (e *emitter) document(root *piece) {
	if e.style.ExplicitStart {
		e.token("---")
	}

	e.piece(root, placement{indent: -1})
	e.moveTo(0)

	if e.style.ExplicitEnd || e.keptBlankLines {
		e.write("...\n")
	}
}

func (e *emitter) piece(p *piece, at placement) {
	if p.written {
		e.token("*" + p.anchor)
		return
	}

	p.written = true
	if p.anchor != "" {
		e.token("&" + p.anchor)
	}
	if p.tag != "" {
		e.token(p.tag)
	}

	deeper := max(at.indent, 0) + e.style.Indent
	switch {
	case p.kind == scalarPiece:
		e.scalar(p, at, deeper)
	case p.flow || at.inFlow:
		e.flowCollection(p, deeper)
	case at.indent < 0:
		e.blockCollection(p, 0)
	case p.kind == sequencePiece && at.inMapping && !e.inMargin:
		// A list under a key starts in the key's own column.
		e.blockCollection(p, at.indent)
	default:
		e.blockCollection(p, deeper)
	}
}

func (e *emitter) blockCollection(p *piece, indent int) {
	if p.kind == sequencePiece {
		for _, item := range p.children {
			e.moveTo(indent)
			e.marker("-")
			e.piece(item, placement{indent: indent})
		}
		return
	}

	inside := placement{indent: indent, inMapping: true}
	for pair := range slices.Chunk(p.children, 2) {
		e.moveTo(indent)
		if !e.simpleKey(pair[0], inside) {
			e.marker("?")
			e.piece(pair[0], inside)
			e.moveTo(indent)
			e.marker(":")
		}
		e.piece(pair[1], inside)
	}
}

func (e *emitter) flowCollection(p *piece, indent int) {
	opening, closing, step := "[", "]", 1
	if p.kind == mappingPiece {
		opening, closing, step = "{", "}", 2
	}

	fold := func() {
		if e.pastWidth() {
			e.moveTo(indent)
		}
	}

	inside := placement{indent: indent, inFlow: true}
	e.token(opening)
	e.spaced = true

	for i := 0; i < len(p.children); i += step {
		if i > 0 {
			e.write(",")
		}

		fold()
		if p.kind == mappingPiece && !e.simpleKey(p.children[i], inside) {
			e.token("?")
			e.piece(p.children[i], inside)
			fold()
			e.token(":")
		}
		e.piece(p.children[i+step-1], inside) // the item, or the key's value
	}
	e.write(closing)
}

// simpleKey writes "key:" if the key fits on one line, and reports whether it did.
func (e *emitter) simpleKey(key *piece, at placement) bool {
	tooLong := len(key.tag)+len(key.text) > maxSimpleKey
	if len(key.children) > 0 || tooLong || strings.ContainsFunc(key.text, isBreak) {
		return false
	}

	at.simpleKey = true
	e.piece(key, at)
	e.write(":")
	return true
}
