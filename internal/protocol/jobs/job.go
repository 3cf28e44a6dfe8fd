// Package jobs holds jobs as the mesh sends and stores them, and the ledger in which it keeps them with their returns
// and events.
//
// Controllers read and write the [Ledger]. The command line and the HTTP API use a [Client], which the public package
// jobs wraps for other programs.
//
// The ledger has one order, which every reader sees. An entry may be stored twice, and a [Reader] yields only the
// first. Writers never wait for readers: a slow one only falls behind, until the history is trimmed past it.
// A Ledger and a Client are safe for concurrent use. A Reader and a [Report] are not.
package jobs

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/targeting"
)

// The limits on what a job carries, in encoded bytes.
const (
	MaxArguments = 16 << 20
	MaxReturn    = 64 << 20
	MaxEvent     = 1 << 20
	// MaxName bounds the name of a function or a user, and an event's tag.
	MaxName = 1024
)

// Call is one function with its arguments.
type Call struct {
	Function string  `json:"function"`
	Args     []Value `json:"args,omitempty"`
	// Kwargs is a map, or empty.
	Kwargs Value `json:"kwargs,omitempty"`
}

// Request describes a job to start.
type Request struct {
	Target targeting.Target `json:"target"`
	// Runner runs the call on a controller. Such a request has no target.
	Runner bool `json:"runner,omitempty"`
	// Wheel, with Runner, takes the function from those that manage keys and settings.
	Wheel bool `json:"wheel,omitempty"`
	// Calls run in order. Several make a compound call.
	Calls []Call `json:"calls"`
	// User is recorded as the one who asked. With any credentials but the controller's own, their name replaces it.
	User string `json:"user,omitempty"`
	// Parent is the job that started this one, such as an orchestration.
	Parent ID `json:"parent,omitempty"`
	// Metadata is kept with the job and shown with its returns.
	Metadata Value `json:"metadata,omitempty"`
	// Schedule names the scheduled job of which this is a run.
	Schedule string `json:"schedule,omitempty"`
	// Trigger says what else started the job, if no person did: a setting such as startup_states, or a reaction.
	Trigger string `json:"trigger,omitempty"`
	// Subset, if not zero, picks that many of the matching agents that are up, at random.
	Subset int `json:"subset,omitempty"`
	// Batch, if not nil, lets only some of the targets work at a time.
	Batch *Batch `json:"batch,omitempty"`
	// Follow asks for the output of commands as it comes.
	Follow bool `json:"follow,omitempty"`
	// QueueFor keeps the job this long for agents that are offline.
	QueueFor time.Duration `json:"queue_for,omitempty"`
	// Timeout, if not zero, replaces the timeout setting: for a runner, and as the wait for an agent that has only
	// just gone.
	Timeout time.Duration `json:"timeout,omitempty"`
	// Returners also get the return, on the agent. ReturnConfig names their
	// alternative settings, and ReturnKwargs is a map that overrides those, or empty.
	Returners    []string `json:"returners,omitempty"`
	ReturnConfig string   `json:"return_config,omitempty"`
	ReturnKwargs Value    `json:"return_kwargs,omitempty"`
	// Executors, if any, replace the agent's module_executors. ExecutorOpts is a map for them, or empty.
	Executors    []string `json:"executors,omitempty"`
	ExecutorOpts Value    `json:"executor_opts,omitempty"`
}

// Function returns the names of the request's functions, between commas.
func (r *Request) Function() string {
	names := make([]string, len(r.Calls))
	for i, call := range r.Calls {
		names[i] = call.Function
	}
	return strings.Join(names, ",")
}

// startedBy says what started the job. It is empty for a person's command.
func (r *Request) startedBy() string {
	switch {
	case r.Schedule != "":
		return "schedule " + r.Schedule
	case r.Parent != "":
		return "job " + string(r.Parent)
	}
	return r.Trigger
}

