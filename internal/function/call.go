package function

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Salt's retcodes for a call that failed.
const (
	RetcodeFailed      = 1
	RetcodeUnavailable = 254
)

// Call is one invocation of a function.
type Call struct {
	// Ctx ends when the job is killed or the daemon stops.
	Ctx context.Context
	Env *Env
	// Job is never nil in the Call that a function gets.
	Job *Job
	// Direct is true when a user named this function, and false when a
	// template, a state or another function calls it.
	Direct bool
	// Retcode is the call's exit status, which the function may set.
	Retcode int
	// Args are the arguments as they were bound. A function gets them as a struct, and need not look here.
	Args Args

	name, outputter string
}

// Invoke calls another function within the same job. Its retcode is dropped.
func (c *Call) Invoke(name string, args []value.Value, kwargs *value.Dict) (value.Value, error) {
	inner := &Call{Ctx: c.Ctx, Env: c.Env, Job: c.Job}
	return inner.Run(name, args, kwargs)
}

// Run binds the arguments into c, and runs the named function with it.
func (c *Call) Run(name string, args []value.Value, kwargs *value.Dict) (value.Value, error) {
	return c.runFrom(c.Env.Functions, name, args, kwargs)
}

// RunBuiltIn is Run, but passes over a site's own function of that name. What it calls in turn may be the site's.
func (c *Call) RunBuiltIn(name string, args []value.Value, kwargs *value.Dict) (value.Value, error) {
	return c.runFrom(c.Env.Functions.With(nil), name, args, kwargs)
}

func (c *Call) runFrom(functions *Registry, name string, args []value.Value, kwargs *value.Dict) (value.Value, error) {
	f, err := functions.Lookup(name)
	if err != nil {
		return value.None, err
	}
	c.Args, err = f.Parameters().Bind(args, kwargs)
	if err != nil {
		return value.None, err
	}

	c.ensureJob()
	c.name = name
	if err := c.checkExtra(f); err != nil {
		return value.None, err
	}

	c.outputter = f.Outputter
	return f.Run.run(c)
}

// Result is how a function that a user named ended.
type Result struct {
	// Value is what it returned, or the text of its error.
	Value   value.Value
	Retcode int
	// Err is nil if it ran to its end, whatever its retcode.
	Err       error
	Outputter string
}

// PanicError is a bug in a function, caught so that it fails only its own job.
type PanicError struct{ Message, Stack string }

func (e *PanicError) Error() string { return e.Message }

// Execute runs the function that a user named, and reports every failure as a Result.
func Execute(ctx context.Context, env *Env, job *Job, name string, args []value.Value, kwargs *value.Dict) (result Result) {
	call := &Call{Ctx: ctx, Env: env, Job: job, Direct: true}
	defer func() {
		if cause := recover(); cause != nil {
			result = Failure(name, &PanicError{fmt.Sprint(cause), string(debug.Stack())})
		}
	}()

	v, err := call.Run(name, args, kwargs)
	if err != nil {
		return Failure(name, err)
	}
	if call.Retcode == 0 && reportsFailure(v) {
		call.Retcode = RetcodeFailed
	}
	return Result{Value: v, Retcode: call.Retcode, Outputter: call.outputter}
}

// Failure returns the Result of a function that ended with err.
func Failure(name string, err error) Result {
	result := Result{Retcode: RetcodeFailed, Err: err, Value: value.Str("ERROR: " + err.Error())}
	if unknown, ok := errors.AsType[*UnknownError](err); ok && unknown.Name == name {
		result.Value, result.Retcode = value.Str(err.Error()), RetcodeUnavailable
	} else if _, ok := errors.AsType[*ArgumentError](err); ok {
		result.Value = value.Str(fmt.Sprintf("ERROR executing '%s': %v", name, err))
	} else if _, ok := errors.AsType[*PanicError](err); ok {
		result.Value = value.Str(fmt.Sprintf("The minion function caused an exception: %s: %v", name, err))
	}
	return result
}

// reportsFailure is Salt's rule that a map with a false "result" or "success" has failed.
func reportsFailure(v value.Value) bool {
	dict, _ := v.(*value.Dict)
	for _, key := range []string{"result", "success"} {
		if verdict, ok := dict.Get(key); ok && !value.Truth(verdict) {
			return true
		}
	}
	return false
}
