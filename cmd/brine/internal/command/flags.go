package command

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/cmd/brine/internal/cmdline"
)

// switchFlag returns a flag without a value. names is a list with spaces, and has the main name first.
func switchFlag(names, usage string) cli.Flag {
	all := strings.Fields(names)
	return &cli.BoolFlag{Name: all[0], Aliases: all[1:], Usage: usage, DisableDefaultText: true}
}

// textFlag is switchFlag for a flag with a value. A word in backquotes in usage stands for the value.
func textFlag(names, usage string) cli.Flag {
	all := strings.Fields(names)
	return &cli.StringFlag{Name: all[0], Aliases: all[1:], Usage: usage}
}

func numberFlag(names, usage string) cli.Flag {
	all := strings.Fields(names)
	return &cli.IntFlag{Name: all[0], Aliases: all[1:], Usage: usage, DefaultText: "none"}
}

func commonFlags() []cli.Flag {
	return []cli.Flag{
		textFlag("config-dir c", "read the settings in `DIR`"),
		textFlag("log-level l", "log at `LEVEL`: quiet, error, warning, info, debug or trace"),
		textFlag("log-file", "also log to `FILE`"),
		textFlag("log-file-level", "log to the file at `LEVEL`"),
		textFlag("data-dir", "keep, or find, the durable data in `DIR`"),
		switchFlag("version", "print the version"),
		switchFlag("versions-report V", "print the versions of brine and its parts"),
	}
}

// withoutTaken leaves out of flags the names that a command uses for something else.
func withoutTaken(flags, own []cli.Flag) []cli.Flag {
	taken := map[string]bool{}
	for _, flag := range own {
		for _, name := range cmdline.Names(flag) {
			taken[name] = true
		}
	}

	isTaken := func(name string) bool { return taken[name] }
	for _, flag := range flags {
		switch flag := flag.(type) {
		case *cli.StringFlag:
			flag.Aliases = slices.DeleteFunc(flag.Aliases, isTaken)
		case *cli.BoolFlag:
			flag.Aliases = slices.DeleteFunc(flag.Aliases, isTaken)
		}
	}
	return flags
}

// splitList reads a flag's list, whose items are separated by commas or spaces.
func splitList(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }

// settingFlags maps flags to the settings that they override.
var settingFlags = map[string]string{
	"log-level": "log_level", "log-file": "log_file", "log-file-level": "log_level_logfile",
	"data-dir": "data_dir", "pid-file": "pidfile", "id": "id", "master": "master",
	"interface": "interface", "port": "ret_port", "user": "user",
}

func overrides(c *cli.Context) map[string]string {
	settings := map[string]string{}
	for flag, setting := range settingFlags {
		if c.IsSet(flag) {
			settings[setting] = c.String(flag)
		}
	}
	return settings
}

// duration reads a flag such as 90, 1.5, 10m, 2h or 7d. A bare number is seconds.
func duration(c *cli.Context, flag string, fallback time.Duration) (time.Duration, error) {
	if !c.IsSet(flag) {
		return fallback, nil
	}
	d, err := parseDuration(c.String(flag))
	if err != nil {
		return 0, usageError("--%s: %v", flag, err)
	}
	return d, nil
}

func parseDuration(text string) (time.Duration, error) {
	const century = 100 * 365 * 24 * time.Hour
	unit, number := time.Second, text
	if days, ok := strings.CutSuffix(text, "d"); ok {
		unit, number = 24*time.Hour, days
	}
	if n, err := strconv.ParseFloat(number, 64); err == nil && n >= 0 && n*float64(unit) < float64(century) {
		return time.Duration(n * float64(unit)), nil
	}
	if d, err := time.ParseDuration(text); err == nil && d >= 0 {
		return d, nil
	}
	return 0, fmt.Errorf("%q is not a time such as 30, 10m, 2h or 7d", text)
}
