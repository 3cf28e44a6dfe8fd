package syntax

import "strings"

// tag reads a tag from its name up to its last "%}". It takes the tag around it, and that tag's closing words, only
// for an error. The rules of the short tags are:
//
//	"break" | "continue"
//	"do" tuple
//	"print" [ expression { "," expression } ]
//	"filter" filter { "|" filter } body "endfilter"
//	"autoescape" expression body "endautoescape"
//	"macro" name parameters body "endmacro"
//	"extends" expression
//	"include" expression [ "ignore" "missing" ] [ context ]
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
		first := p.filter(p.peek(), nil)
		filters := append([]*Filter{first}, p.bodyFilters()...)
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

	// An unknown tag inside another is often the wrong word to close it.
	if len(closers) > 0 {
		fail(t.line, "unknown tag '%s'; the '%s' on line %d needs '%s'",
			t.text, enclosing.text, enclosing.line, closers[len(closers)-1])
	}
	fail(t.line, "unknown tag '%s'", t.text)
	return nil
}

// saltTag reads one of the tags that Salt adds, or returns nil. Each becomes a node that Jinja's own tags have.
//
//	( "import_yaml" | "import_json" | "import_text" ) expression "as" name [ context ]
//	( "load_yaml" | "load_json" | "load_text" ) "as" target body "endload"
//	"profile" "as" expression body "endprofile"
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

// if = "if" condition body { "elif" condition body } [ "else" body ] "endif"
// condition = or { "," or } [ "," ]
func (p *parser) ifTag(t token) Stmt {
	outer := p.around
	p.around.conditional = true

	// The "if" itself is read as the first "elif".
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

// for = "for" target "in" condition [ "if" expression ] [ "recursive" ] body [ "else" body ] "endfor"
func (p *parser) forTag(t token) Stmt {
	s := &For{Target: p.target(false)}
	if target, ok := s.Target.(*Name); ok && target.Name == "loop" {
		fail(t.line, "'loop' cannot be a loop's target")
	}

	p.expect("in")
	s.Iter = p.tuple(p.or) // a whole expression would take the loop's "if" for its own
	if p.accept("if") {
		s.Test = p.expression()
	}
	s.Recursive = p.accept("recursive")
	s.Span = p.since(t)

	var closer string
	s.Body, closer = p.body(t, surroundings{inLoop: true, nested: true}, "else", "endfor")
	if closer == "else" {
		s.Else = p.scopeBody(t, "endfor")
	}
	return s
}

// set = "set" target "=" tuple | "set" target { "|" filter } body "endset"
func (p *parser) setTag(t token) Stmt {
	target := p.target(true)
	if p.accept("=") {
		x := p.tuple(p.expression)
		return &Set{p.since(t), target, x}
	}

	filters := p.bodyFilters()
	return &Capture{p.since(t), target, filters, p.scopeBody(t, "endset")}
}

// bodyFilters reads the filters that a tag's body will go through.
func (p *parser) bodyFilters() (filters []*Filter) {
	for p.accept("|") {
		filters = append(filters, p.filter(p.peek(), nil))
	}
	return filters
}

// with = "with" [ target "=" expression { "," target "=" expression } ] body "endwith"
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

// target = item { "," item } [ "," ]
// item = name | name "." name | "(" target ")"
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

// parameters = "(" [ parameter { "," parameter } [ "," ] ] ")"
// parameter = name [ "=" expression ]
func (p *parser) parameters() (params []Keyword) {
	p.expect("(")
	seen := map[string]bool{}
	p.bracketed(")", func() {
		line := p.peek().line
		param := Keyword{Name: p.variable()}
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

// macroBody reads the body of a macro or a call block into m.
func (p *parser) macroBody(t token, m *Macro, closer string) *Macro {
	m.Span = p.since(t)
	p.macros = append(p.macros, m)
	m.Body, _ = p.body(t, surroundings{nested: true}, closer)
	p.macros = p.macros[:len(p.macros)-1]

	// A parameter with one of the special names is an ordinary one.
	for _, param := range m.Params {
		m.Varargs = m.Varargs && param.Name != "varargs"
		m.Kwargs = m.Kwargs && param.Name != "kwargs"
		m.Caller = m.Caller && param.Name != "caller"
	}
	return m
}

// call = "call" [ parameters ] expression body "endcall"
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

// block = "block" name [ "scoped" ] [ "required" ] body "endblock" [ name ]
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
		text, isText := inner.(*Text)
		blank := isText && strings.TrimSpace(text.Text) == ""
		if s.Required && !blank {
			fail(t.line, "a required block may hold only comments and space")
		}
	}
	return s
}

// context = ( "with" | "without" ) "context"
func (p *parser) context(byDefault bool) bool {
	if p.acceptPair("with", "context") {
		return true
	}
	if p.acceptPair("without", "context") {
		return false
	}
	return byDefault
}

// import = "import" expression "as" name [ context ]
func (p *parser) importTag(t token) *Import {
	s := &Import{Template: p.expression()}
	p.expect("as")
	s.Target = p.variable()
	s.WithContext = p.context(false)
	s.Span = p.since(t)
	return s
}

// from = "from" expression "import" { alias "," } [ alias ] [ context ]
// alias = name [ "as" name ]
func (p *parser) fromTag(t token) Stmt {
	s := &Import{Template: p.expression()}
	p.expect("import")

	atContext := func() bool { return p.peek().is("with", "without") && p.second().is("context") }
	for !atContext() {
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
