//go:build !windows

package daemon

import "github.com/brinemesh/brine/internal/daemon/config"

// Protect has nothing to do where each file is made with a mode.
func Protect(*config.Common) error { return nil }
