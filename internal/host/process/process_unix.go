//go:build unix

package process

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	foldsNames = false
)

// DefaultShell returns the shell that runs commands unless another is named.
func DefaultShell() string { return cmp.Or(os.Getenv("SHELL"), "/bin/sh") }

// Terminates reports whether a signal ends a process that does not handle it.
func Terminates(signal syscall.Signal) bool {
	switch signal {
	case 0, syscall.SIGCHLD, syscall.SIGCONT, syscall.SIGURG, syscall.SIGWINCH,
		syscall.SIGSTOP, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU:
		return false
	}
	return true
}

func (c *Command) configure(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: c.Account.credential()}

	// The user may be unable to reach the folder by its absolute path.
	if program := cmd.Args[0]; strings.Contains(program, "/") {
		cmd.Path = program
	}

	if c.Umask != nil {
		// A umask belongs to the whole process, so only the child may set it.
		script := fmt.Sprintf(`umask %04o && exec "$0" "$@"`, uint32(*c.Umask))
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", script, cmd.Path}, cmd.Args[1:]...)
	}
	return nil
}

func exitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return -int(status.Signal())
	}
	return state.ExitCode()
}

// handOver gives a pipe that a daemon still holds to a reader that outlives this
// process, so that the daemon's next write does not kill it. If that fails,
// this process goes on draining it.
func handOver(pipe *os.File) {
	path, found := Which("cat")
	if !found {
		return
	}

	// The pipe's reader may close it at any moment, so cat gets a descriptor of its own.
	own, err := takeOver(pipe)
	if err != nil {
		return
	}

	cat := &exec.Cmd{Path: path, Args: []string{"cat"}, Dir: "/", Stdin: own}
	cat.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if cat.Start() != nil {
		go func() {
			defer own.Close()
			_, _ = io.Copy(io.Discard, own)
		}()
		return
	}

	own.Close()
	go func() { _ = cat.Wait() }()
}

// takeOver closes a pipe, and returns a blocking copy of it.
func takeOver(pipe *os.File) (*os.File, error) {
	raw, err := pipe.SyscallConn()
	if err != nil {
		return nil, err
	}

	var copied int
	var copyErr error
	err = raw.Control(func(fd uintptr) { copied, copyErr = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	if err := cmp.Or(err, copyErr); err != nil {
		return nil, err
	}

	// The two share their mode, and Close would wait for a reader that blocks.
	pipe.Close()
	_ = unix.SetNonblock(copied, false) // the descriptor is valid
	return os.NewFile(uintptr(copied), pipe.Name()), nil
}
