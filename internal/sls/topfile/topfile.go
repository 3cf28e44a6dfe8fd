// Package topfile matches the targets of state and pillar top files.
// It takes targets and nodegroups as a template or the settings give them, and hands them to package targeting.
package topfile

import (
	"fmt"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/targeting"
)

// Subject is an agent that targets are matched against.
type Subject struct {
	ID             string
	Grains, Pillar *value.Dict
	// Nodegroups is the setting of that name.
	Nodegroups value.Value
}

// Selects reports whether a target of a top file selects the agent. entries is
// the list beneath the target, in which {match: TYPE} may name another type
// than compound.
func (s Subject) Selects(target value.Value, entries []value.Value) (bool, error) {
	kind := targeting.Compound
	for _, entry := range entries {
		if options, ok := entry.(*value.Dict); ok && options.Has("match") {
			kind = targeting.Type(value.Text(options.At("match")))
		}
	}

	matched, err := s.Matches(targeting.Target{Type: kind, Expr: value.Text(target)})
	if err != nil {
		return false, fmt.Errorf("target %s: %w", value.Repr(target), err)
	}
	return matched, nil
}

// Matches reports whether a target selects the agent.
func (s Subject) Matches(target targeting.Target) (bool, error) {
	matcher, err := targeting.Parse(target, Nodegroups(s.Nodegroups))
	if err != nil {
		return false, err
	}
	return matcher.Match(targeting.Agent{
		ID: s.ID, Grains: (*targeting.Data)(s.Grains), Pillar: (*targeting.Data)(s.Pillar),
	})
}

// Nodegroups converts the nodegroups setting.
func Nodegroups(setting value.Value) targeting.Nodegroups {
	defined, _ := setting.(*value.Dict)
	groups := make(targeting.Nodegroups, defined.Len())
	for name, definition := range defined.All() {
		groups[value.Text(name)] = value.Texts(definition)
	}
	return groups
}

// Target makes a target of a function's tgt and tgt_type arguments.
func Target(expr value.Value, kind string) targeting.Target {
	target := targeting.Target{Type: targeting.Type(kind), Expr: value.Text(expr)}
	if _, isList := value.Sequence(expr); isList && target.Type == targeting.List {
		// IDs must not be nil, so that an empty list selects nobody.
		target.Expr, target.IDs = "", append([]string{}, value.Texts(expr)...)
	}
	return target
}
