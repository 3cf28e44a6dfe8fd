package targeting

import (
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/pyre"
)

// node is a parsed expression, or part of one. A match that fails with an error is false, even under a negation.
type node interface {
	match(Agent) (bool, error)
}

type (
	anyOf    []node                 // "or"
	allOf    []node                 // "and"
	negation struct{ operand node } // "not"
	idGlob   string
	idRegexp struct{ re *pyre.Regexp }
)

func (operands anyOf) match(a Agent) (bool, error) {
	for _, operand := range operands {
		if ok, err := operand.match(a); ok || err != nil {
			return ok, err
		}
	}
	return false, nil
}

func (operands allOf) match(a Agent) (bool, error) {
	for _, operand := range operands {
		if ok, err := operand.match(a); !ok {
			return false, err
		}
	}
	return true, nil
}

func (n negation) match(a Agent) (bool, error) {
	ok, err := n.operand.match(a)
	return !ok && err == nil, err
}

func (g idGlob) match(a Agent) (bool, error) { return glob.Match(string(g), a.ID), nil }

func (r idRegexp) match(a Agent) (bool, error) {
	m, err := r.re.Match(a.ID)
	return m != nil, err
}

// idList matches the ids that it names. It keeps them in order, without repeats.
type idList struct {
	ids     []string
	members map[string]bool
}

func newIDList(ids []string) *idList {
	list := &idList{members: make(map[string]bool, len(ids))}
	for _, id := range ids {
		if id != "" && !list.members[id] {
			list.members[id] = true
			list.ids = append(list.ids, id)
		}
	}
	return list
}

func (l *idList) match(a Agent) (bool, error) { return l.members[a.ID], nil }

// appendExact adds the ids that n matches, if it spells them all out.
func appendExact(ids []string, n node) (_ []string, ok bool) {
	switch n := n.(type) {
	case *idList:
		return append(ids, n.ids...), true
	case idGlob:
		return append(ids, string(n)), !glob.HasMagic(string(n))
	case anyOf:
		for _, operand := range n {
			ids, ok = appendExact(ids, operand)
			if !ok {
				break
			}
		}
	}

	return ids, ok
}
