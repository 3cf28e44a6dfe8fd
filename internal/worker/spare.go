package worker

import (
	"os"
	"slices"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/host/process"
)

// spareIdleTimeout is how long a spare waits for a job. An idle agent has none.
const spareIdleTimeout = 10 * time.Second

// A spare is a worker that is started when a job ends, so that a job which follows soon does not wait for the program
// to load. It has read nothing, so it is as good as a new one for as long as it has the agent's variables.
type spare struct {
	mu sync.Mutex
	// child is nil while there is no spare. It was started with args and variables.
	child           *process.Child
	args, variables []string
	idle            *time.Timer
}

// theSpare serves all the agents of a process, since a proxy may run thousands.
var theSpare spare

// open returns the process for a job.
func (l Launch) open() (*process.Child, error) {
	if child := theSpare.take(l.command); child != nil {
		return child, nil
	}
	return process.Open(l.command)
}

// take returns nil unless the spare is what starting the command now would give.
func (s *spare) take(command process.Command) *process.Child {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.child == nil || !slices.Equal(s.args, command.Args) {
		return nil
	}

	child := s.child
	s.child = nil
	s.idle.Stop()

	if hasExited(child) || !slices.Equal(s.variables, os.Environ()) {
		go dismiss(child)
		return nil
	}
	return child
}

// prepare starts a spare, unless there is one.
func (s *spare) prepare(command process.Command) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.child != nil {
		return
	}

	command.Env = os.Environ()
	child, err := process.Open(command)
	if err != nil {
		return // the next job starts its own, and reports why it cannot
	}

	s.child, s.args, s.variables = child, command.Args, command.Env
	s.idle = time.AfterFunc(spareIdleTimeout, func() { s.expire(child) })
}

func (s *spare) expire(child *process.Child) {
	s.mu.Lock()
	defer s.mu.Unlock()

	if s.child == child {
		s.child = nil
		go dismiss(child)
	}
}

func hasExited(child *process.Child) bool {
	select {
	case <-child.Exited():
		return true
	default:
		return false
	}
}

// dismiss ends a worker that has had no job.
func dismiss(child *process.Child) {
	child.Stderr.Close()
	child.Close(exitTimeout)
}
