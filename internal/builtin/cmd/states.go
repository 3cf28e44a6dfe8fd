package cmd

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// stateOptions are the arguments that all the states share.
type stateOptions struct {
	Cwd             function.Opt[string]  `arg:"cwd=None" doc:"the absolute path of the folder to run in; by default the user's home"`
	PrependPath     function.Opt[string]  `arg:"prepend_path=None" doc:"folders to put at the front of PATH"`
	Runas           function.Opt[string]  `arg:"runas=None" doc:"the user to run as, with that user's login environment"`
	Shell           string                `arg:"shell=None" doc:"the shell to use; by default the agent's"`
	Env             value.Value           `arg:"env=None" doc:"variables to add, as a dictionary or a list of them"`
	Stateful        value.Value           `arg:"stateful=False" doc:"let the command report its own changes, as JSON or as a last line of name=value pairs; a list may hold test_name, the command to run under test=True"`
	Umask           function.Opt[string]  `arg:"umask=None" doc:"the umask to run under, in octal"`
	Timeout         function.Opt[float64] `arg:"timeout=None" doc:"seconds after which the command, and all that it started, is killed"`
	OutputLoglevel  value.Value           `arg:"output_loglevel=debug" doc:"the level at which brine call logs the output, or quiet"`
	HideOutput      bool                  `arg:"hide_output=False" doc:"keep the output out of the changes"`
	_               function.Refused      `arg:"use_vt=False"`
	SuccessRetcodes value.Value           `arg:"success_retcodes=None" doc:"further statuses that count as success"`
	SuccessStdout   value.Value           `arg:"success_stdout=None" doc:"texts that mean success if standard output holds one"`
	SuccessStderr   value.Value           `arg:"success_stderr=None" doc:"texts that mean success if standard error holds one"`
}

// keywords returns the arguments for the execution function. A site's own cmd module gets each, as it does in Salt.
func (o stateOptions) keywords(c *state.Call, extra *value.Dict) *value.Dict {
	timeout := value.None
	if o.Timeout.Set {
		timeout = value.Float(o.Timeout.Value)
	}
	shell := cmp.Or(o.Shell, process.DefaultShell())
	if c.OnDevice() {
		shell = cmp.Or(o.Shell, deviceShell)
	}

	kwargs := extra.Copy()
	kwargs.Set("cwd", textOrNone(o.Cwd)).Set("prepend_path", textOrNone(o.PrependPath))
	kwargs.Set("runas", textOrNone(o.Runas)).Set("shell", value.Str(shell)).Set("env", o.Env)
	kwargs.Set("timeout", timeout).Set("use_vt", value.False)
	kwargs.Set("output_loglevel", o.OutputLoglevel).Set("hide_output", value.Bool(o.HideOutput))
	kwargs.Set("success_retcodes", o.SuccessRetcodes)
	kwargs.Set("success_stdout", o.SuccessStdout).Set("success_stderr", o.SuccessStderr)
	if o.Umask.Set {
		kwargs.Set("umask", value.Str(o.Umask.Value))
	}
	return kwargs.Set("python_shell", value.True).Set("saltenv", value.Str(c.Saltenv()))
}

func textOrNone(text function.Opt[string]) value.Value {
	if !text.Set {
		return value.None
	}
	return value.Str(text.Value)
}

func wait[A any](*state.Call, A) (state.Plan, error) { return state.Unchanged(""), nil }

type runStateArgs struct {
	Name          string           `arg:"name" doc:"the command"`
	_             function.Refused `arg:"root=None"`
	IgnoreTimeout bool             `arg:"ignore_timeout=False" doc:"succeed even if the timeout passes"`
	stateOptions
	Extra *value.Dict `arg:"**kwargs" doc:"go to the cmd.run_all function"`
}

