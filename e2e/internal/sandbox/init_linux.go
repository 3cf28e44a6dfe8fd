package sandbox

import (
	"encoding/gob"
	"errors"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

const initName = "sandbox-init"

func initCommand() (*exec.Cmd, error) {
	if os.Geteuid() != 0 {
		return nil, errors.New("the sandbox needs root")
	}

	return &exec.Cmd{
		Path: "/proc/self/exe",
		Args: []string{initName},
		Env: []string{
			"PATH=" + programFolder + ":/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
			"HOME=/root", "LANG=C.UTF-8", "TZ=UTC",
		},
		SysProcAttr: &syscall.SysProcAttr{
			Setsid: true,
			Cloneflags: unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
				unix.CLONE_NEWUTS | unix.CLONE_NEWIPC,
		},
	}, nil
}

// Taking over here spares every test binary a line in its TestMain.
func init() {
	if os.Getpid() == 1 && os.Args[0] == initName {
		serve()
		os.Exit(1)
	}
}

// serve is process 1. When it exits, the kernel kills the rest of the Box.
func serve() {
	requests := make(chan request)
	go func() {
		// Reading goes on during a command, so that a Box never outlives a test binary that is killed.
		decoder := gob.NewDecoder(os.Stdin)
		for {
			var req request
			if decoder.Decode(&req) != nil {
				os.Exit(0)
			}
			requests <- req
		}
	}()

	replies := gob.NewEncoder(os.Stdout)
	var overlay layers
	for req := range requests {
		var r reply
		var err error
		switch {
		case req.Build != nil:
			err = req.Build.enter(&overlay)
		case req.List:
			r.Files, err = overlay.changes()
		case req.Write != nil:
			err = req.Write.write()
		case req.Start != nil:
			r.PID, err = spawn(req.Start, &os.ProcAttr{
				Files: []*os.File{1: os.Stderr, 2: os.Stderr},
				Sys:   &syscall.SysProcAttr{Setsid: true},
			})
		default:
			r.Result, err = run(req.Run)
		}

		if err != nil {
			r.Err = err.Error()
		}

		// After a failed build, a command would reach the real machine.
		if replies.Encode(r) != nil || req.Build != nil && err != nil {
			return
		}
	}
}

func (f file) write() error {
	if err := os.MkdirAll(filepath.Dir(f.Path), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(f.Path, []byte(f.Text), f.Mode); err != nil || f.Mode&0o100 == 0 {
		return err
	}
	return os.Chmod(f.Path, f.Mode)
}

// spawn starts a command with an empty standard input, and leaves it for reapUntil to collect.
func spawn(argv []string, attr *os.ProcAttr) (pid int, err error) {
	path, err := exec.LookPath(argv[0])
	if err != nil {
		return 0, err
	}
	attr.Files[0], err = os.Open(os.DevNull)
	if err != nil {
		return 0, err
	}
	defer attr.Files[0].Close()

	process, err := os.StartProcess(path, argv, attr)
	if err != nil {
		return 0, err
	}

	pid = process.Pid // Release clears it
	return pid, process.Release()
}

func run(argv []string) (Result, error) {
	// Files, since a pipe would stay open in whatever the command leaves running.
	var streams [2]*os.File
	for i := range streams {
		fd, err := unix.MemfdCreate("output", unix.MFD_CLOEXEC)
		if err != nil {
			return Result{}, err
		}
		streams[i] = os.NewFile(uintptr(fd), "output")
		defer streams[i].Close()
	}

	pid, err := spawn(argv, &os.ProcAttr{Dir: workFolder, Files: []*os.File{1: streams[0], 2: streams[1]}})
	if err != nil {
		return Result{}, err
	}

	exit, waitErr := reapUntil(pid)
	stdout, outErr := io.ReadAll(io.NewSectionReader(streams[0], 0, math.MaxInt64))
	stderr, errErr := io.ReadAll(io.NewSectionReader(streams[1], 0, math.MaxInt64))
	return Result{exit, string(stdout), string(stderr)}, errors.Join(waitErr, outErr, errErr)
}

// reapUntil waits for one child, and meanwhile collects daemons and orphans, so that a script sees them vanish.
func reapUntil(pid int) (exit int, err error) {
	for {
		var status unix.WaitStatus
		ended, err := unix.Wait4(-1, &status, 0, nil)
		switch {
		case err != nil && !errors.Is(err, unix.EINTR):
			return 0, err
		case ended == pid && status.Signaled():
			return -int(status.Signal()), nil
		case ended == pid:
			return status.ExitStatus(), nil
		}
	}
}
