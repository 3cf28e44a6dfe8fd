package syntax

import (
	"fmt"
	"slices"
	"strings"
)

type parser struct {
	options Options
	src     string
	tokens  []token
	pos     int
	depth   int
	file    *File
	// lineEnds is set only with KeepLineEnds.
	lineEnds []string

	// macros are the definitions that enclose the current token.
	macros []*Macro
	around surroundings
}

// surroundings says what the enclosing tags allow.
type surroundings struct {
	// inLoop allows break; nested forbids extends.
	inLoop, nested, conditional bool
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
	p := parser{options: options.withDefaults(), src: normalize(src, options.KeepTrailingNewline), file: &File{}}
	if options.KeepLineEnds {
		p.lineEnds = lineEnds(src)
	}
	p.tokens = scan(p.src, p.options)
	p.file.Body, _ = p.statements(token{})
	return p.file, nil
}

func (p *parser) peek() token { return p.tokens[p.pos] }

func (p *parser) second() token { return p.tokens[min(p.pos+1, len(p.tokens)-1)] }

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

func (p *parser) accept(text string) bool {
	found := p.peek().is(text)
	if found {
		p.pos++
	}
	return found
}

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

func (p *parser) expectKind(k kind, wanted string) token {
	if p.peek().kind != k {
		p.unexpected(wanted)
	}
	return p.next()
}

func (p *parser) name() string { return p.expectKind(tokenName, "a name").text }

func (p *parser) atTagEnd() bool { return p.peek().kind == tokenTagEnd }

// since returns the span from start to the last token read.
func (p *parser) since(start token) Span {
	last := p.tokens[p.pos-1]
	return Span{start.line, p.src[start.offset:max(start.offset, last.offset+len(last.text))]}
}

func (p *parser) descend() {
	if p.depth++; p.depth > MaxNesting {
		message := fmt.Sprintf("the template nests more than the limit of %d levels", MaxNesting)
		panic(&Error{Line: p.peek().line, Message: message, TooDeep: true})
	}
}

// statements reads up to one of the closing words, and returns which it was.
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
		default:
			if len(closers) > 0 {
				fail(opening.line, "the '%s' tag is never closed: expected '%s'", opening.text, closers[len(closers)-1])
			}
			return body, ""
		}
	}
}

// body reads the rest of an opening tag, and the statements that it governs.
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

func (p *parser) tag(enclosing token, closers []string) Stmt {
	t := p.expectKind(tokenName, "a tag name")
	switch t.text {
	case "if":
		return p.ifTag(t)
	case "for":
		return p.forTag(t)
	case "break", "continue":
		if !p.around.inLoop {
			fail(t.line, "'%s' is outside a loop", t.text)
		}
		return &Jump{p.since(t), t.text == "break"}
	case "set":
		return p.setTag(t)
	case "do":
		x := p.tuple(p.expression)
		return &Do{p.since(t), x}
	case "print":
		x := &Concat{}
		p.commaList(p.atTagEnd, func() { x.Items = append(x.Items, p.expression()) })
		x.Span = p.since(t)
		return &Print{x.Span, x}
	case "filter":
		filters := append([]*Filter{p.filter(p.peek(), nil)}, p.bodyFilters()...)
		return &Capture{p.since(t), nil, filters, p.scopeBody(t, "endfilter")}
	case "with":
		return p.withTag(t)
	case "autoescape":
		enabled := p.expression()
		return &Autoescape{p.since(t), enabled, p.scopeBody(t, "endautoescape")}
	case "macro":
		m := &Macro{Name: p.variable()}
		m.Params = p.parameters()
		return p.macroBody(t, m, "endmacro")
	case "call":
		return p.callTag(t)
	case "block":
		return p.blockTag(t)
	case "extends":
		if p.around.nested {
			fail(t.line, "'extends' must be at the top level")
		}
		x := p.expression()
		return &Extends{p.since(t), x}
	case "include":
		s := &Include{Template: p.expression()}
		s.IgnoreMissing = p.acceptPair("ignore", "missing")
		s.WithContext = p.context(true)
		s.Span = p.since(t)
		return s
	case "import":
		return p.importTag(t)
	case "from":
		return p.fromTag(t)
	}
	if s := p.saltTag(t); s != nil {
		return s
	}
	if len(closers) > 0 {
		fail(t.line, "unknown tag '%s'; the '%s' on line %d needs '%s'", t.text, enclosing.text, enclosing.line, closers[len(closers)-1])
	}
	fail(t.line, "unknown tag '%s'", t.text)
	return nil
}

