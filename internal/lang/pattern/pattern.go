// Package pattern matches a name as Salt does where it does not ask what kind of pattern it was given.
package pattern

import (
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/pyre"
)

// Match reports whether pattern is name itself, or matches all of it as a glob or as a regular expression.
func Match(pattern, name string) bool {
	if pattern == name || glob.Match(pattern, name) {
		return true
	}

	// Many globs are not regular expressions, so a malformed one is no error.
	expression, err := pyre.Compile(pattern, 0)
	if err != nil {
		return false
	}

	found, err := expression.FullMatch(name)
	return err == nil && found != nil
}
