package function

import (
	"context"
	"io"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Env is what functions can reach of the process that runs them. One Env
// serves many jobs at once, so all that it holds is safe for concurrent use.
//
// Make one with [NewEnv], which gives a stand-in for each part that the process lacks; see [Present].
type Env struct {
	// ID is the agent's id.
	ID string
	// Settings must not be changed; see [Call.Derive].
	Settings *config.Settings
	// CacheDir is a folder for what can be fetched or made again. It may not exist yet.
	CacheDir string

	Log zerolog.Logger
	// Terminal reaches only the person who ran `brine call`, so unlike Log it may show
	// states' names and commands' output. In a daemon it is the zero logger, which drops all.
	Terminal zerolog.Logger

	Functions *Registry
	// StateGate stands before the state functions.
	StateGate  Gate
	Extensions Extensions

	Grains Grains
	// Files serves salt://. Functions read it through Call.Files.
	Files *fileserver.Client
	// Pillar is read through Call.Pillar.
	Pillar Pillar
	// Tops returns the SLS names, by environment, that master_tops gives the agent.
	Tops func(c *Call) (*value.Dict, error)
	Mine Mine

	// Events is present where a controller is in use.
	Events Events
	// FireLocally gives an event to the reactor of an agent's daemon.
	FireLocally func(ctx context.Context, tag string, data *value.Dict) error
	Returners   Returners

	// Jobs, Schedule and Beacons are an agent's own tables. A worker lacks them, so only a function that is
	// OnlyInAgent may use them.
	Jobs     Jobs
	Schedule Schedule
	Beacons  Beacons

	// Controller is present only on a controller.
	Controller Controller
	// Device is set only on a proxy agent, whose functions must act on it and not on this machine; see Call.OnDevice.
	Device Device
}

// Grains holds what an agent says of itself.
type Grains interface {
	// All returns the current grains. Do not change them: Clone first.
	All() *value.Dict
	// Refresh collects them again. On return a controller in reach knows them.
	Refresh(ctx context.Context) error
	// EditStatic changes the grains file under a lock, then refreshes.
	EditStatic(ctx context.Context, edit func(static *value.Dict) error) error
}

// Events carries events to the controllers.
type Events interface {
	// Send returns once the event is safe in the outbox.
	Send(ctx context.Context, tag string, data value.Value) error
}

// Returners carries answers to places other than the job history.
type Returners interface {
	// Pass queues a function's answer for the returners named, between commas. It waits for none of them.
	Pass(returners, function string, answer value.Value) error
}

// Jobs is the table of an agent's unfinished jobs.
type Jobs interface {
	// Running returns them, oldest first.
	Running() []*Job
}

// Job is one run of a function, or of several in a compound call.
type Job struct {
	ID string
	// Description holds what saltutil.find_job reports: jid, fun, arg, tgt,
	// tgt_type, ret, user and pid. Do not change it.
	Description *value.Dict
	// Live takes a command's output as it comes. It is nil unless someone
	// follows the job, and is safe for concurrent use.
	Live io.Writer
	// Signal passes a signal on to the job's processes. One that ends a
	// process by default also ends the job, which then returns as failed.
	Signal func(syscall.Signal)
	// Progress takes the data of a state's progress event, and the state's
	// number in the run. It is nil if nobody listens, and safe for concurrent use.
	Progress func(step int, data *value.Dict)
	// Yield is Progress for what a function yields, which is sent whether or not
	// anyone listens. It is nil unless a controller sent the job.
	Yield func(step int, data *value.Dict)
	// AfterReturn keeps an action that would end the agent, such as its own restart, until the job's return is
	// in the outbox. The last one counts. It is nil outside the daemon, and safe for concurrent use.
	AfterReturn func(DeferredAction)
	// Shutdown keeps an action that takes the machine down until the job's return is in the outbox and, if a controller
	// is in reach, stored. It overrides AfterReturn, and a killed job drops it. It is nil where no return is sent, and safe for concurrent use.
	Shutdown func(DeferredAction)
	// Export changes the agent's environment variables, and so those of later jobs. It is nil unless the job has a
	// worker, whose own variables end with it.
	Export func(ctx context.Context, set map[string]string, unset []string) error
	// WorkerPID is zero unless the job has a worker.
	WorkerPID atomic.Int64
	// MayRestart is set by a command that may restart the agent or the machine, without AfterReturn or Shutdown.
	MayRestart atomic.Bool
	// RanCommand is set by any command of the user's.
	RanCommand atomic.Bool

	memory memory
}

// Describe returns a copy of the Description, with the pid of the process that the job runs in now.
func (j *Job) Describe() *value.Dict {
	description := value.Clone(j.Description.Copy())
	if pid := j.WorkerPID.Load(); pid != 0 {
		description.Set("pid", value.Int(pid))
	}
	return description
}

// DeferredAction is a step of a job that ends the agent, and so waits until the job has returned.
type DeferredAction struct {
	// What names it, such as "restart the machine".
	What string
	// Restarts says that the agent is meant to start again.
	Restarts bool
	// Do does it. It is nil for a shutdown that the system has been told to begin after Delay.
	Do    func(context.Context) error
	Delay time.Duration
}
