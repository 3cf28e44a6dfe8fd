package state

import "github.com/brinemesh/brine/internal/function"

// Custom is a changing set of a site's own state functions. Its methods are those of function.Custom.
type Custom interface {
	Find(name string, builtIn bool) (*Function, error)
	Claims(name string, builtIn bool) bool
	Names() []string
}

// Extender is a function.Extensions that has state functions.
type Extender interface{ States() Custom }

// For returns the registry with the site's own state functions in env added, behind its StateGate.
func (r *Registry) For(env *function.Env) *Registry {
	r = &Registry{byName: r.byName, custom: r.custom, declarations: r.declarations.Behind(env.StateGate)}

	extender, ok := env.Extensions.(Extender)
	if !ok {
		return r
	}
	return r.With(extender.States())
}

// With returns a registry of the same built-in functions, behind custom ones.
func (r *Registry) With(custom Custom) *Registry {
	return &Registry{byName: r.byName, custom: custom, declarations: r.declarations.With(customDeclarations{custom})}
}

// customDeclarations makes a function.Custom of a Custom.
type customDeclarations struct{ Custom }

func (d customDeclarations) Find(name string, builtIn bool) (*function.Function, error) {
	f, err := d.Custom.Find(name, builtIn)
	if f == nil {
		return nil, err
	}
	return new(f.declaration()), nil
}

// Registry returns the state functions of the run.
func (c *Call) Registry() *Registry { return c.scope.functions }
