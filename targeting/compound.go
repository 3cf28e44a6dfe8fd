package targeting

import (
	"strings"
	"unicode/utf8"
)

func splitWords(in *source) []word {
	var words []word
	offset := 0
	for text := range strings.FieldsSeq(in.text) {
		offset += strings.Index(in.text[offset:], text)
		words = append(words, word{text, in, offset})
		offset += len(text)
	}
	return words
}

func isOperator(text string) bool {
	return text == "and" || text == "or" || text == "not" || text == "(" || text == ")"
}

// compoundParser reads one expression: the target's, or a nodegroup's.
type compoundParser struct {
	*builder
	words []word // those still unread
	end   word
}

func (b *builder) compound(in *source, words []word) (node, error) {
	p := compoundParser{b, words, word{in: in, offset: len(in.text)}}
	n, err := p.alternatives()
	if err == nil && len(p.words) > 0 {
		return nil, p.leftOver()
	}
	return n, err
}

func (p *compoundParser) peek() word {
	if len(p.words) == 0 {
		return p.end
	}
	return p.words[0]
}

func (p *compoundParser) accept(operator string) bool {
	found := p.peek().text == operator
	if found {
		p.words = p.words[1:]
	}
	return found
}

// leftOver explains a word that follows a complete expression.
func (p *compoundParser) leftOver() error {
	w := p.peek()
	if w.text == ")" {
		return w.errorf(`this ")" closes nothing`)
	}
	return w.errorf(`expected "and" or "or" before %q`, w.text)
}

// alternatives = conjunction { "or" conjunction }
func (p *compoundParser) alternatives() (node, error) {
	return series[anyOf](p.conjunction, func() bool { return p.accept("or") })
}

// conjunction = operand { "and" operand | "not" operand }
func (p *compoundParser) conjunction() (node, error) {
	return series[allOf](p.operand, func() bool { return p.accept("and") || p.peek().text == "not" })
}

// series reads one operand, and another for as long as there are more.
func series[S interface {
	node
	~[]node
}](operand func() (node, error), more func() bool) (node, error) {
	var operands S
	for len(operands) == 0 || more() {
		n, err := operand()
		if err != nil {
			return nil, err
		}
		operands = append(operands, n)
	}
	if len(operands) == 1 {
		return operands[0], nil
	}
	return operands, nil
}

// operand = "not" operand | "(" alternatives ")" | word
func (p *compoundParser) operand() (node, error) {
	w := p.peek()
	p.depth++
	defer func() { p.depth-- }()
	switch {
	case p.depth > maxNesting:
		return nil, w.errorf("the target nests more than %d levels deep", maxNesting)
	case len(p.words) == 0:
		return nil, w.errorf("expected a target, but the expression ends")
	case p.accept("not"):
		n, err := p.operand()
		return negation{n}, err
	case p.accept("("):
		n, err := p.alternatives()
		if err != nil || p.accept(")") {
			return n, err
		}
		if len(p.words) > 0 {
			return nil, p.leftOver()
		}
		return nil, w.errorf(`this "(" is never closed by a ")" with a space before it`)
	case isOperator(w.text):
		return nil, w.errorf("expected a target, not %q", w.text)
	}
	p.words = p.words[1:]
	return p.word(w)
}

// word = letter [ delimiter ] "@" pattern | glob
func (p *compoundParser) word(w word) (node, error) {
	t, delimiter, prefix := readPrefix(w.text)
	switch {
	case t == Glob && (strings.HasPrefix(w.text, "(") || strings.HasSuffix(w.text, ")") && !strings.Contains(w.text, "(")):
		// As a glob this would match nobody, and so everybody after a "not".
		return nil, w.from(strings.IndexAny(w.text, "()")).errorf("a parenthesis needs a space on each side")
	case t == rangeType:
		return nil, w.errorf("range targets (R@) are not supported")
	case prefix == len(w.text):
		return nil, w.from(prefix).errorf("expected a pattern")
	}
	return p.term(t, w.from(prefix), delimiter)
}

// rangeType is Salt's look-up in a range server, known only to be refused by name.
const rangeType Type = "range"

// readPrefix returns what a prefix such as "G@" or "G|@" asks for, and its length.
func readPrefix(text string) (t Type, delimiter string, length int) {
	const letters, delimited = "GPIJLNSER", 4
	types := [len(letters)]Type{Grain, GrainPCRE, Pillar, PillarPCRE, List, Nodegroup, IPCIDR, PCRE, rangeType}
	if len(text) < 2 {
		return Glob, "", 0
	}
	i := strings.IndexByte(letters, text[0])
	_, size := utf8.DecodeRuneInString(text[1:])
	switch {
	case 0 <= i && i < delimited && strings.HasPrefix(text[1+size:], "@"):
		return types[i], text[1 : 1+size], 2 + size
	case 0 <= i && text[1] == '@':
		return types[i], "", 2
	}
	return Glob, "", 0
}
