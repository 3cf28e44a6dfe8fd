package file

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// TemplateVars returns the argument defaults, with the argument context on top.
//
// Deprecated: merge the two fields.
func TemplateVars(c *function.Call) *value.Dict {
	return templateVars(c.Dict("defaults"), c.Dict("context"))
}
