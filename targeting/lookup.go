package targeting

import (
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/pyre"
	"github.com/brinemesh/brine/internal/lang/value"
)

// maxParts bounds the delimited parts of a grain or pillar target.
const maxParts = 100

// lookup matches grains or pillar. A value may hold the delimiter too, so the
// expression does not say where its keys end: every place is tried.
// In "url:http://a:80", the key may be "url", or "url" and then "http", and so on.
type lookup struct {
	kind  Type
	first *part
}

// part is one delimited part of a lookup, read both as a key and as the start of the pattern.
type part struct {
	key     string
	isIndex bool
	next    *part

	// rest is this part and all that follow it.
	rest, lowerRest string
	re              *pyre.Regexp // nil unless rest is meant as a regular expression, and is one
}

// anyKey reports whether the part stands for each key of a map.
func (p *part) anyKey() bool { return p.key == "*" && p.next != nil }

// parseLookup parses a grain or pillar target.
func parseLookup(kind Type, w word, delimiter string) (node, error) {
	keys := strings.SplitN(w.text, delimiter, maxParts+1)
	if len(keys) == 1 {
		return nil, w.from(len(w.text)).errorf("expected %q and a value after the key", delimiter)
	}
	if len(keys) > maxParts {
		return nil, w.errorf("the target has more than %d parts separated by %q", maxParts, delimiter)
	}

	// A regular expression is malformed only if it is so wherever the keys end.
	isRegexp := kind == GrainPCRE || kind == PillarPCRE
	usable := !isRegexp
	var patternErr error

	parts := make([]part, len(keys))
	for i, key := range keys {
		_, err := strconv.Atoi(key)
		p := &parts[i]
		*p = part{key: key, isIndex: err == nil, rest: w.text, lowerRest: strings.ToLower(w.text)}

		// The first part is always a key.
		if isRegexp && i > 0 {
			p.re, patternErr = compileRegexp(w, pyre.IgnoreCase)
			usable = usable || patternErr == nil
		}

		if i+1 < len(keys) {
			p.next = &parts[i+1]
			w = w.from(len(key) + len(delimiter))
		}
	}

	if !usable {
		return nil, patternErr
	}
	return lookup{kind, &parts[0]}, nil
}

func (l lookup) readsGrains() bool { return l.kind == Grain || l.kind == GrainPCRE }

func (l lookup) match(a Agent) (bool, error) {
	data := a.Pillar
	if l.readsGrains() {
		data = a.Grains
	}

	dict := (*value.Dict)(data)
	if dict.Len() == 0 {
		return false, nil
	}

	s := search{kind: l.kind}
	found := s.fromRoot(dict, l.first)
	return found && s.err == nil, s.err
}

// search is one lookup in one agent's data. Each method asks whether the expression, from p on, fits a value.
type search struct {
	kind Type
	err  error // from a regular expression that ran out of time
}

// fromRoot needs p to be a key: the mere presence of a top-level key is no match.
func (s *search) fromRoot(dict *value.Dict, p *part) bool {
	if p.anyKey() {
		return s.inDict(dict, p)
	}
	return s.below(dict, p)
}

// below takes p as a key or an index.
func (s *search) below(container value.Value, p *part) bool {
	if p.next == nil {
		return false
	}

	child, ok := value.Step(container, p.key)
	if !ok {
		return false
	}
	if dict, ok := child.(*value.Dict); ok {
		return dict.Len() > 0 && s.inDict(dict, p.next)
	}

	// In a list, the next part may be a key of any map among the items, the pattern for any item, or an index.
	items, _ := value.Sequence(child)
	for _, item := range items {
		if dict, ok := item.(*value.Dict); ok && s.inDict(dict, p.next) {
			return true
		}
	}
	return s.inValue(child, p.next) || p.next.isIndex && s.below(child, p.next)
}

// inDict takes p as a key that leads further, as a key that need only be present, or as "*".
func (s *search) inDict(dict *value.Dict, p *part) bool {
	if s.below(dict, p) {
		return true
	}
	if !p.anyKey() {
		return namesKey(dict, p)
	}

	// After "*", the rest may fit this map itself or any of its values.
	p = p.next
	if namesKey(dict, p) || s.fromRoot(dict, p) {
		return true
	}

	for _, child := range dict.All() {
		inner, isDict := child.(*value.Dict)
		if isDict && s.inDict(inner, p) {
			return true
		}
		if !isDict && s.inValue(child, p) {
			return true
		}
	}
	return false
}

// namesKey reports whether the rest of the expression is a key of dict. No type of target matches keys by a pattern,
// except that a lone star stands for any.
func namesKey(dict *value.Dict, p *part) bool { return p.rest == "*" || dict.Has(p.rest) }

// inValue takes p as the start of the pattern, for a scalar or for any item of a list.
func (s *search) inValue(v value.Value, p *part) bool {
	items, ok := value.Sequence(v)
	if !ok {
		return s.fits(value.Text(v), p)
	}

	for _, item := range items {
		if s.fits(value.Text(item), p) {
			return true
		}
	}
	return false
}

// fits matches one text against the rest of the expression, in either case.
func (s *search) fits(text string, p *part) bool {
	switch {
	case s.kind == PillarExact:
		return strings.EqualFold(text, p.rest)
	case s.kind == Grain || s.kind == Pillar:
		return glob.Match(p.lowerRest, strings.ToLower(text))
	case p.re == nil || s.err != nil:
		return false
	}

	var m *pyre.Match
	m, s.err = p.re.Match(text)
	return m != nil
}
