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
	// tidyLimit bounds the removal of a script from a device.
	tidyLimit = 3 * time.Second
)

// refuseOnDevice names an argument that only a command on the agent's own machine can follow.
func refuseOnDevice(c *function.Call) error {
	switch {
	case c.Str("runas") != "" || systool.User(c.Ctx) != "" || c.Str("group") != "":
		return function.BadArgument("a proxy agent does not implement 'runas' or 'group': commands run as the user who logs in")
	case c.Bool("bg"):
		return function.BadArgument("a proxy agent does not implement 'bg'")
	}
	return nil
}

func run(c *function.Call, command process.Command) (process.Result, error) {
	if c.Env.Device == nil {
		return process.Run(c.Ctx, command)
	}
	if command.Line != "" { // only the proxy's host is Windows
		var err error
		if command.Args, err = SplitWords(command.Line); err != nil {
			return process.Result{}, err
		}
	}
	return c.Env.Device.Run(c, function.DeviceCommand{Command: command, PathPrefix: c.Str("prepend_path")})
}

// askDevice returns what a script of brine's own prints.
func askDevice(c *function.Call, script string, stdin []byte, args ...string) (string, error) {
	result, err := c.Env.Device.Run(c, function.DeviceCommand{Command: process.Command{Args: append([]string{deviceShell, "-c", script, "sh"}, args...), Stdin: stdin}})
	if err == nil && result.ExitCode != 0 {
		err = fmt.Errorf("the device answered with status %d: %.200s", result.ExitCode, strings.TrimSpace(string(result.Stderr)))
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
	said, err := askDevice(c, `d=$(mktemp -d) && cat >"$d/$1" && chmod 700 "$d/$1" && printf '\n%s' "$d/$1"`, text, "brine-script"+extension)
	program = said[strings.LastIndexByte(said, '\n')+1:]
	return program, func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(c.Ctx), tidyLimit)
		defer cancel()
		_, _ = askDevice(&function.Call{Ctx: ctx, Env: c.Env, Job: c.Job}, `rm -f "$1"; rmdir "${1%/*}"`, nil, program) // the device may have gone
	}, err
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
