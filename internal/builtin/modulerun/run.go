// Package module holds the states that call execution functions.
package modulerun

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

const params = "name:str, returner:str=None, **kwargs(are the functions, or the arguments of the one in name)"

var stateFunctions = []state.Function{
	{Name: "module.run", Params: params, Relays: true, OldPlan: planRun, OldOnWatch: planRun,
		Doc: "Call execution functions.\n\nGive each function as a key, with a list of its arguments. Or give one function as name, with its arguments beside it; then write m_name, m_names, m_fun, m_state and m_saltenv for those that a state would take for itself, and put further keywords under kwargs. A returner gets each answer too."},
	{Name: "module.wait", Params: params, Relays: true, OldPlan: wait, OldOnWatch: planRun, Doc: "Do as module.run, but only when a watched state changes."},
	{Name: "module.watch", Params: params, Relays: true, OldPlan: wait, OldOnWatch: planRun, Doc: "Do the same as module.wait."},
}

func wait(*state.Call) (state.Plan, error) { return state.Unchanged(""), nil }

func planRun(c *state.Call) (state.Plan, error) {
	keys := c.Extra.Keys()
	if len(keys) == 0 || slices.ContainsFunc(keys, func(key value.Value) bool { return !strings.Contains(value.Text(key), ".") }) {
		return planNamed(c)
	}
	return planKeyed(c)
}

// planNamed serves the form in which name is the function.
func planNamed(c *state.Call) (state.Plan, error) {
	name := c.Str("name")
	signature, err := c.Env.Functions.Signature(name)
	if err != nil {
		return state.Plan{}, fmt.Errorf("the module function %w", err)
	}
	unused := c.Extra.Copy()
	args, kwargs, argumentsErr := namedArguments(signature, unused)
	if argumentsErr == nil {
		if err := function.RefusePreview(unused); err != nil {
			return state.Plan{}, err
		}
		for _, key := range unused.Keys() {
			c.Warn("The argument '%s' is not one of %s, and was ignored.", value.Text(key), name)
		}
	}

	return state.Change("Module function "+name+" is set to execute", nil, func() (state.Report, error) {
		if argumentsErr != nil {
			return state.Report{}, argumentsErr
		}
		answer, runFailed, err := invoke(c, name, args, kwargs)
		if err != nil {
			return state.Report{}, fmt.Errorf("the module function %s failed: %w", name, err)
		}
		passOn(c, name, answer)
		report := state.Done("Module function "+name+" executed", value.NewDict().Set("ret", answer))
		if runFailed || failed(answer) || holdsFailure(answer) {
			report.Result = state.Failed
		}
		return report, nil
	}), nil
}

// invoke calls a function. runFailed is for a state run, whose answer may be no more than a list of messages.
// Other retcodes do not count, as in Salt, where trees lean on that.
func invoke(c *state.Call, name string, args []value.Value, kwargs *value.Dict) (answer value.Value, runFailed bool, err error) {
	call := &function.Call{Ctx: c.Ctx, Env: c.Env, Job: c.Job}
	answer, err = call.Run(name, args, kwargs)
	f, _ := c.Env.Functions.Lookup(name)
	return answer, f != nil && f.Outputter == "highstate" && call.Retcode != 0, err
}

// passOn gives an answer to the state's returner, whose failure is not the state's.
func passOn(c *state.Call, fun string, answer value.Value) {
	switch returners := c.Str("returner"); {
	case returners == "":
	case c.Env.Returners == nil:
		c.Warn("no returner can be reached from here, so %s got nothing", returners)
	default:
		if err := c.Env.Returners.Pass(returners, fun, answer); err != nil {
			c.Warn("the returner %s got nothing: %v", returners, err)
		}
	}
}

