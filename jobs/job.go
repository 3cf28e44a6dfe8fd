package jobs

import (
	"time"

	wire "github.com/brinemesh/brine/internal/protocol/jobs"
)

// ID is a job's id: the 20 digits of a time in UTC, to the microsecond.
type ID string

// Time returns when the id was made, or the zero time if it is no job id.
func (id ID) Time() time.Time { return wire.ID(id).Time() }

// Job is a request as it was stored, with its target resolved.
type Job struct {
	ID ID `json:"jid"`
	Request
	Created time.Time `json:"created"`
	// Parent is the job that started this one, such as an orchestration, or empty.
	Parent ID `json:"parent,omitempty"`
	// Targets holds every agent that gets an outcome, sorted.
	Targets []string `json:"targets"`
	// Offline holds the targets that were not connected, sorted.
	Offline []string `json:"offline,omitempty"`
	// Unknown holds the targets that the job cannot be sent to, sorted: a listed id that is no accepted agent's, or
	// an agent whose pillar the target needs and which does not compile.
	Unknown []string `json:"unknown,omitempty"`
}

// Outcome is how a job ended for one agent.
type Outcome string

// The outcomes. A return replaces any other, however late it comes.
const (
	// Pending is no outcome yet.
	Pending Outcome = "pending"
	// Returned means that the agent's return is stored.
	Returned Outcome = "returned"
	// Undelivered means that the job never reached the agent, and never will.
	Undelivered Outcome = "undelivered"
	// Cancelled means that the job was stopped before it started there.
	Cancelled Outcome = "cancelled"
	// Lost means that nobody knows: the job was sent, and no word came.
	Lost Outcome = "lost"
)

// Result is one agent's part in a job.
type Result struct {
	Agent   string  `json:"agent"`
	Outcome Outcome `json:"outcome"`
	// Reason is for people, and explains any outcome but Returned. With Returned, it says why a batch takes the
	// return for a failure.
	Reason string `json:"reason,omitempty"`
	// Value is what the function returned.
	Value Value `json:"return,omitempty"`
	// Retcode is the function's exit status. For a compound call it is the first of Retcodes that is not 0.
	Retcode int `json:"retcode"`
	// Retcodes has one for each function of a compound call.
	Retcodes []int `json:"retcodes,omitempty"`
	// Discarded says that the mesh keeps no such return, and that Value only says so.
	Discarded bool      `json:"discarded,omitempty"`
	Time      time.Time `json:"time,omitzero"`
}

// Succeeded reports whether the agent returned with retcode 0.
func (r Result) Succeeded() bool { return r.Outcome == Returned && r.Retcode == 0 }

// Report is the state of one job.
type Report struct {
	Job *Job `json:"job"`
	// Results has one for each of Job.Targets, in the same order.
	Results []Result `json:"results"`
	// CancelledBy is the user who cancelled the job, if anyone did.
	CancelledBy string `json:"cancelled_by,omitempty"`
	// Done is set once a controller has seen an outcome for every target.
	Done bool `json:"done"`
}
