//go:build !windows

package winacl

import "os"

// MakePrivateDir creates a folder that other users cannot enter.
func MakePrivateDir(dir string) error { return os.MkdirAll(dir, 0o700) }

// CreatePrivate creates a new file that other users cannot open.
func CreatePrivate(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

// Copy does nothing: there are no such lists here.
func Copy(_, _ string) error { return nil }
