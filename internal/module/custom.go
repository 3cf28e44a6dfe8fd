package module

import "github.com/brinemesh/brine/internal/value"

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
func (r *Registry) With(custom Custom) *Registry { return &Registry{byName: r.byName, custom: custom} }

// MayBeCustom reports whether a name could be that of a site's own function.
// Unlike Lookup, it never waits for code to load.
func (r *Registry) MayBeCustom(name string) bool {
	return r.custom != nil && r.custom.Claims(name, r.byName[name] != nil)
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

// SyncRequest says what to copy.
type SyncRequest struct {
	// Kinds name the tree's folders, less their underscore.
	Kinds []string
	// Envs are read in order, and a later one's file wins.
	Envs []string
	// Only and Except stand in for extmod_whitelist and extmod_blacklist. Each may be nil.
	Only, Except *value.Dict
}

// Synced has an entry for each kind that changed: the names of its new and
// changed files, such as "modules.shop". One that only lost files has no names.
type Synced map[string][]string
