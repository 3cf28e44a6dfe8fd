package targeting

import (
	"strings"
	"unicode/utf8"
)

// splitWords cuts a source at white space.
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

// A compoundParser reads one expression: the target's, or a nodegroup's. Each rule of the grammar is quoted above its
// method. As in Salt, every operator and parenthesis is a word of its own.
type compoundParser struct {
	*builder
	words []word // those still unread
	end   word   // stands for the end of the text in errors
}

// compound parses the words of a source as a compound expression.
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
//
// "a not b" means "a and not b". The "not" is left for operand to read.
func (p *compoundParser) conjunction() (node, error) {
	return series[allOf](p.operand, func() bool { return p.accept("and") || p.peek().text == "not" })
}

// nodeList is anyOf or allOf.
type nodeList interface {
	node
	~[]node
}

// series reads one operand, and another for as long as there are more.
func series[S nodeList](operand func() (node, error), more func() bool) (node, error) {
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

	// A glob such as "a(b)" may be meant, but not "(a" or "b)".
	opens := strings.HasPrefix(w.text, "(")
	closes := strings.HasSuffix(w.text, ")") && !strings.Contains(w.text, "(")

	switch {
	case t == Glob && (opens || closes):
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

var typeByLetter = map[byte]Type{
	'G': Grain, 'P': GrainPCRE, 'I': Pillar, 'J': PillarPCRE,
	'L': List, 'N': Nodegroup, 'S': IPCIDR, 'E': PCRE, 'R': rangeType,
}

// readPrefix returns what a prefix such as "G@" or "G|@" asks for, and its length.
func readPrefix(text string) (t Type, delimiter string, length int) {
	if len(text) < 2 {
		return Glob, "", 0
	}
	t, known := typeByLetter[text[0]]
	if !known {
		return Glob, "", 0
	}

	// Only a grain or pillar target has keys, and so may name a delimiter: any one character before the "@".
	hasKeys := t == Grain || t == GrainPCRE || t == Pillar || t == PillarPCRE
	_, size := utf8.DecodeRuneInString(text[1:])
	switch {
	case hasKeys && strings.HasPrefix(text[1+size:], "@"):
		return t, text[1 : 1+size], 2 + size
	case text[1] == '@':
		return t, "", 2
	}
	return Glob, "", 0
}
