package function

import (
	"fmt"
	"maps"
	"runtime"
	"slices"

	"github.com/brinemesh/brine/internal/lang/suggest"
)

// Registry holds functions by name. It is safe for concurrent use.
type Registry struct {
	byName map[string]*Function
	custom Custom
	gate   Gate
	// providers maps a module to the site's own module that stands in for it.
	providers map[string]string
}

// NewRegistry returns a registry of the functions in the lists. It panics if a name is repeated.
func NewRegistry(lists ...[]Function) *Registry {
	r := &Registry{byName: map[string]*Function{}}
	for _, functions := range lists {
		for i, f := range functions {
			if r.byName[f.Name] != nil {
				panic(f.Name + " is declared twice")
			}
			r.byName[f.Name] = &functions[i]
		}
	}
	return r
}

// UnknownError reports a function that does not exist, or not on this platform.
type UnknownError struct{ Name, Hint string }

func (e *UnknownError) Error() string { return fmt.Sprintf("'%s' is not available.%s", e.Name, e.Hint) }

// Lookup returns a function that works on this platform, or an *UnknownError.
func (r *Registry) Lookup(name string) (*Function, error) {
	f, why := r.search(name)
	switch {
	case why != nil:
		return nil, &UnknownError{name, " " + why.Error()}
	case f == nil:
		return nil, &UnknownError{name, suggest.Hint(name, r.With(nil).Names())}
	case !f.runsHere():
		return nil, &UnknownError{name, " It does not work on " + runtime.GOOS + "."}
	}
	return f, nil
}

// search returns nil for an unknown name, with an error if custom code that did not load may have it.
func (r *Registry) search(name string) (*Function, error) {
	builtIn := r.byName[name]
	var why error

	// Code that the gate rules out is not even loaded.
	if r.custom != nil {
		why = r.refusal(name, false)
	}
	if r.custom != nil && why == nil {
		custom, err := r.fromProvider(name)
		if custom != nil || err != nil {
			return custom, err
		}

		custom, why = r.custom.Find(name, builtIn != nil)
		if custom != nil {
			return custom, nil
		}
	}

	if builtIn == nil {
		return nil, why
	}
	if refusal := r.refusal(name, true); refusal != nil {
		return nil, refusal
	}
	return builtIn, nil
}

// Has reports whether a function exists and works on this platform.
func (r *Registry) Has(name string) bool {
	f, _ := r.search(name)
	return f != nil && f.runsHere()
}

// Signature returns a function's parameters.
func (r *Registry) Signature(name string) (*Signature, error) {
	f, err := r.Lookup(name)
	if err != nil {
		return nil, err
	}
	return f.Parameters(), nil
}

// BuiltIn returns the functions that it was made with, of every platform, sorted by name.
func (r *Registry) BuiltIn() []Function {
	functions := make([]Function, 0, len(r.byName))
	for _, name := range slices.Sorted(maps.Keys(r.byName)) {
		functions = append(functions, *r.byName[name])
	}
	return functions
}

// Names returns the sorted names of the functions that work on this platform.
func (r *Registry) Names() []string {
	var names []string
	for name, f := range r.byName {
		if f.runsHere() && r.refusal(name, true) == nil {
			names = append(names, name)
		}
	}

	if r.custom != nil {
		for _, name := range r.custom.Names() {
			if r.refusal(name, false) == nil {
				names = append(names, name)
			}
		}
	}

	slices.Sort(names)
	return slices.Compact(names)
}