// namedArguments takes what the function declares out of the state's arguments.
func namedArguments(signature *function.Signature, given *value.Dict) (args []value.Value, kwargs *value.Dict, err error) {
	lookUp := func(name string) (value.Value, bool) {
		if slices.Contains([]string{"name", "names", "fun", "state", "saltenv"}, name) {
			name = "m_" + name
		}
		return given.Delete(value.Str(name))
	}
	rest, hasRest := lookUp(signature.Rest)
	more, isList := value.Sequence(rest)
	if hasRest && !isList {
		return nil, nil, function.BadArgument("argument '%s' must be a list", signature.Rest)
	}
	kwargs = value.NewDict()
	for _, param := range signature.Params {
		v, ok := lookUp(param.Name)
		switch {
		case !ok && param.Default == nil:
			return nil, nil, function.BadArgument("the function's argument '%s' is missing", param.Name)
		case hasRest && !param.KeywordOnly && ok:
			args = append(args, v)
		case hasRest && !param.KeywordOnly:
			args = append(args, value.Clone(param.Default))
		case ok:
			kwargs.Set(param.Name, v)
		}
	}
	if extra, ok := given.Delete(value.Str(cmp.Or(signature.Extra, "kwargs"))); ok {
		keywords, isDict := extra.(*value.Dict)
		if !isDict {
			return nil, nil, function.BadArgument("argument 'kwargs' must be a dictionary")
		}
		kwargs.Update(keywords)
	}
	return append(args, more...), kwargs, nil
}

// function strips the label that lets one state call a function twice, as in "cmd.run:first".
func functionOf(key value.Value) string {
	name, _, _ := strings.Cut(value.Text(key), ":")
	return name
}

// planKeyed serves the form in which each key is a function.
func planKeyed(c *state.Call) (state.Plan, error) {
	keys := value.NewList(c.Extra.Keys()...)
	named := value.NewDict().Set("name", keys)
	var names []string
	for _, key := range keys.Items {
		if _, err := c.Env.Functions.Lookup(functionOf(key)); err != nil {
			return state.Plan{Report: state.Report{Extra: named}}, fmt.Errorf("the module function %w", err)
		}
		names = append(names, functionOf(key))
	}
	plan := state.Change("To be executed: "+strings.Join(names, ", "), nil, func() (state.Report, error) {
		report := state.Report{Changes: value.NewDict(), Extra: named}
		var comments []string
		for key, given := range c.Extra.All() {
			args, kwargs := keyedArguments(given)
			answer, runFailed, err := invoke(c, functionOf(key), args, kwargs)
			if err == nil {
				passOn(c, functionOf(key), answer)
			}
			comment := "Success"
			switch {
			case err != nil:
				report.Result, comment = state.Failed, "failed: "+err.Error()
			case runFailed || failed(answer):
				report.Result, comment = state.Failed, "failed: "+value.Text(answer)
			default:
				report.Changes.Set(value.Text(key), answer)
			}
			comments = append(comments, value.Text(key)+": "+comment)
		}
		report.Comment = strings.Join(comments, ", ")
		return report, nil
	})
	plan.Extra = named
	return plan, nil
}

func keyedArguments(given value.Value) (args []value.Value, kwargs *value.Dict) {
	items, isList := value.Sequence(given)
	if !isList && !value.IsNone(given) {
		items = []value.Value{given}
	}
	kwargs = value.NewDict()
	for _, item := range items {
		if keywords, ok := item.(*value.Dict); ok {
			kwargs.Update(keywords)
		} else {
			args = append(args, item)
		}
	}
	return args, kwargs
}

func failed(answer value.Value) bool {
	d, _ := answer.(*value.Dict)
	code, ok := d.Get("retcode")
	return answer == value.False || ok && !value.Equal(code, value.Int(0))
}

// holdsFailure looks for the outermost "result", as in the return of a state run.
func holdsFailure(answer value.Value) bool {
	d, _ := answer.(*value.Dict)
	if verdict, ok := d.At("result").(value.Bool); ok {
		return !bool(verdict)
	}
	for _, v := range d.All() {
		if holdsFailure(v) {
			return true
		}
	}
	return false
}