func (p *parser) saltTag(t token) Stmt {
	if !p.options.SaltTags {
		return nil
	}
	loader := func(span Span) *Filter {
		_, format, _ := strings.Cut(t.text, "_")
		return &Filter{Span: span, Name: "load_" + format}
	}
	switch t.text {
	case "import_yaml", "import_json", "import_text":
		s := p.importTag(t)
		s.Filter = loader(s.Span)
		return s
	case "load_yaml", "load_json", "load_text":
		p.expect("as")
		target := p.target(false)
		span := p.since(t)
		return &Capture{span, target, []*Filter{loader(span)}, p.scopeBody(t, "endload")}
	case "profile":
		// The label only names a timing in Salt's log, and the body shares the scope around it.
		p.expect("as")
		p.expression()
		span := p.since(t)
		body, _ := p.body(t, p.around, "endprofile")
		return &If{Span: span, Else: body}
	}
	return nil
}

// if: "if" test body {"elif" test body} ["else" body] "endif"
func (p *parser) ifTag(t token) Stmt {
	outer := p.around
	p.around.conditional = true
	s, closer := &If{Span: p.since(t)}, "elif"
	for closer == "elif" {
		s.Tests = append(s.Tests, p.tuple(p.or))
		var body []Stmt
		body, closer = p.body(t, p.around, "elif", "else", "endif")
		s.Bodies = append(s.Bodies, body)
	}
	if closer == "else" {
		s.Else, _ = p.body(t, p.around, "endif")
	}
	p.around = outer
	return s
}

// for: "for" target "in" tuple ["if" test] ["recursive"] body ["else" body] "endfor"
func (p *parser) forTag(t token) Stmt {
	s := &For{Target: p.target(false)}
	if target, ok := s.Target.(*Name); ok && target.Name == "loop" {
		fail(t.line, "'loop' cannot be a loop's target")
	}
	p.expect("in")
	s.Iter = p.tuple(p.or)
	if p.accept("if") {
		s.Test = p.expression()
	}
	s.Recursive = p.accept("recursive")
	s.Span = p.since(t)
	var closer string
	if s.Body, closer = p.body(t, surroundings{inLoop: true, nested: true}, "else", "endfor"); closer == "else" {
		s.Else = p.scopeBody(t, "endfor")
	}
	return s
}

// set: "set" target "=" tuple | "set" target {"|" filter} body "endset"
func (p *parser) setTag(t token) Stmt {
	target := p.target(true)
	if p.accept("=") {
		x := p.tuple(p.expression)
		return &Set{p.since(t), target, x}
	}
	filters := p.bodyFilters()
	return &Capture{p.since(t), target, filters, p.scopeBody(t, "endset")}
}

func (p *parser) bodyFilters() (filters []*Filter) {
	for p.accept("|") {
		filters = append(filters, p.filter(p.peek(), nil))
	}
	return filters
}

func (p *parser) withTag(t token) Stmt {
	s := &With{}
	p.commaList(p.atTagEnd, func() {
		s.Targets = append(s.Targets, p.target(false))
		p.expect("=")
		s.Values = append(s.Values, p.expression())
	})
	s.Span = p.since(t)
	s.Body = p.scopeBody(t, "endwith")
	return s
}

// variable reads a name that is about to be bound.
func (p *parser) variable() string {
	t := p.expectKind(tokenName, "a name")
	if constant(t.text) != nil {
		fail(t.line, "cannot assign to '%s'", t.text)
	}
	return t.text
}

// target: (name | name "." name | "(" target ")") {"," ...}
func (p *parser) target(allowNamespace bool) Expr {
	return p.tuple(func() Expr {
		t := p.peek()
		if p.accept("(") {
			p.descend()
			inner := p.target(false)
			p.depth--
			p.expect(")")
			return inner
		}
		variable := p.variable()
		name := &Name{p.since(t), variable}
		if allowNamespace && p.accept(".") {
			attribute := p.name()
			return &Attr{p.since(t), name, attribute}
		}
		return name
	})
}

