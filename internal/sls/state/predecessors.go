package state

import "github.com/brinemesh/brine/internal/lang/value"

// Predecessors returns the low data of the states that this one's requisites name, in whatever way, and of those that
// they in turn depend on. Do not change it.
func (c *Call) Predecessors() (direct, indirect []*value.Dict) {
	self, seen := Tag(c.Low), map[*node]bool{}
	var found []*node
	add := func(requisites []requisite) {
		for _, r := range requisites {
			for _, target := range r.targets {
				if !seen[target] && target.tag != self {
					seen[target] = true
					found = append(found, target)
				}
			}
		}
	}

	add(c.requisites)
	directCount := len(found)

	// found grows as it is walked.
	for i := 0; i < len(found); i++ {
		add(found[i].requisites)
	}

	lows := make([]*value.Dict, len(found))
	for i, n := range found {
		lows[i] = n.low
	}
	return lows[:directCount:directCount], lows[directCount:]
}
