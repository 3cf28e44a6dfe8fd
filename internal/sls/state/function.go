// Package state declares state functions and runs compiled states.
//
// A state function has one shape: it works out what would change and returns a
// Plan. Under test=True the plan is reported; otherwise it is applied.
//
// [Engine.Run] takes the low data that package compile gives, and returns each state's result. On the way it
//
//   - resolves the requisites into a graph (graph.go),
//   - walks that depth first, so that a state starts after all that it depends on (walk.go),
//   - decides from their results whether the state runs (requisites.go),
//   - checks its guards (conditions.go), calls its function (execute.go) and perhaps tries again (retry.go),
//   - and at the end runs the listeners (listen.go).
package state

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Function declares one state function.
type Function struct {
	// Name is the dotted name, such as "file.managed".
	Name string
	// Doc is a one-sentence summary, then a blank line and any detail.
	Doc string
	// Plan works out what would change, and changes nothing. An error fails the state, with its text as the comment.
	//
	// Requisites and the other keywords that every state takes are passed only if its struct declares them. A
	// function that declares check_cmd runs it itself.
	Plan Planner
	// OnWatch is Salt's mod_watch. It plans the answer to a watch or listen requisite that saw changes, when Plan
	// itself led to none. It takes the same struct as Plan. Without it, watch acts as require.
	OnWatch Planner

	// Platforms holds the GOOS values on which it works. Empty means those of its module, or else all.
	Platforms []string
	// Relays says that its further keywords are another function's arguments.
	Relays bool
	// Uses names the execution module whose work it does, if any. Its module fills this in.
	Uses string
	// FollowsOverride says that it works through a site's own module when [Call.Overridden] reports one. Any other
	// state fails then, since it would go round the code that the site wants run.
	FollowsOverride bool
}

// Planner is a state's code, with the parameters that it takes.
type Planner struct {
	shape *function.Shape
	plan  func(*Call) (Plan, error)
}

// With returns the Planner for code that takes its arguments as a struct. See [function.With] for the struct.
func With[A any](plan func(*Call, A) (Plan, error), options ...function.Option) Planner {
	shape := function.ShapeOf[A](options...)
	return Planner{shape, func(c *Call) (Plan, error) {
		var args A
		shape.Fill(&c.Args, &args)
		return plan(c, args)
	}}
}

// Dynamic returns the Planner for code whose parameters are known only at run time.
func Dynamic(signature *function.Signature, plan func(*Call, *function.Args) (Plan, error)) Planner {
	return Planner{function.FixedShape(signature), func(c *Call) (Plan, error) { return plan(c, &c.Args) }}
}

// Exists is false for the zero Planner.
func (p Planner) Exists() bool { return p.plan != nil }

// Shape returns its parameters.
func (p Planner) Shape() *function.Shape { return p.shape }

// declaration returns its name, parameters and docs, as a function that cannot be run.
func (f *Function) declaration() function.Function {
	return function.Function{
		Name: f.Name, Doc: f.Doc, Platforms: f.Platforms, Run: function.Handler{Shape: f.Plan.shape},
	}
}

// Registry holds state functions by name. It is safe for concurrent use.
type Registry struct {
	byName       map[string]*Function
	custom       Custom
	declarations *function.Registry
}

// NewRegistry returns a registry of the functions in the lists. It panics if a name is repeated.
func NewRegistry(lists ...[]Function) *Registry {
	r := &Registry{byName: map[string]*Function{}}
	var declarations []function.Function
	for _, functions := range lists {
		for _, f := range functions {
			r.byName[f.Name] = &f
			declarations = append(declarations, f.declaration())
		}
	}

	r.declarations = function.NewRegistry(declarations)
	return r
}

// BuiltIn returns the built-in state function of a name, or nil.
func (r *Registry) BuiltIn(name string) *Function { return r.byName[name] }

// Declarations returns the names, parameters and docs. They cannot be run.
func (r *Registry) Declarations() *function.Registry { return r.declarations }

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
