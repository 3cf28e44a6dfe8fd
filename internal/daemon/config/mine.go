package config

import (
	"slices"

	"github.com/brinemesh/brine/internal/lang/pyre"
	"github.com/brinemesh/brine/internal/lang/value"
)

// MineRules are the setting mine_get. Nil rules let every agent read every entry.
type MineRules []mineRule

type mineRule struct {
	readers *pyre.Regexp
	entries []*pyre.Regexp
}

// Readable returns those names of mine entries that an agent may read.
// It fails only if a regular expression runs out of time.
func (rules MineRules) Readable(reader string, names []string) (readable []string, err error) {
	if rules == nil {
		return names, nil
	}
	fits := func(pattern *pyre.Regexp, text string) bool {
		match, fault := pattern.Match(text)
		if fault != nil {
			err = fault
		}
		return match != nil
	}

	var granted []*pyre.Regexp
	for _, rule := range rules {
		if fits(rule.readers, reader) {
			granted = append(granted, rule.entries...)
		}
	}
	for _, name := range names {
		if err == nil && slices.ContainsFunc(granted, func(entry *pyre.Regexp) bool { return fits(entry, name) }) {
			readable = append(readable, name)
		}
	}
	return readable, err
}

func (c *Controller) settleMine(s *written) error {
	const key = "mine_get"
	if !s.isSet(key) {
		return nil
	}

	// As in Salt, the setting without a rule lets nobody read.
	c.MineRules = MineRules{}
	for readers, listed := range c.MineGet.All() {
		entries, ok := texts(listed)
		if !ok && !value.IsNone(listed) {
			return s.fault(key, "must give '%s' a list of mine entries, not %s", value.Text(readers), describe(listed))
		}

		var patterns []*pyre.Regexp
		for _, text := range slices.Insert(entries, 0, value.Text(readers)) {
			pattern, err := pyre.Compile(text, 0)
			if err != nil {
				return s.fault(key, "takes regular expressions, and '%s' is none: %w", text, err)
			}
			patterns = append(patterns, pattern)
		}
		c.MineRules = append(c.MineRules, mineRule{patterns[0], patterns[1:]})
	}
	return nil
}