func (p *parser) parameters() (params []Keyword) {
	p.expect("(")
	seen := map[string]bool{}
	p.bracketed(")", func() {
		line, param := p.peek().line, Keyword{Name: p.variable()}
		if p.accept("=") {
			param.Value = p.expression()
		} else if len(params) > 0 && params[len(params)-1].Value != nil {
			fail(line, "parameter '%s' needs a default, as it follows one that has one", param.Name)
		}
		if seen[param.Name] {
			fail(line, "parameter '%s' is repeated", param.Name)
		}
		seen[param.Name] = true
		params = append(params, param)
	})
	return params
}

func (p *parser) macroBody(t token, m *Macro, closer string) *Macro {
	m.Span = p.since(t)
	p.macros = append(p.macros, m)
	m.Body, _ = p.body(t, surroundings{nested: true}, closer)
	p.macros = p.macros[:len(p.macros)-1]
	for _, param := range m.Params {
		m.Varargs = m.Varargs && param.Name != "varargs"
		m.Kwargs = m.Kwargs && param.Name != "kwargs"
		m.Caller = m.Caller && param.Name != "caller"
	}
	return m
}

// call: "call" [parameters] expression body "endcall"
func (p *parser) callTag(t token) Stmt {
	caller := &Macro{Name: "caller"}
	if p.peek().is("(") {
		caller.Params = p.parameters()
	}
	call, ok := p.expression().(*Call)
	if !ok {
		fail(t.line, "'call' needs a call, such as name()")
	}
	return &CallBlock{p.since(t), call, p.macroBody(t, caller, "endcall")}
}

// block: "block" name ["scoped"] ["required"] body "endblock" [name]
func (p *parser) blockTag(t token) Stmt {
	s := &Block{Name: p.name()}
	s.Scoped = p.accept("scoped")
	s.Required = p.accept("required")
	s.Span = p.since(t)
	if p.file.Blocks[s.Name] != nil {
		fail(t.line, "block '%s' is defined twice", s.Name)
	}
	if p.file.Blocks == nil {
		p.file.Blocks = map[string]*Block{}
	}
	p.file.Blocks[s.Name] = s
	s.Body, _ = p.body(t, surroundings{nested: true}, "endblock")
	p.accept(s.Name)
	for _, inner := range s.Body {
		if text, ok := inner.(*Text); s.Required && (!ok || strings.TrimSpace(text.Text) != "") {
			fail(t.line, "a required block may hold only comments and space")
		}
	}
	return s
}

func (p *parser) context(byDefault bool) bool {
	if p.acceptPair("with", "context") {
		return true
	}
	return !p.acceptPair("without", "context") && byDefault
}

// import: "import" expression "as" name [context]
func (p *parser) importTag(t token) *Import {
	s := &Import{Template: p.expression()}
	p.expect("as")
	s.Target = p.variable()
	s.WithContext = p.context(false)
	s.Span = p.since(t)
	return s
}

// from: "from" expression "import" name ["as" name] {"," ...} [context]
func (p *parser) fromTag(t token) Stmt {
	s := &Import{Template: p.expression()}
	p.expect("import")
	for !p.peek().is("with", "without") || !p.second().is("context") {
		name := p.variable()
		if strings.HasPrefix(name, "_") {
			fail(t.line, "'%s' cannot be imported, as it starts with an underscore", name)
		}
		alias := Alias{name, name}
		if p.accept("as") {
			alias.As = p.variable()
		}
		s.Names = append(s.Names, alias)
		if !p.accept(",") {
			break
		}
	}
	s.WithContext = p.context(false)
	s.Span = p.since(t)
	return s
}

// withLineEnds returns literal text with the line ends that the output should have.
func (p *parser) withLineEnds(t token) string {
	if !p.options.KeepLineEnds {
		return strings.ReplaceAll(t.text, "\n", p.options.NewlineSequence)
	}

	var text strings.Builder
	for i, line := range strings.Split(t.text, "\n") {
		if i > 0 {
			text.WriteString(p.lineEnds[t.line+i-2])
		}
		text.WriteString(line)
	}
	return text.String()
}
