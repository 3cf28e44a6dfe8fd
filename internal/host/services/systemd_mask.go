package services

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/brinemesh/brine/internal/host/systool"
)

// Mask is a link that forbids systemd to start a unit.
type Mask int

// The kinds of mask. A unit may have both.
const (
	LastingMask Mask = iota
	// RuntimeMask lasts until the next boot.
	RuntimeMask
)

// Masked reports whether the service has a mask.
func (s Service) Masked(mask Mask) bool {
	folder := adminUnits
	if mask == RuntimeMask {
		folder = runtimeUnits
	}

	target, _ := os.Readlink(filepath.Join(folder, unitOf(s.Name))) // what is no link is no mask
	return target == "/dev/null"
}

// SetMask masks or unmasks the service. systemd must be installed, but need not run.
func (s Service) SetMask(ctx context.Context, mask Mask, masked bool) error {
	if s.Masked(mask) == masked {
		return nil
	}

	args := []string{"unmask"}
	if masked {
		args = []string{"mask"}
	}
	if mask == RuntimeMask {
		// It would make the folder by which everything tells that systemd runs.
		if !systool.SystemdRuns() {
			return errors.New("a runtime mask needs systemd to be running")
		}
		args = append(args, "--runtime")
	}
	if _, err := systemctl(ctx, s.Name, args...); err != nil {
		return err
	}

	if s.Masked(mask) != masked {
		return fmt.Errorf("systemctl reported success, but the mask of %s did not change", s.Name)
	}
	return nil
}
