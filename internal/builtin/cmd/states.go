package cmd

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

const (
	shared = `cwd:str=None, prepend_path:str=None, runas:str=None, shell:str=None, env=None, stateful=False, umask:str=None, timeout:float=None,
		output_loglevel='debug', hide_output:bool=False, !use_vt=False, success_retcodes=None, success_stdout=None, success_stderr=None`
	runParams    = "name:str, !root=None, ignore_timeout:bool=False, " + shared + ", **kwargs(go to the cmd.run_all function)"
	scriptParams = "name:str, source:str=None, template:str=None, defaults:dict=None, context:dict=None, args=None, " + shared + ", **kwargs(go to the cmd.script function)"
)

var stateFunctions = []state.Function{
	{Name: "cmd.run", Params: runParams, OldPlan: planRun, OldOnWatch: planRun,
		Doc: "Run a command in a shell.\n\nWith stateful, the command reports its own changes, as JSON or as a last line of name=value pairs."},
	{Name: "cmd.wait", Params: runParams, OldPlan: wait, OldOnWatch: planRun, Doc: "Do as cmd.run, but only when a watched state changes."},
	{Name: "cmd.watch", Params: runParams, OldPlan: wait, OldOnWatch: planRun, Doc: "Do the same as cmd.wait."},
	{Name: "cmd.script", Params: scriptParams, OldPlan: planScript, OldOnWatch: planScript,
		Doc: "Fetch a script, render it if template is given, and run it.\n\nWithout args, the words of name after the first are the script's arguments."},
	{Name: "cmd.wait_script", Params: scriptParams, OldPlan: wait, OldOnWatch: planScript, Doc: "Do as cmd.script, but only when a watched state changes."},
}

func wait(*state.Call) (state.Plan, error) { return state.Unchanged(""), nil }

// options returns the arguments for the execution function.
func options(c *state.Call, own ...string) *value.Dict {
	kwargs := c.Extra.Copy()
	names := "cwd prepend_path runas shell env umask timeout output_loglevel hide_output success_retcodes success_stdout success_stderr"
	for _, name := range append(own, strings.Fields(names)...) {
		if c.Has(name) {
			kwargs.Set(name, c.Value(name))
		}
	}
	return kwargs.Set("python_shell", value.True).Set("saltenv", value.Str(c.Saltenv()))
}

// runner runs the command that a state's name stands for.
type runnerState func(name string) (value.Value, error)

func planRun(c *state.Call) (state.Plan, error) {
	return plan(c, func(name string) (value.Value, error) {
		ran, err := c.Invoke("cmd.run_all", []value.Value{value.Str(name)}, options(c))
		output, _ := ran.(*value.Dict)
		if c.Bool("ignore_timeout") && output.At("retcode") == value.Int(1) && strings.Contains(value.Text(output.At("stdout")), "Timed out after") {
			output.Set("retcode", value.Int(0))
		}
		return ran, err
	})
}

func planScript(c *state.Call) (state.Plan, error) {
	return plan(c, func(name string) (value.Value, error) {
		kwargs := options(c, "template", "args")
		if c.Str("template") != "" {
			kwargs.Set("context", c.Dict("defaults").Copy().Update(c.Dict("context")))
		}
		first, rest, _ := strings.Cut(name, " ")
		if !value.Truth(c.Value("args")) && strings.TrimSpace(rest) != "" {
			kwargs.Set("args", value.Str(rest))
		}
		return c.Invoke("cmd.script", []value.Value{value.Str(cmp.Or(c.Str("source"), first))}, kwargs)
	})
}

func plan(c *state.Call, run runnerState) (state.Plan, error) {
	name := c.Str("name")
	if env := c.Value("env"); !value.IsNone(env) && env.TypeName() != "list" && env.TypeName() != "dict" {
		return state.Plan{}, function.BadArgument("argument 'env' must be a dictionary, or a list of them")
	}
	stateful, testName := statefulness(c.Value("stateful"))
	perform := func(name string) (state.Report, error) {
		ran, err := run(name)
		if err != nil {
			return state.Report{}, err
		}
		output, _ := ran.(*value.Dict)
		report := state.Done(fmt.Sprintf(`Command "%s" run`, name), output)
		if value.Truth(output.At("retcode")) {
			report.Result = state.Failed
		}
		if output.Has("cache_error") {
			report.Comment = fmt.Sprintf("The script could not be fetched from saltenv '%s'", c.Saltenv())
		} else if stateful {
			return reinterpret(report)
		}
		return report, nil
	}
	apply := func() (state.Report, error) { return perform(name) }
	if !c.Test || testName == "" {
		return state.Change(fmt.Sprintf(`Command "%s" would have been executed`, name), nil, apply), nil
	}
	// The author vouches that the test_name command changes nothing.
	preview, err := perform(testName)
	if preview.Result == state.Succeeded && preview.Changes.Len() > 0 {
		preview.Result = state.Pending
	}
	return state.Plan{Report: preview, Apply: apply}, err
}

// statefulness reads stateful: True, or a list that may hold test_name.
func statefulness(v value.Value) (stateful bool, testName string) {
	items, _ := value.Sequence(v)
	for _, item := range items {
		if pair, _ := item.(*value.Dict); pair.Has("test_name") {
			testName = value.Text(pair.At("test_name"))
		}
	}
	return v == value.True || len(items) > 0, testName
}
