//go:build !linux && !windows

package services

import (
	"errors"
	"runtime"
)

// Detect returns the machine's Manager.
func Detect() (Manager, error) {
	return nil, errors.New("services cannot be managed on " + runtime.GOOS)
}
