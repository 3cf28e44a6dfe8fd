package function

import "github.com/brinemesh/brine/internal/lang/value"

// Custom is a changing set of a site's own functions, which come before the
// built-in ones. It is safe for concurrent use. builtIn says that a built-in
// function has the name, so that only code which declares its module matters.
type Custom interface {
	// Find may load code. It returns nil if there is no such function, with an
	// error if it knows why.
	Find(name string, builtIn bool) (*Function, error)
	// Claims reports whether Find could return a function. It loads nothing.
	Claims(name string, builtIn bool) bool
	// Names loads everything.
	Names() []string
}

// With returns a registry of the same built-in functions, behind custom ones. Nil means none.
func (r *Registry) With(custom Custom) *Registry {
	with := *r
	with.custom = custom
	return &with
}

// Peek is Lookup without the wait for code to load. For what may be a site's
// own function it returns one that promises nothing, and cannot be run.
func (r *Registry) Peek(name string) (*Function, error) {
	if r.custom != nil && (r.providerOf(name) != "" || r.custom.Claims(name, r.byName[name] != nil)) {
		return &Function{Name: name}, nil
	}
	return r.With(nil).Lookup(name)
}

// Extensions holds a site's own code. It is safe for concurrent use.
type Extensions interface {
	// Sync copies code from the job's file tree, and puts it in service.
	Sync(c *Call, request SyncRequest) (Synced, error)
	// Reload has all code loaded afresh when it is next used.
	Reload()
	// RunPython returns what run() returns in a Python source, whose globals include vars.
	RunPython(c *Call, name, source string, vars *value.Dict) (value.Value, error)
}
