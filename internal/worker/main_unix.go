//go:build unix

package worker

import (
	"errors"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// takePipe moves the pipe off standard input and output, which a job can open as /dev/stdin and /dev/stdout.
func takePipe() (in, out *os.File, err error) {
	inFD, inErr := unix.FcntlInt(uintptr(unix.Stdin), unix.F_DUPFD_CLOEXEC, 0)
	outFD, outErr := unix.FcntlInt(uintptr(unix.Stdout), unix.F_DUPFD_CLOEXEC, 0)
	null, nullErr := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err := errors.Join(inErr, outErr, nullErr); err != nil {
		return nil, nil, err
	}
	defer unix.Close(null)

	if err := errors.Join(unix.Dup2(null, unix.Stdin), unix.Dup2(null, unix.Stdout)); err != nil {
		return nil, nil, err
	}
	return os.NewFile(uintptr(inFD), "the agent's output"), os.NewFile(uintptr(outFD), "the agent's input"), nil
}

// nameProcess replaces "exe", which top and the kernel's log would show on Linux.
func nameProcess(name string) {
	if runtime.GOOS == "linux" {
		_ = os.WriteFile("/proc/self/comm", []byte(name), 0) // the name is only a help
	}
}
