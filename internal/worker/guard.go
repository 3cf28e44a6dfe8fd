package worker

import (
	"context"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/host/process"
)

// guardIdleTimeout is how long a guard waits for another command. An idle agent has none.
const guardIdleTimeout = time.Minute

// commandSet holds the commands that a process is running. It is safe for concurrent use.
type commandSet struct {
	mu      sync.Mutex
	running map[process.Handle]bool
}

func (s *commandSet) update(m commandMessage) {
	s.mu.Lock()
	defer s.mu.Unlock()

	if !m.Running {
		delete(s.running, m.Command)
		return
	}
	if s.running == nil {
		s.running = map[process.Handle]bool{}
	}
	s.running[m.Command] = true
}

func (s *commandSet) all() []process.Handle {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.running))
}

func (s *commandSet) killAll() {
	for _, command := range s.all() {
		command.Kill()
	}
}

// A guard is a process that only waits for the agent to die, and then kills the commands that the agent itself was
// running. It lets a function that only starts a command do without a worker.
type guard struct {
	commands commandSet

	mu sync.Mutex
	// child and link are nil while no guard runs.
	child *process.Child
	link  *peer
	idle  *time.Timer
}

// theGuard serves all the agents of a process, since they die together.
var theGuard guard

// Guard sees to it that a running command does not outlive this process. It suits process.Tracker.Observe.
func (p *Program) Guard(command process.Handle, running bool) error {
	if !process.NeedsGuard {
		return nil
	}

	g := &theGuard
	g.mu.Lock()
	defer g.mu.Unlock()

	change := commandMessage{Command: command, Running: running}
	g.commands.update(change)
	if g.child != nil && g.tellLocked(change) == nil {
		g.idle.Reset(guardIdleTimeout)
		return nil
	}

	g.stopLocked()
	return g.startLocked(p)
}

// startLocked does not wait for the guard to come up: the pipe holds what it is told.
func (g *guard) startLocked(program *Program) error {
	running := g.commands.all()
	if len(running) == 0 {
		return nil
	}

	command := program.command(guardWord)
	command.Dir = "/"
	child, err := process.Open(command)
	if err != nil {
		return err
	}
	child.Stderr.Close()
	g.child, g.link, g.idle = child, newPeer(child.Stdin), time.AfterFunc(guardIdleTimeout, g.stopIfIdle)

	for _, command := range running {
		if err := g.tellLocked(commandMessage{Command: command, Running: true}); err != nil {
			g.stopLocked()
			return err
		}
	}
	return nil
}

func (g *guard) tellLocked(change commandMessage) error {
	// A guard that has stopped reading must not hold up the agent's commands.
	if err := g.child.Stdin.SetWriteDeadline(time.Now().Add(exitTimeout)); err != nil {
		return err
	}
	return noteCommand.tell(g.link, change)
}

func (g *guard) stopIfIdle() {
	g.mu.Lock()
	defer g.mu.Unlock()

	if len(g.commands.all()) == 0 {
		g.stopLocked()
	}
}

func (g *guard) stopLocked() {
	if g.child == nil {
		return
	}

	// It is killed first, or it would take the end of its input for the agent's death.
	g.child.KillAlone()
	go g.child.Close(exitTimeout)
	g.idle.Stop()
	g.child, g.link = nil, nil
}

// serveGuard is the guard's own side.
func serveGuard(in io.Reader, out io.Writer) error {
	var commands commandSet
	link := newPeer(out)
	noteCommand.handle(link, commands.update)

	link.serve(context.Background(), in)
	if link.broken == nil {
		commands.killAll()
	}
	return link.broken
}
