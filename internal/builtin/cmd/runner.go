package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/rs/zerolog"
	"golang.org/x/text/encoding"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/render"
)

// runner runs a command as a call's options say.
type runner struct {
	options
	call *function.Call

	// base has all but the command's own words.
	base         process.Command
	useShell     bool
	successCodes []int
	outputLevel  zerolog.Level
	// codec is nil unless the call names the output's encoding.
	codec encoding.Encoding
	// templateCall is the call in which templates are rendered. It is nil unless the call names an engine.
	templateCall *function.Call
}

// newRunner checks the options, and settles the user, the folder and the environment.
func newRunner(c *function.Call, o options) (*runner, error) {
	r := &runner{options: o, call: c}
	r.useShell = o.PythonShell.Or(c.Direct || c.Env.Settings.Opts.At("cmd_safe") == value.False)
	r.base = process.Command{
		Shell: cmp.Or(o.Shell, process.DefaultShell()), Stdin: o.input(), Timeout: o.Timeout,
		MergeStderr: o.RedirectStderr, ExactEnv: o.CleanEnv,
	}

	if r.call.OnDevice() {
		if err := r.checkForDevice(); err != nil {
			return nil, err
		}
		r.base.Shell = cmp.Or(o.Shell, deviceShell)
	}

	if err := r.prepareOutput(); err != nil {
		return nil, err
	}
	if err := r.prepareTemplates(); err != nil {
		return nil, err
	}
	if err := r.prepareProcess(); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *runner) prepareOutput() (err error) {
	r.outputLevel = r.logLevel()
	if !r.HideOutput && r.outputLevel != zerolog.Disabled {
		r.base.Live = r.call.Live()
	}

	r.successCodes, err = r.options.successCodes()
	if err != nil {
		return err
	}
	r.codec, err = codecNamed(r.OutputEncoding)
	return err
}

func (r *runner) prepareTemplates() (err error) {
	if r.Template == "" {
		return nil
	}
	r.templateCall, err = r.call.ForTemplates(value.NewDict().Set("pillar", r.Pillar).Set("pillarenv", r.Pillarenv))
	return err
}

func (r *runner) prepareProcess() (err error) {
	r.base.Umask, err = r.mask()
	if err != nil {
		return err
	}

	// The account is looked up here, since the folder and the environment depend on it.
	if user := cmp.Or(r.Runas, systool.User(r.call.Ctx)); user != "" || r.Group != "" {
		r.base.Account, err = process.LookupAccount(r.call.Ctx, user, r.Group)
		if err != nil {
			return err
		}
	}

	r.base.Dir, err = r.directory()
	if err != nil {
		return err
	}
	r.base.Env, err = r.environment()
	return err
}

// render renders a command or a cwd, if the call names a template engine.
func (r *runner) render(text string) (string, error) {
	if r.templateCall == nil || text == "" {
		return text, nil
	}
	return render.Template(r.templateCall, r.Template, render.Source{Content: []byte(text), Saltenv: r.Saltenv})
}

// renderLine is render for a command that may be a list of words.
func (r *runner) renderLine(line value.Value) (value.Value, error) {
	if r.templateCall == nil {
		return line, nil
	}

	words, isList := value.Sequence(line)
	if !isList {
		text, err := r.render(value.Text(line))
		return value.Str(text), err
	}

	rendered := value.NewList()
	for _, word := range words {
		text, err := r.render(value.Text(word))
		if err != nil {
			return nil, err
		}
		rendered.Append(value.Str(text))
	}
	return rendered, nil
}

// run runs a command, given as text or as a list of words, and sets the call's retcode.
// It returns pid, retcode, stdout and stderr.
func (r *runner) run(line value.Value) (*value.Dict, error) {
	command, err := r.command(line)
	if err != nil {
		return nil, err
	}
	r.logStart(command)
	r.noteCommand(line)

	if r.Background {
		pid, err := systool.Spawn(r.call.Ctx, command)
		return report(pid, value.None, "", ""), err
	}

	ended, err := r.execute(command)
	timedOut := errors.Is(err, process.ErrTimeout)
	if err != nil && !timedOut {
		return nil, err
	}
	return r.judge(ended, timedOut)
}

func (r *runner) execute(command process.Command) (process.Result, error) {
	if r.call.OnDevice() {
		return r.executeOnDevice(command)
	}
	return systool.Exec(r.call.Ctx, command)
}

// judge turns the end of a command into the function's result.
func (r *runner) judge(ended process.Result, timedOut bool) (*value.Dict, error) {
	stdout, stderr, code := r.decode(ended.Stdout), r.decode(ended.Stderr), ended.ExitCode
	switch {
	case timedOut:
		stdout = strings.TrimPrefix(fmt.Sprintf("%s\n%s %g seconds", stdout, timeoutNotice, r.Timeout.Seconds()), "\n")
		code = function.RetcodeFailed
	case slices.Contains(r.successCodes, code) || r.printsSuccess(stdout, stderr):
		code = 0
	}

	if r.HideOutput {
		stdout, stderr = "", ""
	}
	r.logEnd(ended.ExitCode, stdout, stderr)

	if timedOut || !r.IgnoreRetcode {
		r.call.Retcode = code
	}
	if r.call.Retcode != 0 && r.RaiseErr {
		return nil, fmt.Errorf("the command failed with status %d: %s", code, stdout)
	}
	return report(ended.PID, value.Int(code), stdout, stderr), nil
}

// timeoutNotice is Salt's wording, which ignore_timeout looks for.
const timeoutNotice = "Timed out after"

func report(pid int, code value.Value, stdout, stderr string) *value.Dict {
	return value.NewDict().Set("pid", value.Int(pid)).Set("retcode", code).
		Set("stdout", value.Str(stdout)).Set("stderr", value.Str(stderr))
}

// command returns the process that a line stands for.
func (r *runner) command(line value.Value) (process.Command, error) {
	command := r.base
	command.Shell = ""

	words, isList := value.Sequence(line)
	switch {
	case process.IsPowerShell(r.base.Shell) && !isList: // as in Salt, whatever python_shell says
		command.Args = process.PowerShellArgs(r.base.Shell, value.Text(line), r.EncodedCmd)
	case r.useShell && !isList:
		command.Shell, command.Script = r.base.Shell, value.Text(line)
	case r.useShell && len(words) == 1:
		command.Shell, command.Script = r.base.Shell, value.Text(words[0])
	case isList:
		command.Args = value.Texts(line)
	case runtime.GOOS == "windows": // where each program splits its own line
		command.Line = strings.TrimSpace(value.Text(line))
		command.Args = []string{windowsProgram(command.Line)}
	default:
		args, err := SplitWords(value.Text(line))
		if err != nil {
			return process.Command{}, err
		}
		command.Args = args
	}
	return command, nil
}

// windowsProgram returns the first word of a command line, which may be quoted.
func windowsProgram(line string) string {
	if rest, quoted := strings.CutPrefix(line, `"`); quoted {
		program, _, _ := strings.Cut(rest, `"`)
		return program
	}
	program, _, _ := strings.Cut(line, " ")
	return program
}

// SplitWords is process.SplitWords for an argument, so its failure is a *function.ArgumentError.
func SplitWords(line string) ([]string, error) {
	words, err := process.SplitWords(line)
	if err != nil {
		return nil, function.BadArgument("%v", err)
	}
	return words, nil
}
