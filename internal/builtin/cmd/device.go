package cmd

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

const (
	deviceShell = "/bin/sh"
	// removalTimeout bounds the removal of a script from a device.
	removalTimeout = 3 * time.Second
)

// checkForDevice refuses the arguments that only a command on the agent's own machine can follow.
func (r *runner) checkForDevice() error {
	switch {
	case r.Runas != "" || systool.User(r.call.Ctx) != "" || r.Group != "":
		return function.BadArgument(
			"a proxy agent does not implement 'runas' or 'group': commands run as the user who logs in")
	case r.Background:
		return function.BadArgument("a proxy agent does not implement 'bg'")
	}
	return nil
}

func (r *runner) executeOnDevice(command process.Command) (process.Result, error) {
	if command.Line != "" { // only the proxy's host is Windows
		words, err := SplitWords(command.Line)
		if err != nil {
			return process.Result{}, err
		}
		command.Args = words
	}
	return r.call.Env.Device.Run(r.call, function.DeviceCommand{Command: command, PathPrefix: r.PrependPath})
}

// askDevice returns what a script of brine's own prints.
func askDevice(c *function.Call, script string, stdin []byte, args ...string) (string, error) {
	command := process.Command{Args: append([]string{deviceShell, "-c", script, "sh"}, args...), Stdin: stdin}
	result, err := c.Env.Device.Run(c, function.DeviceCommand{Command: command})
	if err == nil && result.ExitCode != 0 {
		complaint := strings.TrimSpace(string(result.Stderr))
		err = fmt.Errorf("the device answered with status %d: %.200s", result.ExitCode, complaint)
	}
	return strings.TrimSpace(string(result.Stdout)), err
}

// upload puts a program in a private folder on the device.
func upload(c *function.Call, extension string, content io.Reader) (program string, remove func(), err error) {
	text, err := io.ReadAll(content)
	if err != nil {
		return "", nil, err
	}

	// The path comes last, since a login script may print too.
	const store = `d=$(mktemp -d) && cat >"$d/$1" && chmod 700 "$d/$1" && printf '\n%s' "$d/$1"`
	printed, err := askDevice(c, store, text, "brine-script"+extension)
	if err != nil {
		return "", nil, err
	}
	program = printed[strings.LastIndexByte(printed, '\n')+1:]

	remove = func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(c.Ctx), removalTimeout)
		defer cancel()

		lasting := &function.Call{Ctx: ctx, Env: c.Env, Job: c.Job}
		_, _ = askDevice(lasting, `rm -f "$1"; rmdir "${1%/*}"`, nil, program) // the device may have gone
	}
	return program, remove, nil
}

func whichOnDevice(c *function.Call, names []string) (value.Value, error) {
	const script = `for n; do
	case $n in */*) [ -f "$n" ] && [ -x "$n" ] && echo "$n" && exit; continue;; esac
	IFS=:; for d in $PATH; do [ -f "$d/$n" ] && [ -x "$d/$n" ] && echo "$d/$n" && exit; done
done; exit 0`

	path, err := askDevice(c, script, nil, names...)
	if path == "" {
		return value.None, err
	}
	return value.Str(path), err
}
