package system

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/function"
)

const clockLayout = "15:04"

type delayArgs struct {
	AtTime    string `arg:"at_time=None" doc:"the minutes to wait or, except on Windows, a time such as 23:30"`
	_         function.KeywordsOnly
	Timeout   function.Opt[int] `arg:"timeout=None" doc:"on Windows, the minutes to wait, in place of at_time"`
	InSeconds bool              `arg:"in_seconds=False" doc:"on Windows, count the wait in seconds"`
	_         function.Refused  `arg:"wait_for_reboot=False"`
	_         function.Refused  `arg:"only_on_pending_reboot=False"`
}

// parseCount reads a number of minutes or seconds, which may start with a plus sign.
func parseCount(text string) (uint64, error) {
	const bits = 20 // two years of minutes
	return strconv.ParseUint(strings.TrimPrefix(text, "+"), 10, bits)
}

// unixTime returns the time as shutdown takes it, or empty text for at once.
func (a delayArgs) unixTime() (string, error) {
	if a.Timeout.Set || a.InSeconds {
		return "", function.BadArgument("timeout and in_seconds are for Windows: use at_time")
	}
	if a.AtTime == "" || a.AtTime == "now" {
		return "", nil
	}

	if minutes, err := parseCount(a.AtTime); err == nil {
		if minutes == 0 {
			return "", nil
		}
		return "+" + strconv.FormatUint(minutes, 10), nil
	}

	if _, err := time.Parse(clockLayout, a.AtTime); err != nil {
		return "", function.BadArgument("at_time must be a number of minutes, or a time such as 23:30")
	}
	return a.AtTime, nil
}

// timeUntil returns how far off a time from unixTime is.
func timeUntil(later string, now time.Time) time.Duration {
	clock, err := time.Parse(clockLayout, later)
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

// windowsSeconds returns the seconds to wait.
func (a delayArgs) windowsSeconds() (uint64, error) {
	text := cmp.Or(a.AtTime, "5")
	if a.Timeout.Set {
		text = strconv.Itoa(a.Timeout.Value)
	}
	if text == "now" {
		return 0, nil
	}

	count, err := parseCount(text)
	switch {
	case err != nil:
		return 0, function.BadArgument("the delay must be a number of minutes, or with in_seconds of seconds")
	case a.InSeconds:
		return count, nil
	}
	return count * 60, nil
}
