package process

import (
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"
)

// start starts a command, and enters its folder before it takes on its user. Package os does the reverse, which fails
// where the user may not search the folder or one of its parents.
func start(cmd *exec.Cmd) error {
	if cmd.SysProcAttr.Credential == nil || cmd.Dir == "" || cmd.Dir == "/" {
		return cmd.Start()
	}

	folder, err := unix.Open(cmd.Dir, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return &fs.PathError{Op: "chdir", Path: cmd.Dir, Err: err}
	}
	defer unix.Close(folder)

	onSpareThread(func() { err = startInFolder(cmd, folder) })
	return err
}

// startInFolder gives the calling thread a working folder of its own, for the command to inherit.
func startInFolder(cmd *exec.Cmd, folder int) error {
	if unix.Unshare(unix.CLONE_FS) != nil {
		// Containers often forbid that. The link in /proc still leads the user past the folder's parents.
		link := "/proc/self/fd/" + strconv.Itoa(folder)
		if _, err := os.Stat(link); err == nil {
			cmd.Dir = link
		}
		return cmd.Start()
	}

	if err := unix.Fchdir(folder); err != nil {
		return &fs.PathError{Op: "chdir", Path: cmd.Dir, Err: err}
	}
	cmd.Dir = ""
	return cmd.Start()
}

// onSpareThread runs f on a thread that ends afterwards.
func onSpareThread(f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)

		runtime.LockOSThread()
		if unix.Gettid() != unix.Getpid() {
			f()
			return
		}

		// The main thread never ends. While it is held here, the next try gets another.
		defer runtime.UnlockOSThread()
		onSpareThread(f)
	}()
	<-done
}
