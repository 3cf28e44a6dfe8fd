// Package cmd runs the commands and scripts that users write.
package cmd

import (
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/module"
	"github.com/brinemesh/brine/internal/sls/state"
)

// Module declares the cmd module.
var Module = module.Module{
	Name:      "cmd",
	SaltFiles: []string{"cmdmod"},
	OnProxy:   true,
	Functions: functions,
	States:    states,
	StatesUse: "cmd",
}

// The runs of positional parameters that several of Salt's functions share.
const (
	lead   = "cmd cwd stdin runas group shell"
	middle = "env clean_env template rstrip umask output_encoding output_loglevel log_callback hide_output timeout " +
		"reset_system_locale ignore_retcode saltenv use_vt"
	success = "success_retcodes success_stdout success_stderr"

	scriptLead = "source args cwd stdin runas group shell python_shell env template umask"

	powerShellLead = "cmd cwd stdin runas shell env clean_env template rstrip umask output_encoding output_loglevel"
	powerShellRest = "timeout reset_system_locale ignore_retcode saltenv use_vt password depth encode_cmd"
)

// positional is function.Positional for runs of names. Every function takes the other options as keywords.
func positional(runs ...string) function.Option {
	return function.Positional(strings.Fields(strings.Join(runs, " "))...)
}

var functions = []function.Function{
	{
		Name: "cmd.run", Where: function.InAgent,
		Run: function.With(run,
			positional(lead, "python_shell", middle, "bg password encoded_cmd raise_err prepend_path", success)),
		Doc: "Run a command and return its output, both streams together.\n\n" +
			"A shell runs it when it comes from the command line. " +
			"From a template or a state, that takes python_shell=True.",
	},
	{
		Name: "cmd.shell", Where: function.InAgent,
		Run: function.With(runInShell, positional(lead, middle, "bg password prepend_path", success)),
		Doc: "Run a command in a shell and return its output.",
	},
	{
		Name: "cmd.run_stdout", Where: function.InAgent,
		Run: function.With(only("stdout", runAll),
			positional(lead, "python_shell", middle, "password prepend_path", success)),
		Doc: "Run a command and return its standard output.",
	},
	{
		Name: "cmd.run_stderr", Where: function.InAgent,
		Run: function.With(only("stderr", runAll),
			positional(lead, "python_shell", middle, "password prepend_path", success)),
		Doc: "Run a command and return its standard error.",
	},
	{
		Name: "cmd.run_all", Where: function.InAgent,
		Run: function.With(runAll,
			positional(lead, "python_shell", middle, "redirect_stderr password encoded_cmd prepend_path", success)),
		Doc: "Run a command and return its pid, retcode, stdout and stderr.",
	},
	{
		Name: "cmd.retcode", Where: function.InAgent,
		Run: function.With(only("retcode", runMerged), positional(lead,
			"python_shell env clean_env template umask output_encoding output_loglevel log_callback timeout",
			"reset_system_locale ignore_retcode saltenv use_vt password", success)),
		Doc: "Run a command and return its exit status.",
	},
	{
		Name: "cmd.run_bg", Where: function.InAgent, Proxy: function.ProxyRefused,
		Run: function.With(runInBackground, positional(
			"cmd cwd runas group shell python_shell env clean_env template umask timeout output_encoding",
			"output_loglevel log_callback reset_system_locale ignore_retcode saltenv password prepend_path", success)),
		Doc: "Start a command in the background and return its pid.",
	},
	{
		Name: "cmd.script",
		Run: function.With(script, positional(scriptLead,
			"output_encoding output_loglevel log_callback hide_output timeout reset_system_locale saltenv use_vt bg",
			"password", success)),
		Doc: "Fetch a script, run it and return what cmd.run_all would.",
	},
	{
		Name: "cmd.script_retcode",
		Run: function.With(only("retcode", script), function.Default("template", value.Str("jinja")),
			positional(scriptLead, "timeout reset_system_locale saltenv output_encoding output_loglevel log_callback",
				"use_vt password", success)),
		Doc: "Fetch a script, render it with Jinja, run it and return its exit status.",
	},
	{
		Name: "cmd.powershell", Where: function.InAgent,
		Run: function.With(powerShell, positional(powerShellLead, "hide_output", powerShellRest, success)),
		Doc: "Run a command in PowerShell and return its objects as data.",
	},
	{
		Name: "cmd.powershell_all", Where: function.InAgent,
		Run: function.With(powerShellAll, positional(powerShellLead, "quiet", powerShellRest, "force_list", success)),
		Doc: "Run a command in PowerShell and return its pid, retcode and stderr, and its objects as result.",
	},
	{
		Name: "cmd.exec_code", Run: function.With(only("stdout", execCode), positional("lang code cwd args")),
		Doc: "Run code with an interpreter and return its standard output.",
	},
	{
		Name: "cmd.exec_code_all", Run: function.With(execCode, positional("lang code cwd args")),
		Doc: "Run code with an interpreter and return what cmd.run_all would.",
	},
	{Name: "cmd.which", ReadOnly: true, Run: function.With(which), Doc: "Return the path of a program, or None."},
	{
		Name: "cmd.which_bin", ReadOnly: true, Run: function.With(whichBin),
		Doc: "Return the path of the first of several programs that exists, or None.",
	},
	{Name: "cmd.has_exec", ReadOnly: true, Run: function.With(hasExec), Doc: "Report whether a program exists."},
	{
		Name: "cmd.shells", ReadOnly: true, Proxy: function.ProxyRefused, Run: function.Plain(shells),
		Doc: "List the shells in /etc/shells.",
	},
}

var states = []state.Function{
	{
		Name: "cmd.run", Plan: state.With(planRun), OnWatch: state.With(planRun), FollowsOverride: true,
		Doc: "Run a command in a shell.",
	},
	{
		Name: "cmd.wait", Plan: state.With(wait[runStateArgs]), OnWatch: state.With(planRun), FollowsOverride: true,
		Doc: "Do as cmd.run, but only when a watched state changes.",
	},
	{
		Name: "cmd.watch", Plan: state.With(wait[runStateArgs]), OnWatch: state.With(planRun), FollowsOverride: true,
		Doc: "Do the same as cmd.wait.",
	},
	{
		Name: "cmd.script", Plan: state.With(planScript), OnWatch: state.With(planScript), FollowsOverride: true,
		Doc: "Fetch a script, render it if template is given, and run it.",
	},
	{
		Name: "cmd.wait_script", Plan: state.With(wait[scriptStateArgs]), OnWatch: state.With(planScript),
		FollowsOverride: true,
		Doc:             "Do as cmd.script, but only when a watched state changes.",
	},
}
