package mesh

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"
)

// Result is what a command did.
type Result struct {
	// Exit is the exit status, or -1 if a signal ended it.
	Exit           int
	Stdout, Stderr string
}

func (r Result) String() string {
	return fmt.Sprintf("status %d\nstdout: %.2000s\nstderr: %.2000s", r.Exit, r.Stdout, r.Stderr)
}

// Expect fails the test unless the command had this status, and printed each text on either stream.
func (r Result) Expect(t testing.TB, exit int, texts ...string) {
	t.Helper()
	ok := r.Exit == exit
	for _, text := range texts {
		ok = ok && strings.Contains(r.Stdout+r.Stderr, text)
	}
	if !ok {
		t.Errorf("want status %d and %q, got %v", exit, texts, r)
	}
}

// Process is a program that a test started.
type Process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr capture
	ended          chan struct{}
}

type capture struct {
	mu   sync.Mutex
	text strings.Builder
}

func (c *capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.text.Write(p)
}

func (c *capture) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.text.String()
}

func start(t testing.TB, dir string, env []string, program string, args []string) *Process {
	t.Helper()
	p := &Process{t: t, cmd: exec.Command(program, args...), ended: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env = dir, env
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	p.cmd.WaitDelay = 5 * time.Second // what it leaves running may hold the pipes
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}

	go func() {
		defer close(p.ended)
		_ = p.cmd.Wait()
	}()

	t.Cleanup(p.Kill)
	return p
}

// PID returns the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Stdout returns the output so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns the error output so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Running reports whether the process has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

// Signal sends a signal, and does not wait.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.t.Fatalf("signal %.200q: %v", p.cmd.Args, err)
	}
}

// Kill ends the process, if it still runs, with no warning.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.ended
}

// Wait waits for the process to end.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(WaitLimit):
		p.t.Fatalf("%.200q has not ended after %v: %v", p.cmd.Args, WaitLimit, Result{-1, p.Stdout(), p.Stderr()})
	}
	return Result{p.cmd.ProcessState.ExitCode(), p.Stdout(), p.Stderr()}
}

// Await waits until the process has printed some text, on either stream.
func (p *Process) Await(text string) {
	p.t.Helper()
	giveUp := time.Now().Add(WaitLimit)
	for {
		// This comes before the output is read, or the last words of a process could be missed.
		over := !p.Running() || time.Now().After(giveUp)
		stdout, stderr := p.Stdout(), p.Stderr()
		if strings.Contains(stdout, text) || strings.Contains(stderr, text) {
			return
		}
		if over {
			p.t.Fatalf("%.200q did not print %q\nstdout: %.4000s\nstderr: %.4000s", p.cmd.Args, text, stdout, stderr)
		}
		time.Sleep(10 * time.Millisecond)
	}
}