// Size returns the bytes that the request's arguments and metadata take.
func (r *Request) Size() int {
	size := len(r.Metadata) + len(r.ReturnKwargs) + len(r.ExecutorOpts)
	for _, call := range r.Calls {
		size += len(call.Kwargs)
		for _, arg := range call.Args {
			size += len(arg)
		}
	}
	return size
}

// Check says why the request cannot be a job, or returns nil. It leaves the target to the controller.
func (r *Request) Check() error {
	switch size := r.Size(); {
	case r.Function() == "":
		return errors.New("the job names no function")
	case len(r.Function()) > MaxName || len(r.User) > MaxName || len(r.Schedule)+len(r.Trigger) > MaxName:
		return fmt.Errorf("the name of the function, user or schedule is over the limit of %d bytes", MaxName)
	case size > MaxArguments:
		return fmt.Errorf("the job's arguments take %d bytes, over the limit of %d MiB", size, MaxArguments>>20)
	case r.Subset < 0 || r.QueueFor < 0:
		return errors.New("a subset and a time to queue cannot be negative")
	case r.Wheel && !r.Runner:
		return errors.New("a wheel function runs on a controller, so its request is also a runner's")
	case r.Runner && len(r.Calls) > 1:
		return errors.New("a runner cannot be a compound call")
	case r.Runner && r.Batch != nil:
		return errors.New("a runner cannot be a batch")
	case r.Batch != nil:
		return r.Batch.check()
	}

	return nil
}

// Needs names the features that a reader must have; bus.Encode lists them.
func (r *Request) Needs() (features []string) {
	if r.Batch != nil {
		features = append(features, bus.FeatureBatch)
	}
	if len(r.Executors)+len(r.ExecutorOpts) > 0 {
		features = append(features, bus.FeatureExecutors)
	}
	return features
}

// UnknownFunction stands in the Run of a return whose job has left the history.
const UnknownFunction = "unknown-function"

// Abridged leaves out arguments too large to travel with a return.
func Abridged(request Request) *Request {
	if len(bus.Encode(request)) > bus.MaxInline {
		request.Metadata, request.Calls = nil, []Call{{
			Function: request.Function(), Args: []Value{Text("[too large to keep]")},
		}}
	}
	return &request
}

// Job is a request as it was stored, with its target resolved.
type Job struct {
	ID ID `json:"jid"`
	Request
	Created time.Time `json:"created"`
	// Deadline is the last moment at which an agent may take the job. In a batch each slot has its own.
	Deadline time.Time `json:"deadline,omitzero"`
	// Targets holds every agent that gets an outcome, sorted.
	Targets []string `json:"targets"`
	// Offline and Unknown are the targets that were not connected, and the
	// listed ids that were no accepted agent's. Both are sorted.
	Offline []string `json:"offline,omitempty"`
	Unknown []string `json:"unknown,omitempty"`
	// Undecided is the part of Unknown that are agents whose pillar the target needs, and does not compile. It is sorted.
	Undecided []string `json:"undecided,omitempty"`
	// Away are those of Offline that had only just gone. The job waits AwayFor for them, queued or not.
	Away    []string      `json:"away,omitempty"`
	AwayFor time.Duration `json:"away_for,omitempty"`
	// Keys holds a mark of the key of each target that must wait, and Disks the number of each
	// target's disk where that is not 0. The job goes to no other key, and once sent to no other disk.
	Keys  map[string]uint64 `json:"-" cbor:"keys,omitempty"`
	Disks map[string]int    `json:"-" cbor:"disks,omitempty"`
	// Asker is set only on a user's job, not on one that the admin or a controller submitted.
	Asker *Asker `json:"asker,omitempty"`
	// FromAbove marks a site's copy of a higher mesh's job, which that mesh delivers.
	// Refusal says why the site lets it reach no agent.
	FromAbove bool   `json:"from_above,omitempty"`
	Refusal   string `json:"refusal,omitempty"`
	// Trees is the version of the state and pillar trees that the job reads, if that was fixed when it was submitted.
	Trees string `json:"trees,omitempty"`
	// Nonce tells a repeat of this submission from another with the same id.
	Nonce string `json:"-" cbor:"nonce,omitempty"`
}

