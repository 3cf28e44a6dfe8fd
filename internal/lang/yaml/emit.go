package yaml

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// maxSimpleKey is the length in bytes beyond which a key needs a "?".
const maxSimpleKey = 128

// emitter lays pieces out on lines.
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

// A spot is where a piece stands.
type spot struct {
	// indent is that of the enclosing collection, or -1 at the root.
	indent                       int
	inFlow, inMapping, simpleKey bool
}

func (e *emitter) write(text string) {
	e.out.WriteString(text)
	e.column += utf8.RuneCountInString(text)
	e.spaced, e.inMargin = false, false
}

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
	if !e.inMargin || e.column > indent || e.column == indent && !e.spaced {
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
	e.piece(root, spot{indent: -1})
	e.moveTo(0)
	if e.style.ExplicitEnd || e.keptBlankLines {
		e.write("...\n")
	}
}

func (e *emitter) piece(p *piece, at spot) {
	if p.written {
		e.token("*" + p.anchor)
		return
	}
	if p.written = true; p.anchor != "" {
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
			e.piece(item, spot{indent: indent})
		}
		return
	}
	inside := spot{indent: indent, inMapping: true}
	for pair := range slices.Chunk(p.children, 2) {
		if e.moveTo(indent); !e.simpleKey(pair[0], inside) {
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
	inside := spot{indent: indent, inFlow: true}
	e.token(opening)
	e.spaced = true
	for i := 0; i < len(p.children); i += step {
		if i > 0 {
			e.write(",")
		}
		if fold(); p.kind == mappingPiece && !e.simpleKey(p.children[i], inside) {
			e.token("?")
			e.piece(p.children[i], inside)
			fold()
			e.token(":")
		}
		e.piece(p.children[i+step-1], inside)
	}
	e.write(closing)
}

// simpleKey writes "key:" if the key fits on one line, and reports whether it did.
func (e *emitter) simpleKey(key *piece, at spot) bool {
	if len(key.children) > 0 || len(key.tag)+len(key.text) > maxSimpleKey || strings.ContainsFunc(key.text, isBreak) {
		return false
	}
	at.simpleKey = true
	e.piece(key, at)
	e.write(":")
	return true
}
