package bus

import "slices"

// Follows reports whether the named controller is alive, and has a follower of the ledger in its settings.
func (l *Leases) Follows(controller, follower string) bool {
	return slices.ContainsFunc(l.Members(), func(m Member) bool {
		return m.Name == controller && m.Alive && slices.Contains(m.Follows, follower)
	})
}
