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

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

const (
	whenParams = "at_time:str=None, *, timeout:int=None, in_seconds:bool=False, !wait_for_reboot=False, !only_on_pending_reboot=False"
	whenDoc    = "\n\nWithout at_time, that happens once the whole job has returned. at_time is a number of minutes, or except on Windows a time such as 23:30. " +
		"Windows waits five minutes unless told otherwise, and also takes timeout: minutes, or with in_seconds seconds."
)

var functions = []function.Function{
	{Name: "system.halt", Platforms: function.Unix, OldRun: halt, Doc: "Halt the machine, once the whole job has returned."},
	{Name: "system.poweroff", OldRun: shutdown(powerOff), Doc: "Turn the machine off, once the whole job has returned."},
	{Name: "system.reboot", Params: whenParams, OldRun: shutdown(restart), Doc: "Restart the machine." + whenDoc},
	{Name: "system.shutdown", Params: whenParams, OldRun: shutdown(powerOff), Doc: "Shut the machine down." + whenDoc},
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
	case err == nil:
		return "+" + strconv.FormatUint(minutes, 10), nil
	case notClock == nil:
		return text, nil
	}
	return "", function.BadArgument("at_time must be a number of minutes, or a time such as 23:30")
}

// timeUntil returns how far off a time from parseTime is.
func timeUntil(later string, now time.Time) time.Duration {
	clock, err := time.Parse("15:04", later)
	if err != nil {
		minutes, _ := strconv.Atoi(later)
		return time.Duration(minutes) * time.Minute
	}

	at := time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute(), 0, 0, now.Location())
	if at.Before(now) {
		at = at.AddDate(0, 0, 1)
	}
	return at.Sub(now)
}

// windowsDelay returns the seconds to wait.
func windowsDelay(c *function.Call) (uint64, error) {
	if !c.Declares("at_time") {
		return 0, nil
	}
	text := cmp.Or(c.Str("at_time"), "5")
	if c.Has("timeout") {
		text = strconv.Itoa(c.Int("timeout"))
	} else if text == "now" {
		return 0, nil
	}
	delay, err := strconv.ParseUint(strings.TrimPrefix(text, "+"), 10, 20)
	if err != nil {
		return 0, function.BadArgument("the delay must be a number of minutes, or with in_seconds of seconds")
	} else if !c.Bool("in_seconds") {
		delay *= 60
	}
	return delay, nil
}

func shutDownWindows(c *function.Call, e ending) (value.Value, error) {
	delay, err := windowsDelay(c)
	args := []string{"shutdown", e.windowsFlag, "/f", "/t", strconv.FormatUint(delay, 10)}
	if err == nil && delay == 0 {
		err = afterReturn(c, e, args...)
	} else if err == nil {
		_, err = systool.Run(c.Ctx, args...)
		announce(c, e, time.Duration(delay)*time.Second, err)
	}
	return value.True, err
}

func shutdown(e ending) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (_ value.Value, err error) {
		if runtime.GOOS == "windows" {
			return shutDownWindows(c, e)
		}
		var later string
		if c.Declares("at_time") {
			if c.Has("timeout") || c.Bool("in_seconds") {
				return value.None, function.BadArgument("timeout and in_seconds are for Windows: use at_time")
			}
			if later, err = parseTime(c.Str("at_time")); err != nil {
				return value.None, err
			}
		}
		args := []string{"shutdown", e.unixFlag, cmp.Or(later, "now")}
		if _, found := process.Which("shutdown"); !found && later == "" {
			args = []string{e.simpleTool}
		}
		if later == "" {
			return value.Str(""), afterReturn(c, e, args...)
		}
		if runtime.GOOS == "linux" && !systool.SystemdRuns() {
			// This shutdown stays until its time has come.
			if args[0], err = usable(args[0]); err == nil {
				_, err = process.Start(process.Command{Args: args})
			}
			announce(c, e, timeUntil(later, time.Now()), err)
			return value.Str(""), err
		}
		output, err := systool.Run(c.Ctx, args...)
		announce(c, e, timeUntil(later, time.Now()), err)
		return value.Str(output), err
	}
}

func halt(c *function.Call) (value.Value, error) {
	return value.Str(""), afterReturn(c, ending{what: "halt the machine"}, "halt")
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

// announce tells the job of an ending that the system has scheduled, unless that failed.
func announce(c *function.Call, e ending, delay time.Duration, failure error) {
	if failure == nil && c.Job != nil && c.Job.Shutdown != nil {
		c.Job.Shutdown(function.LastAct{What: e.what, Restarts: e == restart, Delay: delay})
	}
}

func afterReturn(c *function.Call, e ending, args ...string) error {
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
	c.Job.Shutdown(function.LastAct{What: e.what, Restarts: e == restart, Do: act})
	return nil
}
