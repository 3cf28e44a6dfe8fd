package function

import (
	"maps"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Delegate runs a function in another process.
type Delegate func(c *Call, name string, args []value.Value, kwargs *value.Dict) (value.Value, error)

// Delegating returns a registry whose built-in functions that are OnlyInAgent go to a delegate. They keep their
// parameters and docs, and a site's own function still comes first.
func (r *Registry) Delegating(delegate Delegate) *Registry {
	with := *r
	with.byName = maps.Clone(r.byName)

	for name, f := range r.byName {
		if f.Where != OnlyInAgent {
			continue
		}

		delegated := *f
		delegated.Run.run = func(c *Call) (value.Value, error) {
			args, kwargs := c.Args.unbind()
			return delegate(c, name, args, kwargs)
		}
		with.byName[name] = &delegated
	}
	return &with
}

// unbind returns arguments that would bind as these did. It leaves out the keywords that have been ignored.
func (a *Args) unbind() (args []value.Value, kwargs *value.Dict) {
	kwargs = value.NewDict()
	for i, param := range a.signature.Params {
		switch given := a.given[i]; {
		case given == nil:
		case len(a.Rest) > 0 && !param.KeywordOnly:
			args = append(args, given)
		default:
			kwargs.Set(param.Name, given)
		}
	}

	if a.signature.ExtraUse != "" {
		kwargs.Update(a.Extra)
	}
	return append(args, a.Rest...), kwargs
}
