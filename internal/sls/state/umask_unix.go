//go:build unix

package state

import (
	"io/fs"
	"sync"
	"syscall"
)

var processUmask sync.Mutex

// withProcessUmask changes the whole process's umask while work runs.
func withProcessUmask(mask fs.FileMode, work func()) {
	processUmask.Lock()
	defer processUmask.Unlock()

	previous := syscall.Umask(int(mask))
	defer syscall.Umask(previous)
	work()
}
