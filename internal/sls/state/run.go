package state

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Engine runs low data: a list of plain dictionaries, one for each state, in order.
//
// States run one at a time on the caller's goroutine, except for those marked
// parallel. The hooks are never called at the same time as each other.
type Engine struct {
	Functions *Registry
	// Test reports each plan and applies none. Mock does not even plan.
	Test, Mock bool
	// Failhard stops the run at the first failure of a state that does not say otherwise.
	Failhard bool
	// Only, if set, limits the run to the states with this id and their requisites.
	Only string
	// Warnings holds, by id, what the compiler has to say in the returns of states.
	Warnings map[string][]string
	// Known holds, by tag, the results of an earlier attempt at the same run.
	// Those states are not run again, and no hook is called for them.
	Known *value.Dict
	// Before is called ahead of each state that its requisites let run, and
	// After with every new result, which it must not change. An error from
	// either stops the run. Each may be nil.
	Before func(tag string, low *value.Dict) error
	After  func(tag string, low, result *value.Dict) error
	// ReloadPillar serves reload_pillar: it returns a new pillar for the states that follow.
	ReloadPillar func() (*value.Dict, error)
}

// Refusal is an error of the Before hook that fails one state, and lets the run go on.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Outcome is how a run ended.
type Outcome struct {
	// Results holds each state's return by its tag, in running order.
	Results *value.Dict
	// Failed is true if a state failed and no onfail_stop: False state made up for it.
	Failed bool
	// Stopped is why the run was cut short: the context's cause, or a hook's error.
	Stopped error
}

// run is one call of Engine.Run. Only the goroutine of that call walks the
// graph. A parallel state's goroutine touches its own task, and what mu guards.
type run struct {
	*Engine
	*graph
	ctx      context.Context
	scope    *scope
	parallel sync.WaitGroup
	// order holds the states that have a result or will get one, and count is the next __run_num__.
	order []*node
	count int

	mu         sync.Mutex // also held while a hook runs
	caller     *function.Call
	failedHard bool
	stopped    error
}

// Run runs the states with the caller's context, environment and job. When the
// context ends, it starts no further state, and reports on those that it did start.
func (e *Engine) Run(caller *function.Call, lowstate []*value.Dict) Outcome {
	r := &run{
		Engine: e, ctx: caller.Ctx, caller: caller,
		scope: &scope{functions: e.Functions.For(caller.Env), lowstate: lowstate},
	}
	r.graph = newGraph(lowstate, value.Items(caller.Env.Settings.DisabledRequisites))
	r.adoptKnown(r.nodes)

	for _, n := range r.nodes {
		if e.Only == "" || text(n.low, "__id__") == e.Only {
			r.runWithRequisites(&n.real)
		}
	}
	r.parallel.Wait()

	// What changed before a hard failure still gets its listeners.
	r.failedHard = false
	if e.Only == "" {
		r.notifyListeners()
	}
	r.parallel.Wait()

	return r.outcome()
}

// adoptKnown takes over the known results of the states.
func (r *run) adoptKnown(nodes []*node) {
	for _, n := range nodes {
		if result, ok := r.Known.At(n.tag).(*value.Dict); ok {
			n.real.phase, n.real.result = started, result
			n.preview.phase, n.preview.result = started, result
			n.real.withheld = !r.Test && n.real.verdict() == Pending && len(n.targets("prerequired")) > 0
			r.order = append(r.order, n)
			r.count = max(r.count, runNumber(result)+1)
			r.failedHard = r.failedHard || r.failsHard(n)
		}
	}
}

func runNumber(result *value.Dict) int {
	number, _ := result.At("__run_num__").(value.Int)
	return int(number)
}

// failsHard reports whether a state's result stops the run.
func (r *run) failsHard(n *node) bool {
	hard := r.Failhard
	if own, ok := n.low.Get("failhard"); ok {
		hard = value.Truth(own)
	}
	return hard && !r.Test && ResultOf(n.real.result.At("result")) == Failed
}

// halted reports whether no further state may start.
func (r *run) halted() bool {
	r.mu.Lock()
	defer r.mu.Unlock()

	if r.stopped == nil {
		r.stopped = context.Cause(r.ctx)
	}
	return r.failedHard || r.stopped != nil
}

// markStarted marks a task as started, and returns its number in the run.
func (r *run) markStarted(t *task) int {
	t.phase = started
	if t.isPreview {
		return 0
	}
	r.order = append(r.order, t.node)
	r.count++
	return r.count - 1
}

// finishWithoutCall settles a task without calling its function.
func (r *run) finishWithoutCall(t *task, report Report) {
	r.finish(t, t.node.resultOf(report, r.markStarted(t), time.Now()))
}

