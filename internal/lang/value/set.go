package value

// Set is a collection of distinct hashable values, in the order they were added.
type Set struct{ members Dict }

func (*Set) TypeName() string { return "set" }

// Add inserts v. It fails if v is not hashable.
func (s *Set) Add(v Value) error { return s.members.Put(v, None) }

// Has reports whether v is a member.
func (s *Set) Has(v Value) bool {
	_, ok := s.members.Lookup(v)
	return ok
}

// Delete removes v, and reports whether it was a member.
func (s *Set) Delete(v Value) bool {
	_, ok := s.members.Delete(v)
	return ok
}

// Len returns the number of members.
func (s *Set) Len() int { return s.members.Len() }

// Items returns a new slice of the members.
func (s *Set) Items() []Value { return s.members.Keys() }
