package targeting

// MatchWithoutPillar is Match for an agent whose pillar is not known. decided is
// false if the answer may depend on that pillar.
func (m *Matcher) MatchWithoutPillar(a Agent) (matched, decided bool, err error) {
	return matchWithoutPillar(m.root, a)
}

func matchWithoutPillar(n node, a Agent) (matched, decided bool, err error) {
	switch n := n.(type) {
	case anyOf:
		return firstThatIs(true, n, a)
	case allOf:
		return firstThatIs(false, n, a)
	case negation:
		matched, decided, err = matchWithoutPillar(n.operand, a)
		return decided && !matched, decided, err
	case lookup:
		if n.kind != Grain && n.kind != GrainPCRE {
			return false, false, nil
		}
	}

	matched, err = n.match(a)
	return matched, err == nil, err
}

// firstThatIs answers for operands of which one with the decisive answer settles the whole.
func firstThatIs(decisive bool, operands []node, a Agent) (matched, decided bool, err error) {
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
