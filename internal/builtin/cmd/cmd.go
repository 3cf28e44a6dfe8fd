// Package cmd runs commands.
package cmd

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/lang/value"
)

// The positional parameters, in Salt's order, in the runs that its functions share.
const (
	lead    = "cmd cwd stdin runas group shell "
	middle  = "env clean_env template rstrip umask output_encoding output_loglevel log_callback hide_output timeout reset_system_locale ignore_retcode saltenv use_vt "
	success = "success_retcodes success_stdout success_stderr"
	common  = lead + "python_shell " + middle

	scriptLead = "source:str args=None cwd stdin runas group shell python_shell env "
	// scriptVariables is the note on a script's **kwargs.
	scriptVariables = "(become variables of the template)"
)

var functions = []function.Function{
	{Name: "cmd.run", Params: Params(common + "bg password encoded_cmd raise_err prepend_path " + success), OldRun: runner(merged, stdout),
		Doc: "Run a command and return its output, both streams together.\n\nA shell runs it when it comes from the command line. From a template or a state, that takes python_shell=True."},
	{Name: "cmd.shell", Params: Params(lead + middle + "bg password prepend_path " + success), OldRun: runner(inShell, stdout), Doc: "Run a command in a shell and return its output."},
	{Name: "cmd.run_stdout", Params: Params(common + "password prepend_path " + success), OldRun: runner(nil, stdout), Doc: "Run a command and return its standard output."},
	{Name: "cmd.run_stderr", Params: Params(common + "password prepend_path " + success), OldRun: runner(nil, field("stderr")), Doc: "Run a command and return its standard error."},
	{Name: "cmd.run_all", Params: Params(common + "redirect_stderr password encoded_cmd prepend_path " + success), OldRun: runner(nil, whole), Doc: "Run a command and return its pid, retcode, stdout and stderr."},
	{Name: "cmd.retcode", OldRun: runner(merged, field("retcode")), Doc: "Run a command and return its exit status.",
		Params: Params(lead + "python_shell env clean_env template umask output_encoding output_loglevel log_callback timeout reset_system_locale ignore_retcode saltenv use_vt password " + success)},
	{Name: "cmd.run_bg", OldRun: runner(background, pidOnly), Doc: "Start a command in the background and return its pid.",
		Params: Params("cmd cwd runas group shell python_shell env clean_env template umask timeout output_encoding output_loglevel log_callback reset_system_locale ignore_retcode saltenv password prepend_path " + success)},
	{Name: "cmd.script", OldRun: script(whole), Doc: "Fetch a script, run it and return what cmd.run_all would.",
		Params: Params(scriptLead+"template umask output_encoding output_loglevel log_callback hide_output timeout reset_system_locale saltenv use_vt bg password "+success) + scriptVariables},
	{Name: "cmd.script_retcode", OldRun: script(field("retcode")), Doc: "Fetch a script, render it with Jinja, run it and return its exit status.",
		Params: strings.Replace(Params(scriptLead+"template umask timeout reset_system_locale saltenv output_encoding output_loglevel log_callback use_vt password "+success), "template:str=None", "template:str='jinja'", 1) + scriptVariables},
	{Name: "cmd.powershell", Params: powerShellParams("hide_output", ""), OldRun: powerShell, Doc: "Run a command in PowerShell and return its objects as data."},
	{Name: "cmd.powershell_all", Params: powerShellParams("quiet:bool=False", "force_list:bool=False "), OldRun: powerShellAll,
		Doc: "Run a command in PowerShell and return its pid, retcode and stderr, and its objects as result."},
	{Name: "cmd.exec_code", Params: Params("lang:str code:str cwd args:list=None"), OldRun: execCode(stdout), Doc: "Run code with an interpreter and return its standard output."},
	{Name: "cmd.exec_code_all", Params: Params("lang:str code:str cwd args:list=None"), OldRun: execCode(whole), Doc: "Run code with an interpreter and return what cmd.run_all would."},
	{Name: "cmd.which", Params: "cmd:str", ReadOnly: true, OldRun: which, Doc: "Return the path of a program, or None."},
	{Name: "cmd.which_bin", Params: "cmds:list", ReadOnly: true, OldRun: whichBin, Doc: "Return the path of the first of several programs that exists, or None."},
	{Name: "cmd.has_exec", Params: "cmd:str", ReadOnly: true, OldRun: hasExec, Doc: "Report whether a program exists."},
	{Name: "cmd.shells", ReadOnly: true, OldRun: shells, Doc: "List the shells in /etc/shells."},
}

// view picks a function's return from the result of Options.Run.
type view func(*value.Dict) value.Value

func field(name string) view { return func(result *value.Dict) value.Value { return result.At(name) } }

func stdout(result *value.Dict) value.Value  { return result.At("stdout") }
func whole(result *value.Dict) value.Value   { return result }
func pidOnly(result *value.Dict) value.Value { return value.NewDict().Set("pid", result.At("pid")) }

func merged(_ *function.Call, o *Options)     { o.MergeStderr = true }
func background(_ *function.Call, o *Options) { o.Background = true }

func inShell(c *function.Call, o *Options) {
	o.MergeStderr, o.UseShell = true, o.UseShell || !c.Has("python_shell")
}

func runner(adjust func(*function.Call, *Options), show view) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		options, err := parseOptions(c)
		if err != nil {
			return nil, err
		}
		if adjust != nil {
			adjust(c, options)
		}
		result, err := options.Run(c, c.Value("cmd"))
		if err != nil {
			return nil, err
		}
		return show(result), nil
	}
}

func execCode(show view) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		options, err := parseOptions(c)
		if err != nil {
			return nil, err
		}
		args, extension := []string{c.Str("lang")}, ""
		if process.IsPowerShell(args[0]) {
			args, extension = append(args, "-NonInteractive", "-NoProfile", "-ExecutionPolicy", "Bypass", "-File"), ".ps1"
		}
		program, remove, err := options.placeProgram(c, "", extension, strings.NewReader(c.Str("code")))
		if err != nil {
			return nil, err
		}
		defer remove()
		options.UseShell = false
		result, err := options.Run(c, value.StrList(append(append(args, program), c.Strings("args")...)))
		if err != nil {
			return nil, err
		}
		return show(result), nil
	}
}

func firstProgram(c *function.Call, names ...string) (value.Value, error) {
	if c.Env.Device != nil {
		return whichOnDevice(c, names)
	}
	for _, name := range names {
		if path, found := process.Which(name); found {
			return value.Str(path), nil
		}
	}
	return value.None, nil
}

func which(c *function.Call) (value.Value, error)    { return firstProgram(c, c.Str("cmd")) }
func whichBin(c *function.Call) (value.Value, error) { return firstProgram(c, c.Strings("cmds")...) }

func hasExec(c *function.Call) (value.Value, error) {
	path, err := which(c)
	return value.Bool(!value.IsNone(path)), err
}

func shells(*function.Call) (value.Value, error) {
	text, err := os.ReadFile("/etc/shells")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	found := value.NewList()
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			found.Append(value.Str(line))
		}
	}
	return found, nil
}
