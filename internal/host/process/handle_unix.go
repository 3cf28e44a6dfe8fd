//go:build unix

package process

import (
	"os"

	"golang.org/x/sys/unix"
)

// NeedsGuard says that a command outlives the process that started it, unless another one calls [Handle.Kill].
const NeedsGuard = true

// Kill ends the command with every process that it started.
func (h Handle) Kill() {
	// Less would stand for other processes: the caller's group, init, or all that have no marker.
	if h.PID > 1 && h.Marker != "" {
		(&tree{root: h.PID, marker: h.Marker}).kill()
	}
}

func (t *tree) watch(bool) Handle { return Handle{PID: t.root, Marker: t.marker} }

// stillWritten reports whether any process holds the other end of a pipe.
func stillWritten(pipe *os.File) (held bool) {
	raw, err := pipe.SyscallConn()
	if err != nil {
		return false
	}

	// Control fails for a pipe that its reader has closed at the end of the input.
	_ = raw.Control(func(fd uintptr) {
		state := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
		_, _ = unix.Poll(state, 0) // in doubt it is held
		held = state[0].Revents&unix.POLLHUP == 0
	})
	return held
}
