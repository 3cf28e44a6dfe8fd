package process

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"unsafe"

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

func (c *Command) configure(cmd *exec.Cmd) error {
	if c.Umask != nil {
		return errors.New("there is no umask on Windows")
	}

	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP, CmdLine: c.Line}
	if isCmd(c.Shell) {
		// cmd.exe does not follow the quoting rules of other programs.
		cmd.SysProcAttr.CmdLine = syscall.EscapeArg(cmd.Path) + ` /d /s /c "` + c.Script + `"`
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
	// It waits until it is in the job, or else its first children might not be.
	cmd.SysProcAttr.CreationFlags |= windows.CREATE_SUSPENDED
	if err := cmd.Start(); err != nil {
		t.release()
		return nil, err
	}

	var enrolErr error
	err = cmd.Process.WithHandle(func(process uintptr) { enrolErr = t.enrol(windows.Handle(process)) })
	if err := errors.Join(err, enrolErr); err != nil {
		t.release()
		return nil, errors.Join(err, cmd.Process.Kill(), cmd.Process.Release())
	}
	return t, nil
}

// resumeProcess needs no handle of a thread, which package os does not keep.
var resumeProcess = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")

func (t *tree) enrol(process windows.Handle) error {
	if err := windows.AssignProcessToJobObject(t.job, process); err != nil {
		return err
	}
	if status, _, _ := resumeProcess.Call(uintptr(process)); uint32(status) != 0 {
		return windows.NTStatus(status)
	}
	return nil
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

func (t *tree) size() int {
	// It is pinned, since the call takes its address as a number.
	accounts := new(struct {
		_                        [4]int64
		_, _, activeProcesses, _ uint32
	})

	var pinned runtime.Pinner
	pinned.Pin(accounts)
	defer pinned.Unpin()

	t.mu.Lock()
	defer t.mu.Unlock()

	_ = windows.QueryInformationJobObject(t.job, windows.JobObjectBasicAccountingInformation,
		uintptr(unsafe.Pointer(accounts)), uint32(unsafe.Sizeof(*accounts)), nil)
	return int(accounts.activeProcesses)
}

// Account is an identity to run commands under. Windows has none yet.
type Account struct{ Name, Home string }

// NewAccount returns an identity without looking it up.
func NewAccount(name, home string, _, _ int) *Account { return &Account{Name: name, Home: home} }

// IsRoot is false on Windows.
func (*Account) IsRoot() bool { return false }

// LookupAccount fails on Windows.
func LookupAccount(context.Context, string, string) (*Account, error) { return nil, errNoAccounts }

// LoginEnv fails on Windows.
func (*Account) LoginEnv(context.Context, string) ([]string, error) { return nil, errNoAccounts }

// Own fails on Windows.
func (*Account) Own(string) error { return errNoAccounts }

func (*Account) lend(*os.File) {}
