package syntax

import (
	"fmt"
	"slices"
	"strings"
)

// A parser builds the tree by recursive descent. Each rule of the grammar is quoted above its method: those of tags
// are in tags.go, and those of expressions in expr.go. { x } repeats x, and [ x ] makes it optional.
type parser struct {
	options Options
	src     string
	tokens  []token
	pos     int // the index of the next token
	depth   int // counts towards MaxNesting
	file    *File
	// lineEnds is set only with KeepLineEnds.
	lineEnds []string

	// macros are the definitions that enclose the current token.
	macros []*Macro
	around surroundings
}

// surroundings says what the enclosing tags allow.
type surroundings struct {
	inLoop      bool // allows break and continue
	nested      bool // forbids extends
	conditional bool // see Filter.Conditional
}

// Parse reads a template. Its error is an *Error.
func Parse(src string, options Options) (file *File, err error) {
	defer func() {
		switch fault := recover().(type) {
		case nil:
		case *Error:
			file, err = nil, fault
		default:
			panic(fault)
		}
	}()

	p := parser{
		options: options.withDefaults(),
		src:     normalize(src, options.KeepTrailingNewline),
		file:    &File{},
	}
	if options.KeepLineEnds {
		p.lineEnds = lineEnds(src)
	}

	p.tokens = scan(p.src, p.options)
	p.file.Body, _ = p.statements(token{})
	return p.file, nil
}

// peek returns the next token without reading it.
func (p *parser) peek() token { return p.tokens[p.pos] }

// second returns the token after the next.
func (p *parser) second() token { return p.tokens[min(p.pos+1, len(p.tokens)-1)] }

// previous returns the token that was read last.
func (p *parser) previous() token { return p.tokens[p.pos-1] }

// next reads a token. At the end of the template it stays there.
func (p *parser) next() token {
	t := p.peek()
	if t.kind != tokenEOF {
		p.pos++
	}
	return t
}

// is reports whether t is one of the given operators or words.
func (t token) is(texts ...string) bool {
	return (t.kind == tokenOperator || t.kind == tokenName) && slices.Contains(texts, t.text)
}

// accept reads an operator or a word if it comes next, and reports whether it did.
func (p *parser) accept(text string) bool {
	found := p.peek().is(text)
	if found {
		p.pos++
	}
	return found
}

// acceptPair is accept for two tokens, which it reads both or not at all.
func (p *parser) acceptPair(first, second string) bool {
	found := p.peek().is(first) && p.second().is(second)
	if found {
		p.pos += 2
	}
	return found
}

func (p *parser) unexpected(wanted string) {
	fail(p.peek().line, "expected %s, found %s", wanted, p.peek().describe())
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.unexpected("'" + text + "'")
	}
}

func (p *parser) expectKind(k tokenKind, wanted string) token {
	if p.peek().kind != k {
		p.unexpected(wanted)
	}
	return p.next()
}

func (p *parser) name() string { return p.expectKind(tokenName, "a name").text }

func (p *parser) atTagEnd() bool { return p.peek().kind == tokenTagEnd }

// since returns the span from start to the last token read.
func (p *parser) since(start token) Span {
	last := p.previous()
	end := max(start.offset, last.offset+len(last.text))
	return Span{start.line, p.src[start.offset:end]}
}

// descend counts one more level of nesting. The caller lowers p.depth when it leaves that level.
func (p *parser) descend() {
	p.depth++
	if p.depth > MaxNesting {
		message := fmt.Sprintf("the template nests more than the limit of %d levels", MaxNesting)
		panic(&Error{Line: p.peek().line, Message: message, TooDeep: true})
	}
}

// statements = { text | "{{" tuple "}}" | "{%" tag "%}" }
//
// It reads up to and including one of the closing words, and returns which it was. With none, it reads to the end of
// the template. The last of closers is the one that errors ask for.
func (p *parser) statements(opening token, closers ...string) (body []Stmt, closer string) {
	for {
		switch t := p.next(); t.kind {
		case tokenText:
			body = append(body, &Text{Span{Line: t.line}, p.withLineEnds(t)})
		case tokenPrintStart:
			x := p.tuple(p.expression)
			p.expectKind(tokenPrintEnd, "'"+p.options.VariableEnd+"'")
			body = append(body, &Print{*x.Where(), x})
		case tokenTagStart:
			if p.peek().is(closers...) {
				return body, p.next().text
			}
			body = append(body, p.tag(opening, closers))
			p.expectKind(tokenTagEnd, "the end of the tag")
		default: // the end of the template
			if len(closers) > 0 {
				last := closers[len(closers)-1]
				fail(opening.line, "the '%s' tag is never closed: expected '%s'", opening.text, last)
			}
			return body, ""
		}
	}
}

// body = [ ":" ] "%}" statements
//
// It reads the rest of an opening tag, and the statements that the tag governs.
func (p *parser) body(opening token, around surroundings, closers ...string) ([]Stmt, string) {
	p.accept(":")
	p.expectKind(tokenTagEnd, "the end of the tag")

	outer := p.around
	p.around = around
	p.descend()
	body, closer := p.statements(opening, closers...)
	p.depth--
	p.around = outer

	return body, closer
}

// scopeBody reads the body of a tag that has a scope, but lets break through.
func (p *parser) scopeBody(opening token, closer string) []Stmt {
	body, _ := p.body(opening, surroundings{inLoop: p.around.inLoop, nested: true}, closer)
	return body
}

// withLineEnds returns literal text with the line ends that the output should have.
func (p *parser) withLineEnds(t token) string {
	if !p.options.KeepLineEnds {
		return strings.ReplaceAll(t.text, "\n", p.options.NewlineSequence)
	}

	var text strings.Builder
	for i, line := range strings.Split(t.text, "\n") {
		if i > 0 {
			ended := t.line + i - 1 // counted from 1
			text.WriteString(p.lineEnds[ended-1])
		}
		text.WriteString(line)
	}
	return text.String()
}
