// Package state declares state functions and runs compiled states.
//
// A state function has one shape: it works out what would change and returns a
// Plan. Under test=True the plan is reported; otherwise it is applied.
package state

import (
	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/value"
)

// Function declares one state function.
type Function struct {
	// Name is the dotted name, such as "file.managed".
	Name string
	// Params lists the parameters; see module.ParseSignature. Where Salt's
	// function has **kwargs and so ignores unknown arguments, declare **kwargs too.
	//
	// Requisites and other keywords that every state takes are passed only if
	// they are declared. A function that declares check_cmd runs it itself.
	Params string
	// Signature stands in for Params in a Custom function.
	Signature *module.Signature
	// Doc is a one-sentence summary, then a blank line and any detail.
	Doc string
	// Platforms holds the GOOS values on which it works. Empty means all.
	Platforms []string
	// Relays says that its further keywords are another function's arguments.
	Relays bool
	// Plan works out what would change, and changes nothing. An error fails the
	// state, with its text as the comment.
	Plan Planner
	// OnWatch is Salt's mod_watch. It plans the answer to a watch or listen
	// requisite that saw changes, when Plan itself led to none. Without it,
	// watch acts as require.
	OnWatch Planner
}

// Planner works out what a state would change.
type Planner func(*Call) (Plan, error)

// Registry holds state functions by name. It is safe for concurrent use.
type Registry struct {
	byName       map[string]*Function
	custom       Custom
	declarations *module.Registry
}

// NewRegistry returns a registry of the functions in the modules.
func NewRegistry(modules ...[]Function) *Registry {
	r := &Registry{byName: map[string]*Function{}}
	var declarations []module.Function
	for _, functions := range modules {
		for i, f := range functions {
			r.byName[f.Name] = &functions[i]
			declarations = append(declarations, module.Function{Name: f.Name, Params: f.Params, Doc: f.Doc, Platforms: f.Platforms})
		}
	}
	r.declarations = module.NewRegistry(declarations)
	return r
}

// Declarations returns the names, parameters and docs. They cannot be run.
func (r *Registry) Declarations() *module.Registry { return r.declarations }

// Result is a state's verdict.
type Result int

// The verdicts, which Salt reports as True, False and None.
const (
	Succeeded Result = iota
	Failed
	// Pending is the verdict under test=True on a state that would change something.
	Pending
)

// Value returns the verdict as Salt reports it.
func (r Result) Value() value.Value {
	if r == Pending {
		return value.None
	}
	return value.Bool(r == Succeeded)
}

// ResultOf reads True, False or None as a verdict.
func ResultOf(v value.Value) Result {
	switch {
	case value.IsNone(v):
		return Pending
	case value.Truth(v):
		return Succeeded
	}
	return Failed
}

// Report is what a state says of itself.
type Report struct {
	Result Result
	// Changes is nil or empty if there are none.
	Changes *value.Dict
	Comment string
	// Name replaces the state's name in its return, unless it is empty.
	Name string
	// Extra holds further keys for the return.
	Extra *value.Dict
}

// Done returns the report of a state that succeeded.
func Done(comment string, changes *value.Dict) Report {
	return Report{Comment: comment, Changes: changes}
}

// Plan is what a state would do.
type Plan struct {
	// Report is the state's answer under test=True, and also when Apply is nil.
	Report
	// Apply makes the change. An error fails the state and becomes its comment;
	// the changes in the report beside it are kept.
	Apply func() (Report, error)
}

// Unchanged returns the plan of a state that has nothing to do.
func Unchanged(comment string) Plan { return Plan{Report: Report{Comment: comment}} }

// Change returns the plan of a state that has work to do. The comment and the
// changes are what test=True reports.
func Change(comment string, changes *value.Dict, apply func() (Report, error)) Plan {
	return Plan{Report{Result: Pending, Comment: comment, Changes: changes}, apply}
}
