package services

import (
	"errors"

	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/host/systool"
)

// Detect returns the machine's Manager.
func Detect() (Manager, error) {
	if systool.SystemdRuns() {
		return Systemd{}, nil
	} else if _, found := process.Which("rc-service"); found {
		return openRC{}, nil
	} else if fileops.IsDir(scriptFolder) {
		return sysV{}, nil
	}
	return nil, errors.New("no service manager was found: systemd does not run, and there is neither OpenRC nor " + scriptFolder)
}
