package process

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/windows"
)

const (
	systemPath = `C:\Windows\System32;C:\Windows`
	foldsNames = true
)

var errNoAccounts = errors.New("brine does not implement runas or group on Windows")

// DefaultShell returns the shell that runs commands unless another is named.
func DefaultShell() string { return cmp.Or(os.Getenv("COMSPEC"), "cmd.exe") }

// Terminates reports whether a signal ends a process. Windows has no other kind.
func Terminates(signal syscall.Signal) bool { return signal != 0 }

func isCmd(shell string) bool {
	return strings.TrimSuffix(strings.ToLower(filepath.Base(shell)), ".exe") == "cmd"
}

func shellArgs(shell, script string) []string {
	if name := strings.ToLower(filepath.Base(shell)); strings.HasPrefix(name, "powershell") || strings.HasPrefix(name, "pwsh") {
		return []string{shell, "-NonInteractive", "-NoProfile", "-Command", script}
	}
	return []string{shell, "-c", script}
}

func (c *Command) configure(cmd *exec.Cmd) error {
	if c.Umask != nil {
		return errors.New("there is no umask on Windows")
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
	if isCmd(c.Shell) {
		// cmd.exe does not follow the quoting rules of other programs.
		cmd.SysProcAttr.CmdLine = syscall.EscapeArg(cmd.Path) + ` /s /c "` + c.Script + `"`
	}
	return nil
}

func exitCode(state *os.ProcessState) int { return state.ExitCode() }

// handOver leaves the pipe's capture to drain it.
func handOver(*os.File) {}

// tree is a job object, which a process's descendants inherit.
type tree struct {
	mu  sync.Mutex
	job windows.Handle
}

func startTree(cmd *exec.Cmd, _ string) (*tree, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	t := &tree{job: job}
	if err := cmd.Start(); err != nil {
		t.release()
		return nil, err
	}
	// This fails for a process that has already exited, which needs no killing.
	_ = cmd.Process.WithHandle(func(process uintptr) { _ = windows.AssignProcessToJobObject(job, windows.Handle(process)) })
	return t, nil
}

func (t *tree) release() {
	t.mu.Lock()
	defer t.mu.Unlock()
	_ = windows.CloseHandle(t.job)
	t.job = 0
}

func (t *tree) signal(signal syscall.Signal) {
	if Terminates(signal) {
		t.kill()
	}
}

func (t *tree) kill() {
	t.mu.Lock()
	defer t.mu.Unlock()
	_ = windows.TerminateJobObject(t.job, 1)
}

// size is not known on Windows.
func (*tree) size() int { return 0 }

// Account is an identity to run commands under. Windows has none yet.
type Account struct{ Name, Home string }

// LookupAccount fails on Windows.
func LookupAccount(context.Context, string, string) (*Account, error) { return nil, errNoAccounts }

// LoginEnv fails on Windows.
func (*Account) LoginEnv(context.Context, string) ([]string, error) { return nil, errNoAccounts }

// Own fails on Windows.
func (*Account) Own(string) error { return errNoAccounts }

func (*Account) lend(*os.File) {}
