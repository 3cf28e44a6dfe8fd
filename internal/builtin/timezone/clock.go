package timezone

import (
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/linefile"
)

// adjtime says, in its third line, what time the hardware clock keeps.
const adjtime = "/etc/adjtime"

// clockIsLocal reports whether the hardware clock keeps local time, and not UTC.
func clockIsLocal() (bool, error) {
	lines, err := linefile.Lines(adjtime)
	return len(lines) > 2 && strings.TrimSpace(lines[2]) == "LOCAL", err
}

// changeClock says what time the hardware clock keeps.
func changeClock(c *function.Call, local bool) error {
	tellSystemd(c.Ctx, "set-local-rtc", strconv.FormatBool(local))
	current, err := clockIsLocal()
	if err != nil || current == local {
		return err
	}

	_, err = linefile.Change(c.Ctx, c.LockDir(), adjtime, func(lines []string) []string {
		// The first two lines hold the clock's drift, and stay if they are there.
		fresh := []string{"0.0 0 0.0", "0", "UTC"}
		copy(fresh[:2], lines)
		if local {
			fresh[2] = "LOCAL"
		}
		return fresh
	})
	return err
}