// start runs a task whose requisites have all been started.
func (r *run) start(t *task) {
	n, d := t.node, t.decide()
	if r.halted() {
		t.phase = notStarted
		return
	}
	if d.instead != nil {
		t.withheld = d.withheld
		r.finishWithoutCall(t, *d.instead)
		return
	}

	caller, err := r.askBeforeHook(t)
	if refusal, refused := errors.AsType[Refusal](err); refused {
		r.finishWithoutCall(t, failure(refusal))
		return
	}
	if err != nil {
		t.phase = notStarted
		return
	}

	number, began := r.markStarted(t), time.Now()
	x, err := r.prepare(caller, t, d.watched)
	switch {
	case err != nil:
		// Salt gives a state that cannot be called no id and no SLS.
		r.finish(t, bareResult(n.low.At("name"), err.Error(), number))
	case t.isPreview:
		r.finish(t, n.resultOf(x.preview(), number, began))
	case value.Truth(n.low.At("parallel")) && !r.Mock:
		t.done = make(chan struct{})
		x.caller = caller.Derive(function.Overlay{})
		r.parallel.Go(func() {
			defer close(t.done)
			report := r.reload(x, x.run())
			report.Extra = report.Extra.Copy().Set("__parallel__", value.True)
			r.finish(t, n.resultOf(report, number, began))
		})
	default:
		report := r.reload(x, x.run())
		// Salt counts each attempt, and each answer to a watch.
		r.count += x.calls - 1
		r.finish(t, n.resultOf(report, r.count-1, began))
	}
}

// askBeforeHook asks the Before hook, and returns the call within which the task runs.
func (r *run) askBeforeHook(t *task) (*function.Call, error) {
	r.mu.Lock()
	defer r.mu.Unlock()

	if r.Before != nil && !t.isPreview && r.stopped == nil {
		err := r.Before(t.node.tag, t.node.low)
		if _, refused := errors.AsType[Refusal](err); refused {
			return nil, err
		}
		r.stopped = err
	}
	return r.caller, r.stopped
}

// finish gives a task its result, and tells the After hook.
func (r *run) finish(t *task, result *value.Dict) {
	t.result = result
	if t.isPreview {
		return
	}

	r.mu.Lock()
	defer r.mu.Unlock()

	r.failedHard = r.failedHard || r.failsHard(t.node)
	if r.After != nil {
		err := r.After(t.node.tag, t.node.low, result)
		if r.stopped == nil {
			r.stopped = err
		}
	}
}

// reload serves reload_modules, reload_grains and reload_pillar. If one fails,
// so does the state, and the run stops: later states would see stale data.
func (r *run) reload(x *execution, own Report) (report Report) {
	report = own
	defer x.recover(&report)

	grains, pillar := value.Truth(x.low.At("reload_grains")), value.Truth(x.low.At("reload_pillar"))
	changed := own.Changes.Len() > 0 && !x.test
	if value.Truth(x.low.At("force_reload_modules")) || changed && value.Truth(x.low.At("reload_modules")) {
		x.caller.Env.Extensions.Reload()
	}
	if !grains && !pillar {
		return report
	}

	r.mu.Lock()
	defer r.mu.Unlock()

	var err error
	if grains {
		err = r.caller.Env.Grains.Refresh(r.ctx)
	}
	if err == nil && pillar && r.ReloadPillar != nil {
		var fresh *value.Dict
		fresh, err = r.ReloadPillar()
		r.caller = r.caller.Derive(function.Overlay{Pillar: fresh})
	}
	if err != nil {
		report.Result = Failed
		report.Comment = fmt.Sprintf("%s\nThe reload after this state failed: %v", report.Comment, err)
		r.failedHard = true
	}

	return report
}

// resultOf returns a state's return, with its keys in Salt's order.
func (n *node) resultOf(report Report, number int, began time.Time) *value.Dict {
	name := n.low.At("name")
	if report.Name != "" {
		name = value.Str(report.Name)
	}

	milliseconds := float64(time.Since(began).Microseconds()) / 1000
	return value.NewDict().
		Set("name", name).
		Set("changes", report.Changes.Copy()).
		Set("result", report.Result.Value()).
		Set("comment", value.Str(report.Comment)).
		Update(report.Extra).
		Set("__sls__", n.low.At("__sls__")).
		Set("__run_num__", value.Int(number)).
		Set("start_time", value.Str(began.Format("15:04:05.000000"))).
		Set("duration", value.Float(milliseconds)).
		Set("__id__", n.low.At("__id__"))
}

// bareResult returns a failure without an id, an SLS or times.
func bareResult(name value.Value, comment string, number int) *value.Dict {
	return value.NewDict().Set("name", name).Set("changes", value.NewDict()).Set("result", value.False).
		Set("comment", value.Str(comment)).Set("__run_num__", value.Int(number))
}

func (r *run) outcome() Outcome {
	slices.SortStableFunc(r.order, func(a, b *node) int { return runNumber(a.real.result) - runNumber(b.real.result) })

	// A failure does not count if a state with onfail_stop: False has answered it, and succeeded.
	rescued := map[*node]bool{}
	for _, n := range r.order {
		if n.low.At("onfail_stop") == value.False && n.real.verdict() == Succeeded && !n.real.skipped() {
			for _, target := range n.targets("onfail", "onfail_any", "onfail_all") {
				rescued[target] = true
			}
		}
	}

	outcome := Outcome{Results: value.NewDict(), Stopped: r.stopped}
	for _, n := range r.order {
		outcome.Results.Set(n.tag, n.real.result)
		outcome.Failed = outcome.Failed || n.real.verdict() == Failed && !rescued[n]
	}
	return outcome
}

// Disabled returns the entry of the state_runs_disabled grain that forbids a
// state function or an SLS, or "".
func Disabled(env *function.Env, name string) string {
	for _, pattern := range value.Texts(env.Grains.All().At("state_runs_disabled")) {
		if glob.Match(pattern, name) {
			return pattern
		}
	}
	return ""
}
