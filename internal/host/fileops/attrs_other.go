//go:build !linux

package fileops

import "errors"

var errNoAttrs = errors.New("file attributes work only on Linux")

// Attrs fails: this system has no lsattr(1).
func Attrs(string) (string, error) { return "", errNoAttrs }

// ChangeAttrs fails: this system has no chattr(1).
func ChangeAttrs(_, _, _ string) error { return errNoAttrs }

// Unlocked fails, as Attrs does.
func Unlocked(string, func() error) error { return errNoAttrs }
