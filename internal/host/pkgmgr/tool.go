package pkgmgr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/host/systool"
)

const (
	lockRetryInterval = 2 * time.Second
	// maxErrorOutput is how much of a failed tool's output goes into the error.
	maxErrorOutput = 4 << 10
	// statusNotFound is the exit status of dpkg-query and rpm for a path that no package owns.
	statusNotFound = 1
)

// tool runs a provider's commands.
type tool struct {
	Options
	ctx     context.Context
	machine Machine

	// locked reports whether a command failed only because another process holds the lock.
	locked func(systool.Result) bool
	// wouldBlock, unless nil, reports whether a program would itself wait for the lock if it were started now.
	wouldBlock func(program string) bool
}

// failureOf quotes the end of both streams, since a maintainer script complains on standard output.
func failureOf(program string, result systool.Result) *systool.ExitError {
	var text string
	for _, output := range []string{result.Stdout, result.Stderr} {
		text += "\n" + strings.TrimSpace(output[max(0, len(output)-maxErrorOutput/2):])
	}

	message := strings.ToValidUTF8(strings.TrimSpace(text), "")
	return &systool.ExitError{Tool: program, Message: message, Code: result.Code}
}

// ignoreStatus returns nil if err is an exit with one of these statuses, and otherwise err.
func ignoreStatus(err error, statuses ...int) error {
	exit, ok := err.(*systool.ExitError) //nolint:errorlint // a wrapped one is a lock's timeout
	if ok && slices.Contains(statuses, exit.Code) {
		return nil
	}
	return err
}

// failedWith reports whether a command's error message has a phrase, which is given in lower case.
func failedWith(err error, phrase string) bool {
	exit, failed := errors.AsType[*systool.ExitError](err)
	return failed && strings.Contains(strings.ToLower(exit.Message), phrase)
}

// output runs a command that is safe to kill, and returns its output, even if it fails.
func (t *tool) output(args ...string) (string, error) { return t.run(args[0], t.command(args)) }

// change runs a command that must not be stopped half way.
func (t *tool) change(args ...string) error { return t.changeAs(args[0], args) }

// changeAs is change for a command that wraps the program which errors should name.
func (t *tool) changeAs(program string, args []string) error {
	if t.needsScope() {
		args = append([]string{"systemd-run", "--scope", "--quiet", "--description=brine: " + program, "--"}, args...)
	}

	command := t.command(args)
	command.Sheltered = true
	_, err := t.run(program, command)
	return err
}

// needsScope reports whether this process is a systemd service, whose restart would kill all its children.
func (t *tool) needsScope() bool {
	isRootService := os.Getenv("INVOCATION_ID") != "" && os.Geteuid() == 0 && systool.SystemdRuns()
	return isRootService && !t.machine.NoScope && systool.User(t.ctx) == "" && systool.Installed(t.ctx, "systemd-run")
}

// exposedToNeedrestart reports whether apt's hook might restart the service that this process is in. The hook would
// wait for the service to end, and the service for this job. The file that brine ships exempts only its own units.
func exposedToNeedrestart() bool {
	if os.Getenv("INVOCATION_ID") == "" {
		return false
	}
	groups, _ := os.ReadFile("/proc/self/cgroup") // without it, the unit is taken to be another
	return !strings.Contains(string(groups), "/brine-") || !fileops.Exists("/etc/needrestart/conf.d/brine.conf")
}

// run waits for the lock by trying again, since a tool that waits by itself could not be cancelled safely.
func (t *tool) run(program string, command systool.Command) (string, error) {
	deadline := time.Now().Add(t.machine.LockTimeout)
	for {
		output, locked, err := t.attempt(program, command)
		if !locked {
			return output, err
		}
		if !time.Now().Before(deadline) {
			const format = "another process still holds the package manager's lock after %v (pkg_lock_timeout): %w"
			return "", fmt.Errorf(format, t.machine.LockTimeout, err)
		}

		t.machine.Log.Info().Str("program", program).Msg("waiting for the package manager's lock")
		if err := retry.Sleep(t.ctx, min(lockRetryInterval, time.Until(deadline))); err != nil {
			return "", fmt.Errorf("wait for the package manager's lock: %w", err)
		}
	}
}

// attempt runs a command once. locked is true if it failed only because another process holds the lock.
func (t *tool) attempt(program string, command systool.Command) (output string, locked bool, err error) {
	if t.wouldBlock != nil && t.wouldBlock(program) {
		return "", true, fmt.Errorf("%s was not started", program)
	}

	result, err := command.Result(t.ctx)
	if err != nil {
		return "", false, fmt.Errorf("%s: %w", program, err)
	}
	if result.Code != 0 {
		return result.Stdout, t.locked(result), failureOf(program, result)
	}
	return result.Stdout, false, nil
}

// command gives a tool the environment in which it asks no questions.
func (t *tool) command(args []string) systool.Command {
	env := []string{
		// dpkg refuses to work without the sbin folders, which cron leaves out.
		"PATH=" + cmp.Or(os.Getenv("PATH"), "/usr/local/bin") + ":/usr/sbin:/usr/bin:/sbin:/bin",
		"DEBIAN_FRONTEND=noninteractive",
		"APT_LISTBUGS_FRONTEND=none",
		"APT_LISTCHANGES_FRONTEND=none",
		"UCF_FORCE_CONFFOLD=1",
	}
	if exposedToNeedrestart() {
		env = append(env, "NEEDRESTART_MODE=l") // list, and do not restart
	}

	// Messages are parsed, so they must be English. The character set stays, for what maintainer scripts create.
	english := []string{"LC_MESSAGES=C", "LANGUAGE=C"}
	env = slices.Concat(env, t.machine.Env, t.localeAsDefault(), t.Env, english)
	return systool.Command{Args: args, Dir: "/", Env: env}
}

// localeAsDefault moves the value of LC_ALL to LANG, where LC_MESSAGES can override it.
func (t *tool) localeAsDefault() []string {
	locale := os.Getenv("LC_ALL")
	for _, entry := range t.machine.Env {
		if text, found := strings.CutPrefix(entry, "LC_ALL="); found {
			locale = text
		}
	}

	if locale == "" {
		return []string{"LC_ALL="}
	}
	return []string{"LC_ALL=", "LANG=" + locale}
}
