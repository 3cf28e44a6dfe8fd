package state

import (
	"io/fs"
	"runtime"

	"golang.org/x/sys/unix"
)

// withUmask runs work on a thread with a umask of its own, so that other jobs
// keep theirs. The thread stays locked, and so ends with its goroutine.
func withUmask(mask fs.FileMode, work func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)

		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() {
			// Go never ends the main thread; while it is held here, the work gets another.
			defer runtime.UnlockOSThread()
			withUmask(mask, work)
			return
		}
		if unix.Unshare(unix.CLONE_FS) != nil {
			withProcessUmask(mask, work) // containers may forbid unshare
			return
		}

		unix.Umask(int(mask))
		work()
	}()
	<-done
}
