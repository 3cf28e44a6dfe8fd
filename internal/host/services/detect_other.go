//go:build !linux && !windows

package services

import (
	"context"
	"errors"
	"runtime"
)

// Detect returns the machine's Manager.
func Detect(context.Context) (Manager, error) {
	return nil, errors.New("services cannot be managed on " + runtime.GOOS)
}
