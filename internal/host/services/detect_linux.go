package services

import (
	"context"
	"errors"

	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/systool"
)

// Detect returns the machine's Manager.
func Detect(ctx context.Context) (Manager, error) {
	switch {
	case systool.SystemdRuns():
		return Systemd{}, nil
	case systool.Installed(ctx, "rc-service"):
		return openRC{}, nil
	case fileops.IsDir(scriptFolder):
		return sysV{}, nil
	}
	return nil, errors.New("no service manager was found: systemd does not run, and there is neither OpenRC nor " +
		scriptFolder)
}