// Asker is the user who submitted a job, as a controller has verified, and what that user could read at the time.
type Asker struct {
	// ID is the kind of credential and the name, such as "user:ann" or "ldap:ann".
	ID string `json:"id"`
	// Key tells apart those who have had that ID in turn, and Since is when this one got it.
	Key   string    `json:"key,omitempty"`
	Since time.Time `json:"since,omitzero"`
	// Groups are a login's.
	Groups []string `json:"groups,omitempty"`
	// Unlimited may run any function on any agent. Lists sees the outline of every job.
	Unlimited bool `json:"unlimited,omitempty"`
	Lists     bool `json:"lists,omitempty"`
	// Reads holds the kinds of others' jobs that it reads whole: local, runner and wheel.
	Reads []string `json:"reads,omitempty"`
}

// Outcome is how a job ended for one agent.
type Outcome string

// The outcomes. A return replaces any other, however late it comes.
const (
	// Pending is no outcome yet.
	Pending Outcome = "pending"
	// Returned means that the agent's return is stored.
	Returned Outcome = "returned"
	// Undelivered and Cancelled mean that the job never ran there, and never will.
	Undelivered Outcome = "undelivered"
	Cancelled   Outcome = "cancelled"
	// Lost means that nobody knows: the job was sent, and no answer came.
	Lost Outcome = "lost"
)

// The reasons for an outcome that a program may want to tell apart. There are others.
const (
	ReasonOffline = "not connected"
	ReasonUnknown = "no accepted agent has this id"
	ReasonQueued  = "not connected; the job is queued for it"
	ReasonSilent  = "no response"
	// ReasonUndecided is that of the agents in Job.Undecided.
	ReasonUndecided = "its pillar does not compile, so the target cannot be matched; " +
		"the runner pillar.show_pillar says why"
	// ReasonRestarting goes with Pending, in a batch.
	ReasonRestarting = "it has returned, and is yet to come back from its restart"
)

// Result is one agent's part in a job.
type Result struct {
	Agent   string  `json:"agent"`
	Outcome Outcome `json:"outcome"`
	// Reason explains any outcome but Returned. With that, it says why a batch takes the return for a failure.
	Reason string `json:"reason,omitempty"`
	Value  Value  `json:"return,omitempty"`
	// A compound call has Retcodes, one for each function, and Retcode is the first that is not 0.
	Retcode  int   `json:"retcode"`
	Retcodes []int `json:"retcodes,omitempty"`
	// Discarded says that the mesh keeps no such return, and that Value only says so.
	Discarded bool `json:"discarded,omitempty"`
	// Outputter names the outputter that suits Value, if not the default.
	Outputter string    `json:"outputter,omitempty"`
	Time      time.Time `json:"time,omitzero"`
	// Trees is the version of the trees that the agent says it read. It is empty if it read none, or does not say.
	Trees string `json:"trees,omitempty"`
	// Restart is set if the agent restarts after the job.
	Restart *Restart `json:"restart,omitempty"`
}

// Succeeded reports whether the agent returned with retcode 0.
func (r Result) Succeeded() bool { return r.Outcome == Returned && r.Retcode == 0 }

// IsAway reports whether an agent is one of Away.
func (j *Job) IsAway(agent string) bool {
	_, away := slices.BinarySearch(j.Away, agent)
	return away
}

// IsFor reports whether the job may be sent to an agent, and so whether that agent may speak of it.
func (j *Job) IsFor(agent string) bool {
	_, targeted := slices.BinarySearch(j.Targets, agent)
	_, unknown := slices.BinarySearch(j.Unknown, agent)
	return targeted && !unknown && !j.Runner
}
