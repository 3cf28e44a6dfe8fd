package pkgmgr

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/process"
	"github.com/brinemesh/brine/internal/systool"
	"github.com/brinemesh/brine/internal/value"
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
	call *module.Call
	// locked reports whether a command failed only because another process holds the lock.
	locked func(process.Result) bool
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
	if os.Getenv("INVOCATION_ID") == "" || os.Geteuid() != 0 || t.call.Runas() != "" || !systool.SystemdRuns() {
		return false
	}
	_, found := process.Which("systemd-run")
	return found && t.call.Env.Opts.At("systemd.scope") != value.False
}

// run waits for the lock by trying again, since a tool that waits by itself could not be cancelled safely.
func (t *tool) run(start func(context.Context, process.Command) (process.Result, error), program string, args []string) (string, error) {
	command, err := t.command(args)
	if err != nil {
		return "", err
	}
	ctx, patience := t.call.Ctx, t.lockTimeout()
	for deadline := time.Now().Add(patience); ; {
		result, err := start(ctx, command)
		if err != nil {
			return "", fmt.Errorf("%s: %w", program, err)
		}
		if result.ExitCode == 0 {
			return string(result.Stdout), nil
		}
		failure := failureOf(program, result)
		if !t.locked(result) {
			return string(result.Stdout), failure
		}
		if !time.Now().Before(deadline) {
			return "", fmt.Errorf("another process still holds the package manager's lock after %v (pkg_lock_timeout): %w", patience, failure)
		}
		t.call.Env.Log.Info().Str("program", program).Msg("waiting for the package manager's lock")
		if err := systool.Pause(ctx, min(lockRetryInterval, time.Until(deadline))); err != nil {
			return "", fmt.Errorf("wait for the package manager's lock: %w", err)
		}
	}
}

func (t *tool) lockTimeout() time.Duration {
	seconds, err := strconv.ParseFloat(value.Text(t.call.Env.Opts.At("pkg_lock_timeout")), 64)
	if err != nil {
		return defaultLockTimeout
	}
	return time.Duration(seconds * float64(time.Second))
}

func (t *tool) command(args []string) (command process.Command, err error) {
	// A child that used systemd's socket would speak for the agent.
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "NOTIFY_SOCKET=") })
	// dpkg refuses to work without the sbin folders, which cron leaves out.
	env = append(env, "PATH="+cmp.Or(os.Getenv("PATH"), "/usr/local/bin")+":/usr/sbin:/usr/bin:/sbin:/bin",
		"DEBIAN_FRONTEND=noninteractive", "APT_LISTBUGS_FRONTEND=none", "APT_LISTCHANGES_FRONTEND=none", "UCF_FORCE_CONFFOLD=1")
	// Messages are read, so they must be English; the character set stays, for what maintainer scripts create.
	if all := os.Getenv("LC_ALL"); all != "" {
		env = append(env, "LC_ALL=", "LANG="+all)
	}
	command = process.Command{Args: args, Dir: "/", Env: slices.Concat(env, t.Env, []string{"LC_MESSAGES=C", "LANGUAGE=C"})}
	if user := t.call.Runas(); user != "" {
		command.Account, err = process.LookupAccount(t.call.Ctx, user, "")
	}
	return command, err
}
