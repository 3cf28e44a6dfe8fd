package pkgmgr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

const (
	// defaultLockTimeout applies unless the setting pkg_lock_timeout is given.
	defaultLockTimeout = 10 * time.Minute
	lockRetryInterval  = 2 * time.Second
	// maxComplaint is how much of a failed tool's output goes into the error.
	maxComplaint = 4 << 10
)

// tool runs a provider's commands.
type tool struct {
	Options
	kind Kind
	call *function.Call
	// locked reports whether a command failed only because another process holds the lock.
	locked func(process.Result) bool
	// wouldBlock, unless nil, reports whether a program would itself wait for the lock if it were started now.
	wouldBlock func(program string) bool
}

func failureOf(program string, result process.Result) *systool.ExitError {
	// A maintainer script's complaint is on standard output.
	var text string
	for _, output := range [][]byte{result.Stdout, result.Stderr} {
		text += "\n" + strings.TrimSpace(string(output[max(0, len(output)-maxComplaint/2):]))
	}
	return &systool.ExitError{Tool: program, Message: strings.ToValidUTF8(strings.TrimSpace(text), ""), Code: result.ExitCode}
}

// tolerate returns nil for the failure of a command that exited with one of these statuses.
func tolerate(err error, statuses ...int) error {
	if exit, ok := err.(*systool.ExitError); ok && slices.Contains(statuses, exit.Code) { //nolint:errorlint // a wrapped one is a lock's timeout
		return nil
	}
	return err
}

// complains reports whether a command failed with a phrase, which is given in lower case.
func complains(err error, phrase string) bool {
	exit, failed := errors.AsType[*systool.ExitError](err)
	return failed && strings.Contains(strings.ToLower(exit.Message), phrase)
}

// ask runs a command that is safe to kill, and returns its output, even if it fails.
func (t *tool) ask(args ...string) (string, error) { return t.run(process.Run, args[0], args) }

// change runs a command that must not be stopped half way.
func (t *tool) change(args ...string) error { return t.changeAs(args[0], args) }

// changeAs is change for a command that wraps the program which errors should name.
func (t *tool) changeAs(program string, args []string) error {
	if t.needsScope() {
		args = append([]string{"systemd-run", "--scope", "--quiet", "--description=brine: " + program, "--"}, args...)
	}
	_, err := t.run(process.RunSheltered, program, args)
	return err
}

// needsScope reports whether this process is a systemd service, whose restart would kill all its children.
func (t *tool) needsScope() bool {
	if os.Getenv("INVOCATION_ID") == "" || os.Geteuid() != 0 || systool.User(t.call.Ctx) != "" || !systool.SystemdRuns() {
		return false
	}
	_, found := process.Which("systemd-run")
	return found && t.call.Env.Opts.At("systemd.scope") != value.False
}

// exposedToNeedrestart reports whether apt's hook might restart the service that this process is in. It would wait
// for the service to end, and that for its job. The file that brine ships exempts only brine's own units.
func exposedToNeedrestart() bool {
	if os.Getenv("INVOCATION_ID") == "" {
		return false
	}
	groups, _ := os.ReadFile("/proc/self/cgroup") // without it, the unit is taken to be another
	return !strings.Contains(string(groups), "/brine-") || !fileops.Exists("/etc/needrestart/conf.d/brine.conf")
}

// starter is process.Run or process.RunSheltered.
type starter func(context.Context, process.Command) (process.Result, error)

// run waits for the lock by trying again, since a tool that waits by itself could not be cancelled safely.
func (t *tool) run(start starter, program string, args []string) (string, error) {
	command, err := t.command(args)
	if err != nil {
		return "", err
	}

	timeout := t.lockTimeout()
	deadline := time.Now().Add(timeout)
	for {
		output, locked, err := t.attempt(start, program, command)
		if !locked {
			return output, err
		}
		if !time.Now().Before(deadline) {
			return "", fmt.Errorf("another process still holds the package manager's lock after %v (pkg_lock_timeout): %w", timeout, err)
		}

		t.call.Env.Log.Info().Str("program", program).Msg("waiting for the package manager's lock")
		if err := retry.Sleep(t.call.Ctx, min(lockRetryInterval, time.Until(deadline))); err != nil {
			return "", fmt.Errorf("wait for the package manager's lock: %w", err)
		}
	}
}

func (t *tool) attempt(start starter, program string, command process.Command) (output string, locked bool, err error) {
	if t.wouldBlock != nil && t.wouldBlock(program) {
		return "", true, fmt.Errorf("%s was not started", program)
	}

	result, err := start(t.call.Ctx, command)
	if err != nil {
		return "", false, fmt.Errorf("%s: %w", program, err)
	}
	if result.ExitCode != 0 {
		return string(result.Stdout), t.locked(result), failureOf(program, result)
	}
	return string(result.Stdout), false, nil
}

func (t *tool) lockTimeout() time.Duration {
	seconds, err := strconv.ParseFloat(value.Text(t.call.Env.Opts.At("pkg_lock_timeout")), 64)
	if err != nil {
		return defaultLockTimeout
	}
	return time.Duration(seconds * float64(time.Second))
}

func (t *tool) command(args []string) (command process.Command, err error) {
	env := os.Environ()
	if exposedToNeedrestart() {
		env = append(env, "NEEDRESTART_MODE=l") // list, and do not restart
	}
	// dpkg refuses to work without the sbin folders, which cron leaves out.
	env = append(env, "PATH="+cmp.Or(os.Getenv("PATH"), "/usr/local/bin")+":/usr/sbin:/usr/bin:/sbin:/bin",
		"DEBIAN_FRONTEND=noninteractive", "APT_LISTBUGS_FRONTEND=none", "APT_LISTCHANGES_FRONTEND=none", "UCF_FORCE_CONFFOLD=1")

	all := os.Getenv("LC_ALL")
	for name, v := range t.siteVariables().All() {
		env = append(env, value.Text(name)+"="+value.Text(v))
		if name == value.Str("LC_ALL") {
			all = value.Text(v)
		}
	}

	// Messages are read, so they must be English; the character set stays, for what maintainer scripts create.
	if all != "" {
		env = append(env, "LC_ALL=", "LANG="+all)
	}
	command = process.Command{Args: args, Dir: "/", Env: slices.Concat(env, t.Env, []string{"LC_MESSAGES=C", "LANGUAGE=C"})}
	if user := systool.User(t.call.Ctx); user != "" {
		command.Account, err = process.LookupAccount(t.call.Ctx, user, "")
	}
	return command, err
}

// siteVariables returns those that the setting system-environment gives the package tools.
func (t *tool) siteVariables() *value.Dict {
	variables := value.NewDict()
	for _, name := range []string{"pkg", t.kind.Module()} {
		found, _ := value.Traverse(t.call.Env.Opts.At("system-environment"), "modules:"+name+":_", ":")
		if given, ok := found.(*value.Dict); ok {
			variables.Update(given)
		}
	}
	return variables
}
