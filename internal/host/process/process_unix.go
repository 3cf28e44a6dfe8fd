//go:build unix

package process

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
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
// the pipe's capture goes on draining it.
func handOver(pipe *os.File) {
	path, found := Which("cat")
	if !found {
		return
	}

	cat := &exec.Cmd{Path: path, Args: []string{"cat"}, Dir: "/", Stdin: pipe}
	cat.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if cat.Start() == nil {
		pipe.Close()
		go func() { _ = cat.Wait() }()
	}
}
