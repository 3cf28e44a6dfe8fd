package process

import (
	"cmp"
	"os"
	"sync/atomic"
)

var agentPID atomic.Int64

// WorkFor declares that this process runs a job for an agent on the same machine.
func WorkFor(agent int) { agentPID.Store(int64(agent)) }

// AgentPID returns the process id of the agent whose job is running: the one that WorkFor named, or else this process.
func AgentPID() int { return cmp.Or(int(agentPID.Load()), os.Getpid()) }

// DropMarker removes the variable that this process got as another's command, so that a job does not see it.
func DropMarker() { _ = os.Unsetenv(markerName) }
