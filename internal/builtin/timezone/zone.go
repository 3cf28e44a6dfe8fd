package timezone

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/host/systool"
)

const (
	zoneFolder = "/usr/share/zoneinfo/"
	localTime  = "/etc/localtime"
	nameFile   = "/etc/timezone"
)

// currentLocation reads the zone afresh, since time.Local stays the one that this process started with.
func currentLocation() (*time.Location, error) {
	rules, err := os.ReadFile(localTime)
	if errors.Is(err, fs.ErrNotExist) {
		return time.UTC, nil
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", localTime, err)
	}

	zone, err := time.LoadLocationFromTZData("", rules)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", localTime, err)
	}
	return zone, nil
}

// currentZone returns the name of the machine's zone.
func currentZone() (string, error) {
	target, _ := os.Readlink(localTime) // a copy of the rules has no name
	if _, name, found := strings.Cut(target, "zoneinfo/"); found {
		return name, nil
	}

	lines, err := linefile.Lines(nameFile)
	switch {
	case err != nil:
		return "", err
	case len(lines) > 0:
		return strings.TrimSpace(cmp.Or(lines...)), nil
	case fileops.Exists(localTime):
		return "", errors.New(localTime + " is no link to a zone, and " + nameFile + " names none")
	}
	return "UTC", nil
}

func rulesOf(name string) ([]byte, error) {
	if fs.ValidPath(name) {
		rules, err := os.ReadFile(zoneFolder + name)
		if err == nil && bytes.HasPrefix(rules, []byte("TZif")) {
			return rules, nil
		}
	}
	return nil, fmt.Errorf("there is no time zone %s in %s", name, zoneFolder)
}

// zoneInUse reports whether the machine follows the rules of a zone.
func zoneInUse(name string) (bool, error) {
	wanted, err := rulesOf(name)
	if err != nil {
		return false, err
	}

	current, _ := os.ReadFile(localTime) // one that cannot be read is not the zone
	return bytes.Equal(wanted, current), nil
}

// changeZone makes a zone the machine's.
func changeZone(c *function.Call, name string) error {
	if _, err := rulesOf(name); err != nil {
		return err
	}

	tellSystemd(c.Ctx, "set-timezone", name)
	target, _ := os.Readlink(localTime) // what is no link gets replaced
	if !strings.HasSuffix(target, zoneFolder+name) {
		if err := fileops.Symlink(zoneFolder+name, localTime); err != nil {
			return err
		}
	}

	if !fileops.Exists(nameFile) {
		return nil
	}
	_, err := linefile.Change(c.Ctx, c.LockDir(), nameFile, func([]string) []string { return []string{name} })
	return err
}

// tellSystemd lets systemd make a change, so that it tells those who listen. Its failure does not count:
// timedatectl needs D-Bus, which a minimal system lacks, and the callers look at the files afterwards.
func tellSystemd(ctx context.Context, args ...string) {
	if systool.SystemdRuns() {
		_, _ = systool.Run(ctx, append([]string{"timedatectl"}, args...)...)
	}
}
