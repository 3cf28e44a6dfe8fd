package state

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

// execution is one state whose requisites let it run.
type execution struct {
	*node
	caller     *function.Call
	scope      *scope
	declared   *Function
	signature  *function.Signature
	test, mock bool
	// watched holds the low data of the watched states that changed.
	watched []*value.Dict
	umask   *fs.FileMode
	retry   retryPolicy
	// calls counts the times that it was tried.
	calls    int
	warnings warnings
}

// prepare checks that a state can be called at all.
func (r *run) prepare(caller *function.Call, t *task, watched []*value.Dict) (*execution, error) {
	x := &execution{node: t.node, scope: r.scope, test: r.Test || t.isPreview, mock: r.Mock, watched: watched}
	var err error
	x.declared, x.signature, err = r.scope.functions.check(x.function, x.low)
	if err != nil {
		return nil, err
	}
	if pattern := Disabled(caller.Env, x.function); pattern != "" {
		return nil, fmt.Errorf("%s is disabled; to allow it, run state.enable %s", x.function, pattern)
	}
	if x.listener && !x.declared.OnWatch.Exists() {
		return nil, fmt.Errorf("%s has no way to answer a listen requisite", x.function)
	}

	if mask := text(x.low, "umask"); mask != "" {
		bits, err := strconv.ParseUint(mask, 8, 9)
		if err != nil {
			return nil, errors.New("umask must be an octal number up to 777")
		}
		x.umask = new(fs.FileMode(bits))
	}

	x.retry, err = parseRetry(x.low, x.warnings.add)
	if err != nil {
		return nil, err
	}

	for _, warning := range r.Warnings[text(x.low, "__id__")] {
		x.warnings.add(warning)
	}

	if t.isPreview {
		caller = caller.Derive(function.Overlay{Opts: value.NewDict().Set("test", value.True)})
	}
	x.caller = caller
	return x, nil
}

// Check reports why a state's low data cannot be run: an unknown function, a
// missing argument, or a keyword that brine does not implement.
func (r *Registry) Check(low *value.Dict) error {
	_, _, err := r.check(text(low, "state")+"."+text(low, "fun"), low)
	return err
}

func (r *Registry) check(name string, low *value.Dict) (*Function, *function.Signature, error) {
	f, signature, err := r.find(name)
	if err != nil {
		if sls := text(low, "__sls__"); sls != "" {
			return nil, nil, fmt.Errorf("in SLS '%s', the state function %w", sls, err)
		}
		return nil, nil, fmt.Errorf("the state function %w", err)
	}

	for _, param := range signature.Params {
		if param.Default == nil && !low.Has(param.Name) {
			return nil, nil, fmt.Errorf("%s: argument '%s' is missing", name, param.Name)
		}
	}

	for _, key := range []string{"provider", "beacon", "runas_password"} {
		if value.Truth(low.At(key)) && !declares(signature, key) {
			return nil, nil, fmt.Errorf("%s: brine does not implement the argument '%s'", name, key)
		}
	}

	if err := misspeltKeyword(f, signature, low); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", name, err)
	}
	return f, signature, nil
}

// run runs the state with its retries, and then its answer to a watch if one is due.
func (x *execution) run() Report {
	began := time.Now()
	x.logEvent(zerolog.InfoLevel).Msg("running a state")

	planner := x.declared.Plan
	if x.listener {
		planner = x.declared.OnWatch
	}
	report := x.retrying(planner)
	if x.answersWatch(report) {
		report = x.retrying(x.declared.OnWatch)
	}

	x.logEnd(report, began)
	return x.warnings.addTo(report)
}

// preview says whether the state would change anything.
func (x *execution) preview() Report {
	report := x.attempt(x.declared.Plan)
	if report.Result == Succeeded && x.answersWatch(report) {
		report.Result = Pending
	}
	return report
}

// answersWatch reports whether OnWatch is due: a watched state changed, and this one ran and changed nothing.
func (x *execution) answersWatch(own Report) bool {
	return len(x.watched) > 0 && x.declared.OnWatch.Exists() && own.Changes.Len() == 0 &&
		!own.Extra.Has("skip_watch") && x.caller.Ctx.Err() == nil
}

// attempt tries the state once: its guards, its function, and then check_cmd.
func (x *execution) attempt(planner Planner) (report Report) {
	x.calls++
	defer x.recover(&report)

	mocked := Report{Comment: "Not called, mocked"}
	reason, err := x.skipReason()
	switch {
	case errors.Is(err, errGuardNotStarted) && x.mock:
		return mocked
	case errors.Is(err, errGuardNotStarted) && x.test:
		// An earlier state may have yet to make the guard's folder or user.
		return Report{Result: Pending, Comment: "The state may run, as its guard cannot be checked yet. " + err.Error()}
	case err != nil:
		return failure(err)
	case reason != "":
		report = Report{Comment: reason, Extra: value.NewDict().Set("skip_watch", value.True)}
	case x.mock:
		return mocked
	default:
		report, err = x.call(planner)
		if err != nil {
			return failure(err)
		}
	}

	// In a test nothing has been done, and the command itself might do something.
	if !x.test && !declares(x.signature, "check_cmd") {
		x.runCheckCmd(&report)
	}
	return report
}

// recover turns a panic into the failure of one state.
func (x *execution) recover(report *Report) {
	if cause := recover(); cause != nil {
		x.caller.Env.Log.Error().Str("function", x.function).Bytes("stack", debug.Stack()).Msg("a state panicked")
		*report = failure(fmt.Errorf("an exception occurred in this state: %s: %v", x.function, cause))
	}
}

// call binds the arguments, and runs the planner. It returns an error if the function could not be called.
func (x *execution) call(planner Planner) (report Report, err error) {
	if allowed, err := x.meetsGlobalConditions(); err != nil || !allowed {
		return Report{Result: Pending, Comment: "State was not run because no global state condition holds"}, err
	}

	c := &Call{
		Call: *x.inner(), Low: x.low, Test: x.test, Watched: x.watched,
		requisites: x.requisites, scope: x.scope, declared: x.declared,
	}
	kwargs := arguments(x.low, x.signature)
	if _, err := fillSlots(&c.Call, kwargs); err != nil {
		return report, err
	}

	c.Args, err = x.signature.Bind(nil, kwargs)
	if err == nil {
		err = cmp.Or(c.screen(x.declared, x.signature), c.refuseOverride())
	}
	if err != nil {
		return report, fmt.Errorf("%s: %w", x.function, err)
	}

	// withUmask may run it on another goroutine, so it recovers for itself.
	perform := func() {
		defer x.recover(&report)
		report = c.perform(x.function, planner)
	}

	if x.umask == nil || declares(x.signature, "umask") {
		perform()
	} else {
		withUmask(*x.umask, perform)
	}

	if name, ok := kwargs.At("name").(value.Str); ok && report.Name == "" {
		report.Name = string(name)
	}
	return report, nil
}

// inner returns a call whose commands run as the state's runas user, and whose warnings are the state's.
func (x *execution) inner() *function.Call {
	ctx := function.WithWarnings(x.caller.Ctx, x.warnings.add)
	ctx = x.caller.Env.Log.WithContext(ctx) // for the tools that it runs
	if user := text(x.low, "runas"); user != "" && !strings.HasPrefix(user, slotPrefix) {
		ctx = systool.WithUser(ctx, user)
	}
	if x.umask != nil {
		ctx = systool.WithUmask(ctx, *x.umask)
	}
	return &function.Call{Ctx: ctx, Env: x.caller.Env, Job: x.caller.Job}
}
