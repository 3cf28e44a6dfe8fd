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
			// A computed part may be anything, so the rest is tried around a plain word.
			target := targeting.Target{Type: targeting.Compound, Expr: strings.ReplaceAll(n.key, computed, "x")}
			for _, entry := range n.children {
				if entry.key == "match" {
					target.Type = targeting.Type(entry.text)
				}
			}
			matcher, err := targeting.Parse(target, groups)
			if fault, ok := errors.AsType[*targeting.SyntaxError](err); ok && !isComputed(n.key+string(target.Type)) {
				f.reportf(n.line, Error, "malformed target '%s': %s", fault.Expr, fault.Reason)
			} else if err == nil && f.isPillar && matcher.UsesGrains() {
				f.reportf(n.line, Warning, "this pillar is targeted by grain; a new agent chooses its first grains, so assign secrets by id")
			}
		}
	}
}
