package check

import (
	"errors"
	"strings"

	"github.com/brinemesh/brine/internal/sls/topfile"
	"github.com/brinemesh/brine/targeting"
)

// top checks the targets of a top file.
func (f *file) top(root *node) {
	groups := topfile.Nodegroups(f.settings.Nodegroups)
	for _, env := range root.children {
		for _, n := range env.children {
			if env.key == "include" || n.key == "" {
				continue
			}

			target := targetOf(n)
			matcher, err := targeting.Parse(target, groups)
			fault, malformed := errors.AsType[*targeting.SyntaxError](err)
			switch {
			case malformed && !isComputed(n.key) && !isComputed(string(target.Type)):
				f.reportf(n.line, Error, "malformed target '%s': %s", fault.Expr, fault.Reason)
			case err == nil && f.isPillar && matcher.UsesGrains():
				f.reportf(n.line, Warning, "this pillar is targeted by grain; "+
					"a new agent chooses its first grains, so assign secrets by id")
			}
		}
	}
}

// targetOf reads an entry of a top file. A computed part may be anything, so a plain word stands in for it.
func targetOf(n *node) targeting.Target {
	target := targeting.Target{Type: targeting.Compound, Expr: strings.ReplaceAll(n.key, computed, "x")}
	for _, entry := range n.children {
		if entry.key == "match" {
			target.Type = targeting.Type(entry.text)
		}
	}
	return target
}
