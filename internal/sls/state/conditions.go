package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"al.essio.dev/pkg/shellescape"
	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/passwd"
	"github.com/brinemesh/brine/internal/lang/value"
)

// guardOptions are the arguments of a state that its onlyif and unless commands are run with.
var guardOptions = []string{"cwd", "runas", "env", "prepend_path", "umask", "timeout", "success_retcodes", "shell"}

// errGuardNotStarted marks a guard whose command could not start, say for a missing cwd or user.
var errGuardNotStarted = errors.New("its command could not be run")

// skipReason says why onlyif, unless or creates holds the state back, or is "".
func (x *execution) skipReason() (string, error) {
	if reason, err := x.onlyifReason(); reason != "" || err != nil {
		return reason, err
	}
	if reason, err := x.unlessReason(); reason != "" || err != nil {
		return reason, err
	}
	return x.createsReason()
}

// onlyifReason holds the state back if any check fails.
func (x *execution) onlyifReason() (string, error) {
	for _, check := range x.checks("onlyif") {
		holds, err := x.holds("onlyif", check)
		if errors.Is(err, errGuardNotStarted) && x.lacksFolderOrUser() {
			// Trees use onlyif to ask whether that very folder or user exists.
			return "onlyif condition is false, as " + err.Error(), nil
		}
		if err != nil {
			return "", fmt.Errorf("onlyif: %w", err)
		}
		if !holds {
			return "onlyif condition is false", nil
		}
	}
	return "", nil
}

// unlessReason holds the state back if there are checks, and all hold.
func (x *execution) unlessReason() (string, error) {
	checks := x.checks("unless")
	if len(checks) == 0 {
		return "", nil
	}

	for _, check := range checks {
		holds, err := x.holds("unless", check)
		if err != nil {
			return "", fmt.Errorf("unless: %w", err)
		}
		if !holds {
			return "", nil
		}
	}
	return "unless condition is true", nil
}

// createsReason holds the state back if there are paths, and all exist.
func (x *execution) createsReason() (string, error) {
	paths := value.Texts(x.low.At("creates"))
	for _, file := range paths {
		found, err := x.exists(file)
		if err != nil {
			return "", fmt.Errorf("creates: %w", err)
		}
		if !found {
			return "", nil
		}
	}

	switch len(paths) {
	case 0:
		return "", nil
	case 1:
		return paths[0] + " exists", nil
	}
	return "All files in creates exist", nil
}

// lacksFolderOrUser reports whether the state's cwd or runas user is known not to exist.
func (x *execution) lacksFolderOrUser() bool {
	if cwd := text(x.low, "cwd"); filepath.IsAbs(cwd) {
		if _, err := os.Stat(cwd); errors.Is(err, fs.ErrNotExist) {
			return true
		}
	}

	name := text(x.low, "runas")
	if name == "" {
		return false
	}
	user, err := passwd.UserNamed(x.caller.Ctx, name)
	return user == nil && err == nil
}

// exists looks for a path on the machine that is managed, which for a proxy agent is its device.
func (x *execution) exists(path string) (bool, error) {
	if x.caller.OnDevice() {
		return x.commandSucceeds(value.Str("test -e "+shellescape.Quote(path)), value.NewDict())
	}

	_, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return false, nil
	}
	return err == nil, err
}

// checks returns the entries of a condition, less those that a template left empty.
func (x *execution) checks(keyword string) []value.Value {
	return slices.DeleteFunc(slices.Clone(value.Items(x.low.At(keyword))), value.IsNone)
}

// holds evaluates one check.
func (x *execution) holds(keyword string, check value.Value) (holds bool, err error) {
	call, _ := check.(*value.Dict)
	switch check := check.(type) {
	case value.Bool: // as the commands true and false would answer
		holds = bool(check)
	case value.Str:
		holds, err = x.commandHolds(check)
	default:
		if !call.Has("fun") {
			return false, fmt.Errorf("a %s is no condition; give a command in quotes, or a dictionary with 'fun'",
				check.TypeName())
		}
		holds, err = x.functionHolds(value.Clone(call))
	}

	if err == nil {
		x.logEvent(zerolog.DebugLevel).Str("guard", keyword).Bool("holds", holds).Msg("checked a guard")
	}
	return holds, err
}

