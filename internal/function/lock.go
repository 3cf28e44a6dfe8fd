package function

import (
	"path/filepath"

	"github.com/brinemesh/brine/internal/host/filelock"
)

// LockDir returns the folder of the locks by which an agent's jobs take turns; see package filelock.
func (c *Call) LockDir() string { return filepath.Join(c.Env.CacheDir, "locks") }

// Lock waits until no other job or parallel state holds the lock of a name.
func (c *Call) Lock(name string) (release func(), err error) {
	return filelock.Hold(c.Ctx, c.LockDir(), name)
}
