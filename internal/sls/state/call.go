package state

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Call is one invocation of a state function. The embedded call holds its
// arguments, and reaches execution functions through Invoke.
type Call struct {
	function.Call
	// Low is the state as compiled: its arguments, its requisites, and state,
	// fun, __id__, __sls__ and __env__. Do not change it.
	Low *value.Dict
	// Test is true when the plan will not be applied. It is for the few checks
	// that are lenient then, such as for a user that an earlier state would add.
	Test bool
	// Watched holds the low data of the watched states that changed.
	Watched []*value.Dict

	declared   *Function
	requisites []requisite
	scope      *scope
	cleanups   []func()
}

// scope is what the states of one run share.
type scope struct {
	functions *Registry
	lowstate  []*value.Dict
	shared    sync.Map // by reflect.Type
}

// Shared returns the run's one T, which starts as the zero value. Parallel
// states may use it at once, so T needs a lock of its own.
func Shared[T any](c *Call) *T {
	stored, _ := c.scope.shared.LoadOrStore(reflect.TypeFor[T](), new(T))
	shared, _ := stored.(*T)
	return shared
}

// Lowstate returns the low data of every state in the run. Do not change it.
func (c *Call) Lowstate() []*value.Dict { return c.scope.lowstate }

// Requisites returns the tags of the states that this one directly depends on.
func (c *Call) Requisites() (tags []string) {
	for _, r := range c.requisites {
		for _, target := range r.targets {
			tags = append(tags, target.tag)
		}
	}
	return tags
}

// ID returns the state's id.
func (c *Call) ID() string { return text(c.Low, "__id__") }

// SLS returns the name of the SLS that declares the state, if one does.
func (c *Call) SLS() string { return text(c.Low, "__sls__") }

// Saltenv returns the environment in which the state's salt:// files are found.
func (c *Call) Saltenv() string { return c.SaltenvOf(c.Low) }

// SaltenvOf is Saltenv for any state of the run, given its low data.
func (c *Call) SaltenvOf(low *value.Dict) string {
	old := ""
	if low.Has("env") {
		_, signature, err := c.scope.functions.find(text(low, "state") + "." + text(low, "fun"))
		if err == nil {
			old = oldSaltenv(low, signature)
		}
	}
	return c.Call.Saltenv(cmp.Or(text(low, "saltenv"), old, text(low, "__env__")))
}

// oldSaltenv returns the environment that a state names with "env", as it did before there was saltenv.
func oldSaltenv(low *value.Dict, signature *function.Signature) string {
	if name, ok := low.At("env").(value.Str); ok && signature.Extra != "" && !declares(signature, "env") {
		return string(name)
	}
	return ""
}

// text returns a key's value as text, which is empty for None.
func text(d *value.Dict, key string) string {
	if v := d.At(key); !value.IsNone(v) {
		return value.Text(v)
	}
	return ""
}

// Overridden reports whether a site's own code replaces the execution module whose work the state does. A state that
// declares FollowsOverride must then call that module's functions, through Invoke, as Salt's state does.
func (c *Call) Overridden() bool { return c.Env.Functions.Override(c.declared.Uses) != "" }

// refuseOverride fails a state that would bypass a site's own module.
func (c *Call) refuseOverride() error {
	if c.declared.FollowsOverride {
		return nil
	}
	if by := c.Env.Functions.Override(c.declared.Uses); by != "" {
		return fmt.Errorf("%s replaces the built-in module %s, and this state cannot work through it. "+
			"Rename that module, or give the site a state module of its own too", by, c.declared.Uses)
	}
	return nil
}

// Defer has cleanup run when the state ends, whether or not its plan is applied.
func (c *Call) Defer(cleanup func()) { c.cleanups = append(c.cleanups, cleanup) }

// PlanOf returns the plan of another state function, as a part of this state.
func (c *Call) PlanOf(name string, kwargs *value.Dict) (Plan, error) {
	f, signature, err := c.scope.functions.find(name)
	if err != nil {
		return Plan{}, err
	}

	inner := &Call{Call: c.Call, Low: c.Low, Test: c.Test, scope: c.scope, declared: f}
	inner.Args, err = signature.Bind(nil, kwargs)
	if err == nil {
		err = cmp.Or(inner.screen(f, signature), inner.refuseOverride())
	}
	if err != nil {
		return Plan{}, fmt.Errorf("%s: %w", name, err)
	}

	c.Defer(inner.cleanUp)
	return f.Plan.plan(inner)
}

func (c *Call) cleanUp() {
	for _, cleanup := range slices.Backward(c.cleanups) {
		cleanup()
	}
}

// find returns a state function and its parameters. A site's own replaces the built-in one.
func (r *Registry) find(name string) (*Function, *function.Signature, error) {
	if r.custom != nil {
		if f, _ := r.custom.Find(name, r.byName[name] != nil); f != nil {
			return f, f.Plan.shape.Signature(), nil
		}
	}

	signature, err := r.declarations.Signature(name)
	if err == nil && r.byName[name] == nil {
		err = &function.UnknownError{Name: name, Hint: " Its module was being loaded again."}
	}
	return r.byName[name], signature, err
}

// Call runs one state function alone, without requisites or conditions. low
// holds its arguments.
func (r *Registry) Call(caller *function.Call, name string, low *value.Dict, test bool) (report Report) {
	r = r.For(caller.Env)
	f, signature, err := r.check(name, low)
	if err != nil {
		return failure(err)
	}

	x := &execution{
		node: &node{low: low, function: name}, caller: caller, declared: f, signature: signature, test: test,
		scope: &scope{functions: r, lowstate: []*value.Dict{low}},
	}

	report, err = x.call(f.Plan)
	if err != nil {
		report = failure(err)
	}
	return x.warnings.addTo(report)
}

func failure(err error) Report { return Report{Result: Failed, Comment: err.Error()} }

// perform plans, and applies the plan unless this is a test.
func (c *Call) perform(name string, planner Planner) (report Report) {
	defer c.cleanUp()

	plan, err := planner.plan(c)
	report = plan.Report
	if err == nil && plan.Apply != nil && !c.Test {
		report, err = plan.Apply()
	}
	if _, ok := errors.AsType[*function.ArgumentError](err); ok {
		err = fmt.Errorf("%s: %w", name, err)
	}
	if err != nil {
		report.Result, report.Comment = Failed, err.Error()
	}
	return report
}

// arguments picks from low data what a function is passed.
func arguments(low *value.Dict, signature *function.Signature) *value.Dict {
	kwargs := value.NewDict()
	for key, v := range low.All() {
		name := value.Text(key)
		if !IsKeyword(name) || declares(signature, name) {
			kwargs.Set(name, value.Clone(v))
		}
	}
	return kwargs
}

func declares(signature *function.Signature, name string) bool {
	return slices.ContainsFunc(signature.Params, func(p function.Param) bool { return p.Name == name })
}
