// Package timezone reads and sets the machine's time zone.
package timezone

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

const (
	zoneFolder = "/usr/share/zoneinfo/"
	localTime  = "/etc/localtime"
	zoneName   = "/etc/timezone"
	// The third line of adjtime says what time the hardware clock keeps.
	adjtime = "/etc/adjtime"
)

var functions = []function.Function{
	{Name: "timezone.get_hwclock", Platforms: function.Linux, ReadOnly: true, OldRun: getClock, Doc: "Return what the hardware clock keeps: UTC or localtime."},
	{Name: "timezone.get_offset", Platforms: function.Unix, ReadOnly: true, OldRun: formatNow("-0700"), Doc: "Return the present offset from UTC, such as +0100."},
	{Name: "timezone.get_zone", Platforms: function.Unix, ReadOnly: true, OldRun: getZone, Doc: "Return the name of the time zone, such as Europe/Berlin."},
	{Name: "timezone.get_zonecode", Platforms: function.Unix, ReadOnly: true, OldRun: formatNow("MST"), Doc: "Return the present abbreviation of the time zone, such as CET."},
	{Name: "timezone.set_hwclock", Params: "clock:str", Platforms: function.Linux, OldRun: setClock, Doc: "Say whether the hardware clock keeps UTC or localtime."},
	{Name: "timezone.set_zone", Params: "timezone:str", Platforms: function.Linux, OldRun: setZone, Doc: "Set the time zone. Programs that run already keep the old one."},
	{Name: "timezone.zone_compare", Params: "timezone:str", Platforms: function.Linux, ReadOnly: true, OldRun: compare, Doc: "Report whether the machine's time follows the rules of a zone."},
}

// formatNow reads the zone afresh: this process keeps the one that it started with.
func formatNow(layout string) func(*function.Call) (value.Value, error) {
	return func(*function.Call) (value.Value, error) {
		zone := time.UTC
		rules, err := os.ReadFile(localTime)
		if err == nil {
			zone, err = time.LoadLocationFromTZData("", rules)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return value.None, fmt.Errorf("%s: %w", localTime, err)
		}
		return value.Str(time.Now().In(zone).Format(layout)), nil
	}
}

func getZone(*function.Call) (value.Value, error) {
	target, _ := os.Readlink(localTime)
	if _, name, found := strings.Cut(target, "zoneinfo/"); found {
		return value.Str(name), nil
	}
	lines, err := linefile.Lines(zoneName)
	if len(lines) > 0 || err != nil {
		return value.Str(strings.TrimSpace(cmp.Or(lines...))), err
	}
	if fileops.Exists(localTime) {
		return value.None, errors.New(localTime + " is no link to a zone, and " + zoneName + " names none")
	}
	return value.Str("UTC"), nil
}

func rulesOf(name string) ([]byte, error) {
	if fs.ValidPath(name) {
		if rules, err := os.ReadFile(zoneFolder + name); err == nil && bytes.HasPrefix(rules, []byte("TZif")) {
			return rules, nil
		}
	}
	return nil, fmt.Errorf("there is no time zone %s in %s", name, zoneFolder)
}

// InUse reports whether the machine follows the rules of a zone.
func InUse(name string) (bool, error) {
	wanted, err := rulesOf(name)
	current, _ := os.ReadFile(localTime) // one that cannot be read is not the zone
	return err == nil && bytes.Equal(wanted, current), err
}

func compare(c *function.Call) (value.Value, error) {
	same, err := InUse(c.Str("timezone"))
	return value.Bool(same), err
}

// tellSystemd lets systemd make a change, so that it tells those who listen. Its failure does not count:
// timedatectl needs D-Bus, which a minimal system lacks, and the callers look at the files afterwards.
func tellSystemd(ctx context.Context, args ...string) {
	if systool.SystemdRuns() {
		_, _ = systool.Run(ctx, append([]string{"timedatectl"}, args...)...)
	}
}

// Set makes a zone the machine's.
func Set(ctx context.Context, name string) error {
	if _, err := rulesOf(name); err != nil {
		return err
	}

	tellSystemd(ctx, "set-timezone", name)
	target, _ := os.Readlink(localTime) // what is no link gets replaced
	if !strings.HasSuffix(target, zoneFolder+name) {
		if err := fileops.Symlink(zoneFolder+name, localTime); err != nil {
			return err
		}
	}

	if !fileops.Exists(zoneName) {
		return nil
	}
	_, err := linefile.Edit(zoneName, false, func([]string) []string { return []string{name} })
	return err
}

func setZone(c *function.Call) (value.Value, error) { return value.True, Set(c.Ctx, c.Str("timezone")) }

// ClockIsLocal reports whether the hardware clock keeps local time, and not UTC.
func ClockIsLocal() (bool, error) {
	lines, err := linefile.Lines(adjtime)
	return len(lines) > 2 && strings.TrimSpace(lines[2]) == "LOCAL", err
}

func getClock(*function.Call) (value.Value, error) {
	local, err := ClockIsLocal()
	if local {
		return value.Str("localtime"), err
	}
	return value.Str("UTC"), err
}

// SetClock says what time the hardware clock keeps.
func SetClock(ctx context.Context, local bool) error {
	tellSystemd(ctx, "set-local-rtc", strconv.FormatBool(local))
	current, err := ClockIsLocal()
	if current == local || err != nil {
		return err
	}

	_, err = linefile.Edit(adjtime, false, func(lines []string) []string {
		fresh := []string{"0.0 0 0.0", "0", "UTC"}
		if copy(fresh[:2], lines); local {
			fresh[2] = "LOCAL"
		}
		return fresh
	})
	return err
}

func setClock(c *function.Call) (value.Value, error) {
	clock := strings.ToLower(c.Str("clock"))
	if clock != "utc" && clock != "localtime" {
		return value.None, function.BadArgument("clock must be UTC or localtime")
	}
	return value.True, SetClock(c.Ctx, clock == "localtime")
}
