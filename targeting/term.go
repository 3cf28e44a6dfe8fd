package targeting

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/pyre"
	"github.com/brinemesh/brine/internal/lang/suggest"
)

const (
	maxNesting = 200
	// maxTerms also stops nodegroups that multiply as they expand.
	maxTerms = 100_000
)

// builder holds the state of one Parse.
type builder struct {
	groups                 Nodegroups
	expanding              []string // the nodegroups being read, outermost first
	depth, terms           int
	usesGrains, usesPillar bool
}

// term parses w as one type of target.
func (b *builder) term(t Type, w word, delimiter string) (node, error) {
	b.terms++
	if b.terms > maxTerms {
		return nil, w.errorf("the target has more than %d terms", maxTerms)
	}

	switch t {
	case Glob:
		return idGlob(w.text), nil
	case List:
		return newIDList(splitIDs(w.text)), nil
	case PCRE:
		re, err := compileRegexp(w, 0)
		return idRegexp{re}, err
	case Grain, GrainPCRE:
		b.usesGrains = true
		return parseLookup(t, w, cmp.Or(delimiter, defaultDelimiter))
	case Pillar, PillarPCRE, PillarExact:
		b.usesPillar = true
		return parseLookup(t, w, cmp.Or(delimiter, defaultDelimiter))
	case IPCIDR:
		b.usesGrains = true
		return parseSubnet(w)
	case Nodegroup:
		return b.nodegroup(w)
	case Compound:
		return b.compound(w.in, splitWords(w.in))
	}

	return nil, unknownType(t)
}

func splitIDs(text string) []string {
	ids := strings.Split(text, ",")
	for i, id := range ids {
		ids[i] = strings.TrimSpace(id)
	}
	return ids
}

// compileRegexp compiles a word. Its error points to the fault's place in the whole target.
func compileRegexp(w word, flags pyre.Flags) (*pyre.Regexp, error) {
	re, err := pyre.Compile(w.text, flags)
	if fault, ok := errors.AsType[*pyre.Error](err); ok {
		return nil, w.from(fault.Offset).errorf("bad regular expression: %s", fault.Reason)
	}
	return re, err
}

// nodegroup parses the definition of the named group.
func (b *builder) nodegroup(name word) (node, error) {
	items, ok := b.groups[name.text]
	if !ok {
		hint := suggest.Hint(name.text, slices.Collect(maps.Keys(b.groups)))
		return nil, name.errorf("there is no nodegroup %q.%s", name.text, hint)
	}

	if first := slices.Index(b.expanding, name.text); first >= 0 {
		loop := strings.Join(b.expanding[first:], " -> ")
		return nil, name.errorf("nodegroups form a loop: %s -> %s", loop, name.text)
	}
	b.expanding = append(b.expanding, name.text)
	defer func() { b.expanding = b.expanding[:len(b.expanding)-1] }()

	// In a list of several items, each is one word even if it holds a space.
	definition := &source{text: strings.Join(items, " "), nodegroup: name.text}
	var words []word
	if len(items) == 1 {
		words = splitWords(definition)
	} else {
		offset := 0
		for _, item := range items {
			words = append(words, word{item, definition, offset})
			offset += len(item) + 1
		}
	}

	if slices.ContainsFunc(words, needsCompound) {
		return b.compound(definition, words)
	}
	return b.bareNames(words)
}

// needsCompound reports whether a word makes its nodegroup more than bare names.
func needsCompound(w word) bool {
	text := w.text
	hasPrefix := len(text) > 1 && 'A' <= text[0] && text[0] <= 'Z' && text[1] == '@'
	return isOperator(text) || hasPrefix || strings.Contains(text, "*")
}

// bareNames reads words as ids or, as Salt guesses from their punctuation, regular expressions.
func (b *builder) bareNames(words []word) (node, error) {
	var ids []string
	var patterns anyOf
	for _, w := range words {
		if !strings.ContainsAny(w.text, `()[]{}\?`) {
			ids = append(ids, splitIDs(w.text)...)
			continue
		}

		pattern, err := b.term(PCRE, w, "")
		if err != nil {
			return nil, err
		}
		patterns = append(patterns, pattern)
	}

	if patterns == nil {
		return newIDList(ids), nil
	}
	return append(patterns, newIDList(ids)), nil
}
