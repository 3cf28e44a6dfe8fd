// Package module declares callable functions, binds their arguments and runs
// them by Salt's rules. Execution functions and runners are both declared as
// a Function, and that one declaration also feeds sys.doc and completion.
package module

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"

	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/internal/value"
)

// Function declares one callable function.
type Function struct {
	// Name is the dotted name, such as "cmd.run".
	Name string
	// Params lists the parameters in Salt's order; see ParseSignature.
	Params string
	// Signature stands in for Params in a Custom function.
	Signature *Signature
	// Doc is a one-sentence summary, then a blank line and any detail.
	Doc string
	// Platforms holds the GOOS values on which it works. Empty means all.
	Platforms []string
	// ReadOnly promises that it changes nothing, so it may run twice.
	ReadOnly bool
	// Relays says that its further keywords are another function's arguments, so that test=True is for that one to judge.
	Relays bool
	// Immediate lets it run when every job slot is taken. It must be quick.
	Immediate bool
	// Resumable marks a runner that stores its own progress, so that another controller may call it again.
	Resumable bool
	// Outputter names the outputter that suits its result, if not the default.
	Outputter string
	Run       func(*Call) (value.Value, error)
}

// Registry holds functions by name. It is safe for concurrent use.
type Registry struct {
	byName map[string]*declared
	custom Custom
	gate   Gate
}

type declared struct {
	Function
	// signature is parsed on first use, to keep start-up short.
	signature func() (*Signature, error)
}

// NewRegistry returns a registry of the functions in the modules.
func NewRegistry(modules ...[]Function) *Registry {
	r := &Registry{byName: map[string]*declared{}}
	for _, functions := range modules {
		for _, f := range functions {
			r.byName[f.Name] = &declared{f, sync.OnceValues(func() (*Signature, error) { return ParseSignature(f.Params) })}
		}
	}
	return r
}

// UnknownError reports a function that does not exist, or not on this platform.
type UnknownError struct{ Name, Hint string }

func (e *UnknownError) Error() string { return fmt.Sprintf("'%s' is not available.%s", e.Name, e.Hint) }

func (r *Registry) find(name string) (*declared, error) {
	switch f, why := r.search(name); {
	case why != nil:
		return nil, &UnknownError{name, " " + why.Error()}
	case f == nil:
		return nil, &UnknownError{name, suggest.Hint(name, r.With(nil).Names())}
	case !f.runsHere():
		return nil, &UnknownError{name, " It does not work on " + runtime.GOOS + "."}
	default:
		return f, nil
	}
}

// search returns nil for an unknown name, with an error if custom code that did not load may have it.
func (r *Registry) search(name string) (*declared, error) {
	builtIn := r.byName[name]
	var why error
	// Code that the gate rules out is not even loaded.
	if r.custom != nil {
		if why = r.refusal(name, false); why == nil {
			var custom *Function
			if custom, why = r.custom.Find(name, builtIn != nil); custom != nil {
				return &declared{*custom, func() (*Signature, error) { return custom.Signature, nil }}, nil
			}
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

func (f *Function) runsHere() bool {
	return len(f.Platforms) == 0 || slices.Contains(f.Platforms, runtime.GOOS)
}

// Lookup returns a function that works on this platform, or an *UnknownError.
func (r *Registry) Lookup(name string) (*Function, error) {
	f, err := r.find(name)
	if err != nil {
		return nil, err
	}
	return &f.Function, nil
}

// Signature returns a function's parameters.
func (r *Registry) Signature(name string) (*Signature, error) {
	f, err := r.find(name)
	if err != nil {
		return nil, err
	}
	return f.signature()
}

// BuiltIn returns the functions that it was made with, of every platform, sorted by name.
func (r *Registry) BuiltIn() []Function {
	functions := make([]Function, 0, len(r.byName))
	for _, name := range slices.Sorted(maps.Keys(r.byName)) {
		functions = append(functions, r.byName[name].Function)
	}
	return functions
}

// Names returns the sorted names of the functions that work on this platform.
func (r *Registry) Names() []string {
	names := slices.DeleteFunc(slices.Collect(maps.Keys(r.byName)), func(name string) bool { return !r.byName[name].runsHere() || r.refusal(name, true) != nil })
	if r.custom != nil {
		names = append(names, slices.DeleteFunc(r.custom.Names(), func(name string) bool { return r.refusal(name, false) != nil })...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
