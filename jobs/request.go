package jobs

import (
	"time"

	"github.com/brinemesh/brine/targeting"
)

// Request describes a job to start. It needs Calls, and either Target or Runner.
type Request struct {
	// Target selects the agents.
	Target targeting.Target `json:"target"`
	// Runner runs the call on a controller. Such a request has no target.
	Runner bool `json:"runner,omitempty"`
	// Wheel, with Runner, takes the function from those that manage keys and settings.
	Wheel bool `json:"wheel,omitempty"`
	// Calls run in order. Several make a compound call.
	Calls []Call `json:"calls"`

	// User is recorded as the one who asked. With any credentials but the controller's own, their name replaces it.
	User string `json:"user,omitempty"`
	// Metadata is kept with the job and shown with its returns.
	Metadata Value `json:"metadata,omitempty"`

	// Subset, if not zero, picks that many of the matching agents that are up, at random.
	Subset int `json:"subset,omitempty"`
	// Batch, if not nil, lets only some of the targets work at a time.
	Batch *Batch `json:"batch,omitempty"`
	// Follow asks for the output of commands as it comes; see [Update.Output].
	Follow bool `json:"follow,omitempty"`
	// QueueFor keeps the job this long for agents that are offline.
	QueueFor time.Duration `json:"queue_for,omitempty"`
	// Timeout, if not zero, replaces the timeout setting: for a runner, and as the wait for an agent that has only
	// just gone.
	Timeout time.Duration `json:"timeout,omitempty"`

	// Returners also get the return, on the agent.
	Returners []string `json:"returners,omitempty"`
	// ReturnConfig names the returners' alternative settings.
	ReturnConfig string `json:"return_config,omitempty"`
	// ReturnKwargs is a map that overrides the returners' settings, or empty.
	ReturnKwargs Value `json:"return_kwargs,omitempty"`

	// Executors, if any, replace the agent's module_executors.
	Executors []string `json:"executors,omitempty"`
	// ExecutorOpts is a map for the executors, or empty.
	ExecutorOpts Value `json:"executor_opts,omitempty"`
}

// Call is one function with its arguments.
type Call struct {
	// Function is the dotted name, such as "cmd.run".
	Function string  `json:"function"`
	Args     []Value `json:"args,omitempty"`
	// Kwargs is a map, or empty.
	Kwargs Value `json:"kwargs,omitempty"`
}

// Amount is a number of agents: a count such as "3", or a percentage such as "25%".
type Amount string

// Batch makes a job roll through its targets, a few at a time. Its percentages are of the targets that were up when
// the job was made.
type Batch struct {
	// Size is how many agents work at once. A percentage comes to one at least.
	Size Amount `json:"size"`
	// Wait keeps a slot empty this long after its agent has finished.
	Wait time.Duration `json:"wait,omitempty"`
	// Failhard stops the batch at the first failure. A lost agent is a failure too.
	Failhard bool `json:"failhard,omitempty"`
	// MaxFailures, if not empty, stops the batch once more than that many have failed.
	MaxFailures Amount `json:"max_failures,omitempty"`
	// Canary is how many agents must succeed before any other starts. If one fails, the batch stops.
	Canary int `json:"canary,omitempty"`
	// SkipLost frees the slot of an agent that is lost, and lets the batch go on without one that did not restart.
	SkipLost bool `json:"skip_lost,omitempty"`
	// RestartTimeout is how long an agent that the job restarts has to come back. Zero means the setting lost_after,
	// or ten times that for a whole machine.
	RestartTimeout time.Duration `json:"restart_timeout,omitempty"`
	// FalseFails takes a return of False for a failure, whatever its retcode.
	FalseFails bool `json:"false_fails,omitempty"`
}
