// Package system restarts and stops the machine.
package system

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

const delayDoc = "\n\nWithout at_time, that happens once the whole job has returned. " +
	"Windows waits five minutes unless told otherwise."

var functions = []function.Function{
	{
		Name: "system.halt", Run: function.Plain(halt), Platforms: function.Unix,
		Doc: "Halt the machine, once the whole job has returned.",
	},
	{
		Name: "system.poweroff", Run: function.Plain(powerOffNow),
		Doc: "Turn the machine off, once the whole job has returned.",
	},
	{Name: "system.reboot", Run: function.With(restart.run), Doc: "Restart the machine." + delayDoc},
	{Name: "system.shutdown", Run: function.With(powerOff.run), Doc: "Shut the machine down." + delayDoc},
}

// shutdownKind is a way for the machine to go down.
type shutdownKind struct {
	what, unixFlag, windowsFlag string
	// simpleTool does it where there is no shutdown program, as with BusyBox.
	simpleTool string
}

var (
	restart  = shutdownKind{what: "restart the machine", unixFlag: "-r", windowsFlag: "/r", simpleTool: "reboot"}
	powerOff = shutdownKind{what: "shut the machine down", unixFlag: "-h", windowsFlag: "/s", simpleTool: "poweroff"}
)

func halt(c *function.Call) (value.Value, error) {
	return value.Str(""), shutdownKind{what: "halt the machine"}.afterReturn(c, "halt")
}

func powerOffNow(c *function.Call) (value.Value, error) {
	return powerOff.run(c, delayArgs{AtTime: "now"})
}

func (k shutdownKind) run(c *function.Call, a delayArgs) (value.Value, error) {
	if runtime.GOOS == "windows" {
		return value.True, k.onWindows(c, a)
	}

	later, err := a.unixTime()
	switch {
	case err != nil:
		return nil, err
	case later != "":
		return k.schedule(c, later)
	case systool.Installed(c.Ctx, "shutdown"):
		return value.Str(""), k.afterReturn(c, "shutdown", k.unixFlag, "now")
	}
	return value.Str(""), k.afterReturn(c, k.simpleTool)
}

func (k shutdownKind) onWindows(c *function.Call, a delayArgs) error {
	seconds, err := a.windowsSeconds()
	if err != nil {
		return err
	}

	args := []string{"shutdown", k.windowsFlag, "/f", "/t", strconv.FormatUint(seconds, 10)}
	if seconds == 0 {
		return k.afterReturn(c, args...)
	}

	if _, err := systool.Run(c.Ctx, args...); err != nil {
		return err
	}
	k.noteScheduled(c, time.Duration(seconds)*time.Second)
	return nil
}

// schedule has a Unix system go down at a later time, and returns what shutdown prints.
func (k shutdownKind) schedule(c *function.Call, later string) (value.Value, error) {
	args := []string{"shutdown", k.unixFlag, later}

	var output string
	var err error
	if runtime.GOOS == "linux" && !systool.SystemdRuns() {
		// This shutdown does not exit until its time has come.
		err = startInBackground(c.Ctx, args)
	} else {
		output, err = systool.Run(c.Ctx, args...)
	}
	if err != nil {
		return nil, err
	}

	k.noteScheduled(c, timeUntil(later, time.Now()))
	return value.Str(output), nil
}

func startInBackground(ctx context.Context, args []string) error {
	if err := checkUsable(ctx, args[0]); err != nil {
		return err
	}
	_, err := systool.Command{Args: args}.Start(ctx)
	return err
}

// checkUsable finds the likely reasons for a tool to fail, while the job can still report them.
func checkUsable(ctx context.Context, tool string) error {
	switch {
	case !systool.Installed(ctx, tool):
		return fmt.Errorf("the program %s %w", tool, systool.ErrNotInstalled)
	case os.Geteuid() > 0:
		return errors.New("only root may restart or stop the machine")
	}
	return nil
}

// sendsReturn reports whether the job has a return that must be safe before the machine goes down.
func sendsReturn(c *function.Call) bool { return c.Job.Shutdown != nil }

// noteScheduled tells the job of a shutdown that the system has scheduled.
func (k shutdownKind) noteScheduled(c *function.Call, delay time.Duration) {
	if sendsReturn(c) {
		c.Job.Shutdown(function.DeferredAction{What: k.what, Restarts: k == restart, Delay: delay})
	}
}

// afterReturn runs a tool once the job's return is safe, or at once if it sends none.
func (k shutdownKind) afterReturn(c *function.Call, args ...string) error {
	if err := checkUsable(c.Ctx, args[0]); err != nil {
		return err
	}

	run := func(ctx context.Context) error {
		_, err := systool.Run(ctx, args...)
		return err
	}
	if !sendsReturn(c) {
		return run(c.Ctx)
	}

	c.Job.Shutdown(function.DeferredAction{What: k.what, Restarts: k == restart, Do: run})
	return nil
}
