package function

import (
	"time"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/targeting"
)

// Controller is the mesh, as the functions that run on a controller reach it.
type Controller interface {
	// Run starts the jobs at once and waits for them all. step is the tag of the
	// state that they are for, or empty. In an orchestration, a step that is run
	// again by another controller gets the same jobs back.
	Run(c *Call, step string, orders ...Order) ([]Finished, error)
	// Await reports whether the wait had enough events before its timeout.
	Await(c *Call, wait Wait) (bool, error)
}

// Controller returns the mesh, or says that the call is not on a controller.
func (c *Call) Controller() (Controller, error) {
	if !Present(c.Env.Controller) {
		return nil, errNoController
	}
	return c.Env.Controller, nil
}

// Place is where a job runs.
type Place int

// The places.
const (
	OnAgents Place = iota
	AsRunner
	AsWheel
)

// Order describes a job.
type Order struct {
	Place    Place
	Function string
	Args     []value.Value
	Kwargs   *value.Dict
	// Saltenv is passed to a runner that takes one and is given none.
	Saltenv string

	// The rest is for jobs on agents.
	Target targeting.Target
	Subset int
	// Batch is a count or a percentage, or empty.
	Batch     string
	BatchWait time.Duration
	Failhard  bool
	// MaxFailures, Canary, SkipLost, RestartTimeout and FalseFails are those of a jobs.Batch.
	MaxFailures    string
	Canary         int
	SkipLost       bool
	RestartTimeout time.Duration
	FalseFails     bool
	// SafeLimit, if it is 2 or more, makes a batch of SafeSize once that many agents match.
	SafeLimit int
	SafeSize  string
	// Timeout is how long to wait for an agent that has fallen silent. Zero waits until it is lost.
	Timeout      time.Duration
	Returners    []string
	ReturnConfig string
	ReturnKwargs *value.Dict
}

// Finished is a job that has an answer for each target, sorted. It has none, and no id, if nothing matched.
type Finished struct {
	JID     string
	Answers []Answer
}

// Answer is one target's part in a job.
type Answer struct {
	Agent     string
	Value     value.Value
	Retcode   int
	Outputter string
	// Missing says why there is no return, and is empty if there is one.
	Missing string
	// Trouble says why a return counts as a failure, such as a restart that never ended.
	Trouble string
	// Offline is set if the job was never sent, because the agent was not there.
	Offline bool
}

// Wait describes the events that a state waits for.
type Wait struct {
	// Step is the state's tag, and Requires holds those of its requisites.
	Step     string
	Requires []string
	// Tags is a glob.
	Tags    string
	Timeout time.Duration
	// Take is offered each event that no other wait has used.
	Take func(data *value.Dict) (used, enough bool)
}
