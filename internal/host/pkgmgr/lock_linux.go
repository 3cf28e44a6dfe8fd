package pkgmgr

import (
	"os"

	"golang.org/x/sys/unix"
)

// isLocked reports whether another process holds a POSIX lock on a file. What cannot be told is left to the tool.
func isLocked(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()

	lock := unix.Flock_t{Type: unix.F_WRLCK}
	err = unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock)
	return err == nil && lock.Type != unix.F_UNLCK
}
