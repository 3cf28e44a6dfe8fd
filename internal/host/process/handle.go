package process

import "sync"

// Handle names a command, with all that it has started, to another process of the same machine. That one can then end
// the command if its starter dies; see [Tracker.Observe].
type Handle struct {
	PID    int
	Marker string
}

// timedInBackground counts the commands of Start whose timeouts have yet to pass.
var timedInBackground sync.WaitGroup

// AwaitBackground returns once each command that Start gave a timeout has ended. It is for a process that is about to
// exit, and starts no more.
func AwaitBackground() { timedInBackground.Wait() }
