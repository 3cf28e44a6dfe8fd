package syntax

import (
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
)

// The rules of expressions, from the loosest binding to the tightest. Two differ from Python's: "**" groups from the
// left, and a sign binds tighter than it, so -2 ** 2 is 4.

// commaList reads items until done. A comma may follow the last.
func (p *parser) commaList(done func() bool, item func()) {
	for !done() {
		item()
		if !done() {
			p.expect(",")
		}
	}
}

// bracketed reads a comma list and the bracket that closes it.
func (p *parser) bracketed(closer string, item func()) {
	p.commaList(func() bool { return p.peek().is(closer) }, item)
	p.next()
}

// tuple = item { "," item } [ "," ]
//
// Without a comma, the result is the item itself.
func (p *parser) tuple(item func() Expr) Expr {
	start := p.peek()
	first := item()
	if !p.peek().is(",") {
		return first
	}

	items := []Expr{first}
	for p.accept(",") {
		if t := p.peek(); t.kind == tokenTagEnd || t.kind == tokenPrintEnd || t.is(")", "in") {
			break
		}
		items = append(items, item())
	}
	return &Tuple{p.since(start), items}
}

// expression = or { "if" or [ "else" expression ] }
func (p *parser) expression() Expr {
	p.descend()
	start, filtersBefore := p.peek(), len(p.file.Filters)
	x := p.or()

	conditional := p.peek().is("if")
	for p.accept("if") {
		cond := &Cond{Then: x, Test: p.or()}
		if p.accept("else") {
			cond.Else = p.expression()
		}
		cond.Span = p.since(start)
		x = cond
	}

	// Only now is it known that the filters which came before the "if" may never run.
	if conditional {
		for _, filter := range p.file.Filters[filtersBefore:] {
			filter.Conditional = true
		}
	}

	p.depth--
	return x
}

// binary reads operand { operator operand }, grouped from the left.
func (p *parser) binary(operand func() Expr, operators ...string) Expr {
	start := p.peek()
	x := operand()
	for p.peek().is(operators...) {
		op := p.next().text
		y := operand()
		x = &Binary{p.since(start), op, x, y}
	}
	return x
}

// or = and { "or" and }
func (p *parser) or() Expr { return p.binary(p.and, "or") }

// and = not { "and" not }
func (p *parser) and() Expr { return p.binary(p.not, "and") }

// prefixed reads a unary operator and its operand.
func (p *parser) prefixed(operand func() Expr) Expr {
	t := p.next()
	p.descend()
	x := operand()
	p.depth--
	return &Unary{p.since(t), t.text, x}
}

// not = "not" not | comparison
func (p *parser) not() Expr {
	if p.peek().is("not") {
		return p.prefixed(p.not)
	}
	return p.comparison()
}

// comparison = sum { ( "==" | "!=" | "<" | "<=" | ">" | ">=" | "in" | "not" "in" ) sum }
func (p *parser) comparison() Expr {
	start := p.peek()
	x := p.sum()

	var ops []string
	var operands []Expr
	for {
		switch {
		case p.peek().is("==", "!=", "<", "<=", ">", ">=", "in"):
			ops = append(ops, p.next().text)
		case p.acceptPair("not", "in"):
			ops = append(ops, "not in")
		case ops == nil:
			return x
		default:
			return &Compare{p.since(start), x, ops, operands}
		}
		operands = append(operands, p.sum())
	}
}

// sum = concat { ( "+" | "-" ) concat }
func (p *parser) sum() Expr { return p.binary(p.concat, "+", "-") }

// concat = product { "~" product }
func (p *parser) concat() Expr {
	start := p.peek()
	x := p.product()
	if !p.peek().is("~") {
		return x
	}

	items := []Expr{x}
	for p.accept("~") {
		items = append(items, p.product())
	}
	return &Concat{p.since(start), items}
}

// product = power { ( "*" | "/" | "//" | "%" ) power }
func (p *parser) product() Expr { return p.binary(p.power, "*", "/", "//", "%") }

// power = filtered { "**" filtered }
func (p *parser) power() Expr { return p.binary(p.filtered, "**") }

// filtered = signed { "|" filter | "is" test | arguments }
func (p *parser) filtered() Expr {
	start := p.peek()
	x := p.signed()
	for {
		switch {
		case p.accept("|"):
			x = p.filter(start, x)
		case p.accept("is"):
			x = p.test(start, x)
		case p.peek().is("("):
			x = p.call(start, x)
		default:
			return x
		}
	}
}

// signed = ( "-" | "+" ) signed | postfix
func (p *parser) signed() Expr {
	if p.peek().is("-", "+") {
		return p.prefixed(p.signed)
	}
	return p.postfix()
}

// postfix = primary { "." name | "." integer | "[" subscript | arguments }
func (p *parser) postfix() Expr {
	start := p.peek()
	x := p.primary()
	for {
		switch {
		case p.accept("."):
			if p.peek().kind == tokenNumber {
				key := p.primary()
				x = &Index{p.since(start), x, key}
			} else {
				name := p.name()
				x = &Attr{p.since(start), x, name}
			}
		case p.accept("["):
			x = p.subscript(start, x)
		case p.peek().is("("):
			x = p.call(start, x)
		default:
			return x
		}
	}
}