func planRun(c *state.Call, args runStateArgs) (state.Plan, error) {
	return args.plan(c, args.Name, func(command string) (*value.Dict, error) {
		if args.Extra.Has("cmd") {
			return nil, function.BadArgument("it has no argument 'cmd': the command goes in name")
		}

		output, err := invoke(c, "cmd.run_all", nil, args.keywords(c, args.Extra).Set("cmd", value.Str(command)))
		if err != nil {
			return nil, err
		}

		timedOut := output.At("retcode") == value.Int(1) &&
			strings.Contains(value.Text(output.At("stdout")), timeoutNotice)
		if timedOut && args.IgnoreTimeout {
			output.Set("retcode", value.Int(0))
		}
		return output, nil
	})
}

type scriptStateArgs struct {
	Name     string               `arg:"name" doc:"the script's source, unless source is given; any further words are its arguments"`
	Source   string               `arg:"source=None" doc:"the script's URL or absolute path"`
	Template function.Opt[string] `arg:"template=None" doc:"the engine that renders the script"`
	Defaults *value.Dict          `arg:"defaults=None" doc:"variables of the template"`
	Context  *value.Dict          `arg:"context=None" doc:"variables of the template, which override defaults"`
	Args     value.Value          `arg:"args=None" doc:"the script's arguments, as text or as a list, in place of those in name"`
	stateOptions
	Extra *value.Dict `arg:"**kwargs" doc:"go to the cmd.script function"`
}

func planScript(c *state.Call, args scriptStateArgs) (state.Plan, error) {
	return args.plan(c, args.Name, func(command string) (*value.Dict, error) {
		kwargs := args.keywords(c, args.Extra).Set("template", textOrNone(args.Template)).Set("args", args.Args)
		if args.Template.Value != "" {
			kwargs.Set("context", args.Defaults.Copy().Update(args.Context))
		}

		first, rest, _ := strings.Cut(command, " ")
		if !value.Truth(args.Args) && strings.TrimSpace(rest) != "" {
			kwargs.Set("args", value.Str(rest))
		}
		return invoke(c, "cmd.script", []value.Value{value.Str(cmp.Or(args.Source, first))}, kwargs)
	})
}

// invoke calls the execution function, which may be a site's own, and checks that it tells how the command ended.
func invoke(c *state.Call, name string, args []value.Value, kwargs *value.Dict) (*value.Dict, error) {
	returned, err := c.Invoke(name, args, kwargs)
	if err != nil {
		return nil, err
	}

	output, _ := returned.(*value.Dict)
	if !output.Has("retcode") {
		return nil, fmt.Errorf("%s returned no retcode, so it is not known whether the command worked", name)
	}
	return output, nil
}

// plan plans a state whose command is run by execute.
func (o stateOptions) plan(
	c *state.Call, command string, execute func(command string) (*value.Dict, error),
) (state.Plan, error) {
	if !value.IsNone(o.Env) && o.Env.TypeName() != "list" && o.Env.TypeName() != "dict" {
		return state.Plan{}, errBadEnv
	}

	stateful, testCommand := statefulness(o.Stateful)
	perform := func(command string) (state.Report, error) {
		output, err := execute(command)
		if err != nil {
			return state.Report{}, err
		}
		return stateReport(c, command, output, stateful)
	}

	apply := func() (state.Report, error) { return perform(command) }
	if !c.Test || testCommand == "" {
		return state.Change(fmt.Sprintf(`Command "%s" would have been executed`, command), nil, apply), nil
	}

	// The author vouches that the test_name command changes nothing.
	preview, err := perform(testCommand)
	if preview.Result == state.Succeeded && preview.Changes.Len() > 0 {
		preview.Result = state.Pending
	}
	return state.Plan{Report: preview, Apply: apply}, err
}

func stateReport(c *state.Call, command string, output *value.Dict, stateful bool) (state.Report, error) {
	report := state.Done(fmt.Sprintf(`Command "%s" run`, command), output)
	if value.Truth(output.At("retcode")) {
		report.Result = state.Failed
	}

	switch {
	case output.Has("cache_error"):
		report.Comment = fmt.Sprintf("The script could not be fetched from saltenv '%s'", c.Saltenv())
	case stateful:
		return reinterpret(report)
	}
	return report, nil
}
