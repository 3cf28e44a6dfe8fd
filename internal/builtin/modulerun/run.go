// Package modulerun holds the states that call execution functions.
package modulerun

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var stateFunctions = []state.Function{
	{
		Name: "module.run", Plan: state.With(planRun), OnWatch: state.With(planRun), Relays: true,
		Doc: "Call execution functions.\n\n" +
			"Give each function as a key, with a list of its arguments. Or give one function as name, with its " +
			"arguments beside it; then write m_name, m_names, m_fun, m_state and m_saltenv for those that a state " +
			"would take for itself, and put further keywords under kwargs.",
	},
	{
		Name: "module.wait", Plan: state.With(wait), OnWatch: state.With(planRun), Relays: true,
		Doc: "Do as module.run, but only when a watched state changes.",
	},
	{
		Name: "module.watch", Plan: state.With(wait), OnWatch: state.With(planRun), Relays: true,
		Doc: "Do the same as module.wait.",
	},
}

type runArgs struct {
	Name     string      `arg:"name" doc:"the function to call, unless the keywords name functions"`
	Returner string      `arg:"returner=None" doc:"returners that get each answer too, between commas"`
	Extra    *value.Dict `arg:"**kwargs" doc:"are the functions, or the arguments of the one in name"`
}

func wait(*state.Call, runArgs) (state.Plan, error) { return state.Unchanged(""), nil }

func planRun(c *state.Call, a runArgs) (state.Plan, error) {
	isArgument := func(key value.Value) bool { return !strings.Contains(value.Text(key), ".") }

	keys := a.Extra.Keys()
	if len(keys) == 0 || slices.ContainsFunc(keys, isArgument) {
		return planNamed(c, a)
	}
	return planKeyed(c, a)
}

// invoke calls a function, passes its answer to the returners, and says whether that answer is a failure.
func (a runArgs) invoke(
	c *state.Call, name string, args []value.Value, kwargs *value.Dict,
) (answer value.Value, failed bool, err error) {
	call := &function.Call{Ctx: c.Ctx, Env: c.Env, Job: c.Job}
	answer, err = call.Run(name, args, kwargs)
	if err != nil {
		return nil, true, err
	}

	a.passOn(c, name, answer)

	// The retcode counts only for a state run, whose answer may be no more than a list of messages. Salt passes over
	// the others, and trees rely on that.
	f, _ := c.Env.Functions.Lookup(name)
	runFailed := f != nil && f.Outputter == "highstate" && call.Retcode != 0
	return answer, runFailed || isFailure(answer), nil
}

// passOn gives an answer to the state's returners, whose failure is not the state's.
func (a runArgs) passOn(c *state.Call, name string, answer value.Value) {
	switch {
	case a.Returner == "":
	case !function.Present(c.Env.Returners):
		c.Warn("no returner can be reached from here, so %s got nothing", a.Returner)
	default:
		if err := c.Env.Returners.Pass(a.Returner, name, answer); err != nil {
			c.Warn("the returner %s got nothing: %v", a.Returner, err)
		}
	}
}

// isFailure reports whether an answer is False, or holds a retcode other than zero.
func isFailure(answer value.Value) bool {
	dict, _ := answer.(*value.Dict)
	if code, ok := dict.Get("retcode"); ok {
		return !value.Equal(code, value.Int(0))
	}
	return answer == value.False
}