// subscript = tuple "]" | [ tuple ] ":" [ expression ] [ ":" [ expression ] ] "]"
func (p *parser) subscript(start token, x Expr) Expr {
	bound := func() Expr {
		if p.peek().is(":", "]") {
			return nil
		}
		return p.expression()
	}

	var key Expr
	if !p.peek().is(":") {
		key = p.tuple(p.expression)
	}
	if !p.accept(":") {
		p.expect("]")
		return &Index{p.since(start), x, key}
	}

	slice := &Slice{X: x, Start: key, Stop: bound()}
	if p.accept(":") {
		slice.Step = bound()
	}

	p.expect("]")
	slice.Span = p.since(start)
	return slice
}

func (p *parser) call(start token, x Expr) Expr {
	arguments := p.arguments()
	return &Call{p.since(start), x, arguments}
}

// arguments = "(" [ argument { "," argument } [ "," ] ] ")"
// argument = expression | name "=" expression | "*" expression | "**" expression
func (p *parser) arguments() (a Arguments) {
	p.expect("(")
	p.bracketed(")", func() {
		t := p.peek()
		switch {
		case a.StarStar != nil:
			fail(t.line, "no argument may follow **")
		case p.accept("**"):
			a.StarStar = p.expression()
		case a.Star == nil && p.accept("*"):
			a.Star = p.expression()
		case t.kind == tokenName && p.second().is("="):
			p.pos += 2
			a.Keywords = append(a.Keywords, Keyword{t.text, p.expression()})
		case a.Star != nil || a.Keywords != nil:
			fail(t.line, "a positional argument follows a keyword or * argument")
		default:
			a.Positional = append(a.Positional, p.expression())
		}
	})

	return a
}

// filter = name { "." name } [ arguments ]
func (p *parser) filter(start token, x Expr) *Filter {
	parts := []string{p.name()}
	for p.accept(".") {
		parts = append(parts, p.name())
	}

	f := &Filter{X: x, Name: strings.Join(parts, "."), Conditional: p.around.conditional}
	if p.peek().is("(") {
		f.Arguments = p.arguments()
	}

	f.Span = p.since(start)
	p.file.Filters = append(p.file.Filters, f)
	return f
}

// test = [ "not" ] filter [ postfix ]
func (p *parser) test(start token, x Expr) Expr {
	negated := p.accept("not")
	f := p.filter(start, x)
	f.IsTest = true

	// One argument may follow without parentheses, as in "n is divisibleby 3".
	t := p.peek()
	startsOperand := t.kind == tokenName || t.kind == tokenString || t.kind == tokenNumber || t.is("[", "{")
	hadArguments := p.previous().is(")")
	if startsOperand && !hadArguments && !t.is("else", "or", "and") {
		if t.is("is") {
			fail(t.line, "tests cannot be chained with 'is'")
		}
		f.Positional = []Expr{p.postfix()}
		f.Span = p.since(start)
	}

	if negated {
		return &Unary{f.Span, "not", f}
	}
	return f
}

// constant returns the value that a word always has, or nil for any other word.
func constant(word string) value.Value {
	switch word {
	case "true", "True":
		return value.True
	case "false", "False":
		return value.False
	case "none", "None":
		return value.None
	}
	return nil
}

// primary = name | number | string { string } | "(" [ tuple ] ")" | list | dict
// list = "[" [ expression { "," expression } [ "," ] ] "]"
// dict = "{" [ entry { "," entry } [ "," ] ] "}"
// entry = expression ":" expression
func (p *parser) primary() Expr {
	t := p.peek()
	switch {
	case t.kind == tokenName:
		p.next()
		if v := constant(t.text); v != nil {
			return &Const{p.since(t), v}
		}
		p.mention(t.text)
		return &Name{p.since(t), t.text}
	case t.kind == tokenNumber:
		p.next()
		return &Const{p.since(t), t.value}
	case t.kind == tokenString:
		var text strings.Builder
		for p.peek().kind == tokenString {
			text.WriteString(value.Text(p.next().value))
		}
		return &Const{p.since(t), value.Str(text.String())}
	case p.acceptPair("(", ")"):
		return &Tuple{Span: p.since(t)}
	case p.accept("("):
		x := p.tuple(p.expression)
		p.expect(")")
		return x
	case p.accept("["):
		var items []Expr
		p.bracketed("]", func() { items = append(items, p.expression()) })
		return &List{p.since(t), items}
	case p.accept("{"):
		var keys, values []Expr
		p.bracketed("}", func() {
			keys = append(keys, p.expression())
			p.expect(":")
			values = append(values, p.expression())
		})
		return &Dict{p.since(t), keys, values}
	}

	p.unexpected("an expression")
	return nil
}

// mention tells the enclosing macros which special arguments they must accept.
func (p *parser) mention(name string) {
	for _, m := range p.macros {
		m.Varargs = m.Varargs || name == "varargs"
		m.Kwargs = m.Kwargs || name == "kwargs"
		m.Caller = m.Caller || name == "caller"
	}
}
