// Package system restarts and stops the machine.
package system

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/process"
	"github.com/brinemesh/brine/internal/systool"
	"github.com/brinemesh/brine/internal/value"
)

const whenDoc = "\n\nWithout at_time, that happens once the whole job has returned. at_time is a number of minutes, or except on Windows a time such as 23:30."

// Functions is the system module.
var Functions = []module.Function{
	{Name: "system.halt", Platforms: systool.Unix, Run: halt, Doc: "Halt the machine, once the whole job has returned."},
	{Name: "system.poweroff", Run: shutdown(powerOff), Doc: "Turn the machine off, once the whole job has returned."},
	{Name: "system.reboot", Params: "at_time:str=None", Run: shutdown(restart), Doc: "Restart the machine." + whenDoc},
	{Name: "system.shutdown", Params: "at_time:str=None", Run: shutdown(powerOff), Doc: "Shut the machine down." + whenDoc},
}

// ending is a way for the machine to go down.
type ending struct {
	what, unixFlag, windowsFlag string
	// simpleTool does it where there is no shutdown program, as with BusyBox.
	simpleTool string
}

var (
	restart  = ending{"restart the machine", "-r", "/r", "reboot"}
	powerOff = ending{"shut the machine down", "-h", "/s", "poweroff"}
)

// parseTime returns a time as shutdown takes it, which is empty for now.
func parseTime(text string) (string, error) {
	minutes, err := strconv.ParseUint(strings.TrimPrefix(text, "+"), 10, 20)
	_, notClock := time.Parse("15:04", text)
	switch {
	case text == "" || text == "now" || err == nil && minutes == 0:
		return "", nil
	case err == nil && runtime.GOOS == "windows":
		return strconv.FormatUint(minutes*60, 10), nil
	case err == nil:
		return "+" + strconv.FormatUint(minutes, 10), nil
	case notClock == nil && runtime.GOOS != "windows":
		return text, nil
	}
	return "", module.BadArgument("at_time must be a number of minutes or, except on Windows, a time such as 23:30")
}

func shutdown(e ending) func(*module.Call) (value.Value, error) {
	return func(c *module.Call) (_ value.Value, err error) {
		var later string
		if c.Declares("at_time") {
			if later, err = parseTime(c.Str("at_time")); err != nil {
				return value.None, err
			}
		}
		args := []string{"shutdown", e.unixFlag, cmp.Or(later, "now")}
		if runtime.GOOS == "windows" {
			args = []string{"shutdown", e.windowsFlag, "/t", cmp.Or(later, "0")}
		} else if _, found := process.Which("shutdown"); !found && later == "" {
			args = []string{e.simpleTool}
		}
		if later == "" {
			return value.Str(""), afterReturn(c, e.what, args...)
		}
		if runtime.GOOS == "linux" && !systool.SystemdRuns() {
			// This shutdown stays until its time has come.
			if args[0], err = usable(args[0]); err == nil {
				_, err = process.Start(process.Command{Args: args})
			}
			return value.Str(""), err
		}
		output, err := systool.Run(c.Ctx, args...)
		return value.Str(output), err
	}
}

func halt(c *module.Call) (value.Value, error) {
	return value.Str(""), afterReturn(c, "halt the machine", "halt")
}

// usable finds a tool, and the likely reasons for it to fail, while the job can still report them.
func usable(tool string) (string, error) {
	path, found := process.Which(tool)
	switch {
	case !found:
		return "", fmt.Errorf("the program %s is not installed", tool)
	case os.Geteuid() > 0:
		return "", errors.New("only root may restart or stop the machine")
	}
	return path, nil
}

func afterReturn(c *module.Call, what string, args ...string) error {
	if _, err := usable(args[0]); err != nil {
		return err
	}
	act := func(ctx context.Context) error {
		_, err := systool.Run(ctx, args...)
		return err
	}
	if c.Job == nil || c.Job.Shutdown == nil {
		return act(c.Ctx) // no return is waiting to be sent
	}
	c.Job.Shutdown(what, act)
	return nil
}