// commandHolds runs a guard's command with those of the state's arguments that apply to it.
func (x *execution) commandHolds(check value.Str) (bool, error) {
	options := value.NewDict()
	excluded := value.Items(x.low.At("cmd_opts_exclude"))
	for _, key := range guardOptions {
		if v, ok := x.low.Get(key); ok && !value.Contains(excluded, value.Str(key)) {
			options.Set(key, value.Clone(v))
		}
	}

	if oldSaltenv(x.low, x.signature) != "" {
		options.Delete(value.Str("env")) // it names a saltenv, and no variables
	}
	if path.Base(text(options, "shell")) == "nologin" {
		options.Delete(value.Str("shell")) // it is user.present's argument
	}

	if _, err := fillSlots(x.caller, options); err != nil {
		return false, err
	}

	holds, err := x.commandSucceeds(check, options)

	// No earlier state would mend a device that is down, a cmd module that is ruled out or a bad argument.
	_, unknown := errors.AsType[*function.UnknownError](err)
	_, refused := errors.AsType[*function.ArgumentError](err)
	if err != nil && !unknown && !refused && x.caller.Ctx.Err() == nil && x.caller.Env.Device == nil {
		return false, fmt.Errorf("%w: %w", errGuardNotStarted, err)
	}
	return holds, err
}

func (x *execution) commandSucceeds(command value.Value, options *value.Dict) (bool, error) {
	options.Set("python_shell", value.True).Set("ignore_retcode", value.True)
	if text(x.low, "output_loglevel") == "quiet" || value.Truth(x.low.At("hide_output")) {
		options.Set("output_loglevel", value.Str("quiet"))
	}

	call := &function.Call{Ctx: function.Unfollowed(x.caller.Ctx), Env: x.caller.Env, Job: x.caller.Job}
	code, err := call.Run("cmd.retcode", []value.Value{command}, options)
	return code == value.Int(0), err
}

// functionHolds evaluates a guard of the form {fun: NAME, args: [...], get_return: PATH, KEYWORD: ...}.
func (x *execution) functionHolds(kwargs *value.Dict) (bool, error) {
	call := x.inner()
	if _, err := fillSlots(call, kwargs); err != nil {
		return false, err
	}

	name, _ := kwargs.Delete(value.Str("fun"))
	args, _ := kwargs.Delete(value.Str("args"))
	part, _ := kwargs.Delete(value.Str("get_return"))
	answer, err := call.Run(value.Text(name), value.Items(args), kwargs)
	if err != nil {
		return false, fmt.Errorf("%s: %w", value.Text(name), err)
	}
	if value.Truth(part) {
		answer, _ = value.Traverse(answer, value.Text(part), ":")
	}

	// Salt gives a soft failure no retcode, so its answer decides, as with get_return: error.
	succeeded := call.Retcode == 0 || call.Retcode == function.RetcodeSoftFailure
	return succeeded && value.Truth(answer), nil
}

// runCheckCmd gives check_cmd the last word on the result.
func (x *execution) runCheckCmd(report *Report) {
	commands := value.Items(x.low.At("check_cmd"))
	if len(commands) == 0 {
		return
	}

	for _, command := range commands {
		options := value.NewDict().Set("runas", x.low.At("runas"))
		passed, err := x.commandSucceeds(value.Str(value.Text(command)), options)
		if err != nil {
			report.Result, report.Comment = Failed, "check_cmd could not be run: "+err.Error()
			return
		}
		if !passed {
			report.Result, report.Comment = Failed, "check_cmd determined the state failed"
			return
		}
	}
	report.Result, report.Comment = Succeeded, "check_cmd determined the state succeeded"
}

// meetsGlobalConditions applies the global_state_conditions setting: if it has
// targets for this function, its module or "*", the agent must match one.
func (x *execution) meetsGlobalConditions() (bool, error) {
	conditions := x.caller.Env.Settings.GlobalStateConditions
	hasTargets := false
	for _, key := range []string{"*", text(x.low, "state"), x.function} {
		for _, target := range value.Items(conditions.At(key)) {
			matched, err := x.caller.Invoke("match.compound", []value.Value{target}, nil)
			if err != nil {
				return false, fmt.Errorf("global_state_conditions: %w", err)
			}
			if value.Truth(matched) {
				return true, nil
			}
			hasTargets = true
		}
	}

	return !hasTargets, nil
}
