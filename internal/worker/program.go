package worker

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/host/process"
)

// The one argument with which the program is started, to be a worker or a guard.
const (
	Word = "job-worker"
	// SudoWord is what a sudoers file allows.
	SudoWord  = "sudo-executor"
	guardWord = "job-guard"
)

// runningFile leads to the file that a Linux process was started from, even once that is replaced or removed.
const runningFile = "/proc/self/exe"

// Program is the file that an agent's workers are started from.
type Program struct{ path string }

// FindProgram returns the running program, in a form that outlasts an upgrade. Call it at the start. Where the system
// has no such thing, it keeps a copy in dir, which is its own.
//
// With an error it still returns the program's path, which serves until that file is replaced.
func FindProgram(dir string) (*Program, error) {
	if _, err := os.Stat(runningFile); err == nil && runtime.GOOS == "linux" {
		return &Program{runningFile}, nil
	}

	installed, err := os.Executable()
	if err != nil {
		return &Program{os.Args[0]}, err
	}
	kept, err := keepCopy(installed, dir)
	if err != nil {
		return &Program{installed}, fmt.Errorf("copy %s: %w", installed, err)
	}
	return &Program{kept}, nil
}

// keepCopy returns a copy of a program in dir, and removes the copies of other versions.
func keepCopy(program, dir string) (string, error) {
	source, err := os.Open(program)
	if err != nil {
		return "", err
	}
	defer source.Close()

	info, err := source.Stat()
	if err != nil {
		return "", err
	}
	name := fmt.Sprintf("brine-%x-%x%s", info.Size(), info.ModTime().UnixNano(), filepath.Ext(program))
	kept := filepath.Join(dir, name)

	entries, _ := os.ReadDir(dir) // there is no folder at first
	for _, entry := range entries {
		if entry.Name() != name {
			_ = os.Remove(filepath.Join(dir, entry.Name())) // Windows keeps one that still runs, until the next start
		}
	}

	// A copy that a power cut has left short is made again.
	copied, err := os.Stat(kept)
	if errors.Is(err, fs.ErrNotExist) || err == nil && copied.Size() != info.Size() {
		err = fileserver.Store(kept, source)
	}
	if err != nil {
		return "", err
	}
	return kept, os.Chmod(kept, 0o700)
}

// command starts the program under the agent's own name, by which people look for it.
func (p *Program) command(word string) process.Command {
	return process.Command{Args: []string{p.path, word}, Title: os.Args[0]}
}

// Launch says how to start a worker.
type Launch struct {
	command process.Command
	// sameUser is set if the worker has the agent's own rights. It then shares the agent's cache and secrets.
	sameUser bool
}

// Launch returns the way to start a worker as the agent's own user.
func (p *Program) Launch() Launch { return Launch{command: p.command(Word), sameUser: true} }

// ThroughSudo returns the way to start a worker as another user. sudo goes by the program's path, so after an upgrade
// it starts the new version.
func ThroughSudo(user string) (Launch, error) {
	program, err := os.Executable()
	if err != nil {
		return Launch{}, err
	}

	args := []string{"sudo", "-n", "-u", user, "--", program, SudoWord}
	return Launch{command: process.Command{Args: args, Dir: "/"}}, nil
}
