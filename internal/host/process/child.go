package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"
)

// Child is a command that serves this process through pipes.
type Child struct {
	Stdin, Stdout, Stderr *os.File

	cmd    *exec.Cmd
	tree   *tree
	exited chan struct{}
}

// Open starts a command as a Child, which must be closed. Its Stdin, Timeout, MergeStderr and Live are not used.
func Open(command Command) (*Child, error) {
	cmd, marker, err := command.prepare()
	if err != nil {
		return nil, err
	}
	c := &Child{cmd: cmd, exited: make(chan struct{})}
	var theirs [3]*os.File
	var errs [3]error
	theirs[0], c.Stdin, errs[0] = os.Pipe()
	c.Stdout, theirs[1], errs[1] = os.Pipe()
	c.Stderr, theirs[2], errs[2] = os.Pipe()
	defer closeAll(theirs[:]...)

	err = errors.Join(errs[:]...)
	if err == nil {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = theirs[0], theirs[1], theirs[2]
		c.tree, err = startTree(cmd, marker)
	}
	if err != nil {
		closeAll(c.Stdin, c.Stdout, c.Stderr)
		return nil, fmt.Errorf("start the command: %w", err)
	}
	go func() {
		defer close(c.exited)
		_ = cmd.Wait() // Status reports it
	}()
	return c, nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		file.Close()
	}
}

// Exited is closed once the process has ended.
func (c *Child) Exited() <-chan struct{} { return c.exited }

// Status says how the process ended, once it has.
func (c *Child) Status() string {
	<-c.exited
	return c.cmd.ProcessState.String()
}

// Serve lets the signals of the context's tracker reach the child, until done is called.
func (c *Child) Serve(ctx context.Context) (done func()) { return track(ctx, c.tree, func() {}) }

// Alone reports whether no process that the child started is known to be running.
func (c *Child) Alone() bool { return c.tree.size() <= 1 }

// Kill ends the child with every process that it started.
func (c *Child) Kill() { c.tree.kill() }

// KillAlone ends the child, and nothing that it started.
func (c *Child) KillAlone() {
	_ = c.cmd.Process.Kill() // it may have exited just now
}

// PID returns the child's process id.
func (c *Child) PID() int { return c.cmd.Process.Pid }

// ExitCode is as in a Result. It waits for the process to end.
func (c *Child) ExitCode() int {
	<-c.exited
	return exitCode(c.cmd.ProcessState)
}

// Close ends the child's input, and kills it if it has not exited within
// timeout. What it started is left alone, and can go on writing to Stderr.
func (c *Child) Close(timeout time.Duration) {
	c.Stdin.Close()
	select {
	case <-c.exited:
	case <-time.After(timeout):
		c.KillAlone()
	}
	c.Stdout.Close()

	// This process may be the next to exit, and a daemon that the child started must not die of its next write.
	if stillWritten(c.Stderr) {
		handOver(c.Stderr)
	}
	c.tree.release()
}
