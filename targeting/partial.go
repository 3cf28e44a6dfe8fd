package targeting

// MatchWithoutPillar is Match for an agent whose pillar is not known. decided is
// false if the answer may depend on that pillar.
func (m *Matcher) MatchWithoutPillar(a Agent) (matched, decided bool, err error) {
	return matchWithoutPillar(m.root, a)
}

func matchWithoutPillar(n node, a Agent) (matched, decided bool, err error) {
	switch n := n.(type) {
	case anyOf:
		return matchOperands(n, a, true)
	case allOf:
		return matchOperands(n, a, false)
	case negation:
		matched, decided, err = matchWithoutPillar(n.operand, a)
		return decided && !matched, decided, err
	case lookup:
		if !n.readsGrains() {
			return false, false, nil
		}
	}

	matched, err = n.match(a)
	return matched, err == nil, err
}

// matchOperands is matchWithoutPillar for "or", where decisive is true, and for "and", where it is false. One operand
// with the decisive answer settles the whole, whatever the undecided ones would say.
func matchOperands(operands []node, a Agent, decisive bool) (matched, decided bool, err error) {
	allDecided := true
	for _, operand := range operands {
		matched, decided, err := matchWithoutPillar(operand, a)
		if err != nil || decided && matched == decisive {
			return matched, decided, err
		}
		allDecided = allDecided && decided
	}

	return allDecided && !decisive, allDecided, nil
}
