package jobs

import (
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/targeting"
)

// The requests behind the Client's methods.
const (
	// OpNewID comes before OpSubmit, so that a submission can be repeated under one id.
	OpNewID    bus.ControlOp[struct{}, ID]               = "jobs.id"
	OpSubmit   bus.ControlOp[Submission, struct{}]       = "jobs.submit"
	OpResolve  bus.ControlOp[targeting.Target, []string] = "jobs.resolve"
	OpActivity bus.ControlOp[ActivityQuery, []Activity]  = "jobs.activity"
	OpList     bus.ControlOp[Filter, []Summary]          = "jobs.list"
	OpLocate   bus.ControlOp[ID, Location]               = "jobs.locate"
	OpCancel   bus.ControlOp[Intervention, struct{}]     = "jobs.cancel"
	OpPause    bus.ControlOp[Intervention, struct{}]     = "jobs.pause"
	OpResume   bus.ControlOp[Intervention, struct{}]     = "jobs.resume"
)

// Submission asks for a request to become a job.
type Submission struct {
	ID      ID      `json:"jid"`
	Nonce   string  `json:"nonce"`
	Request Request `json:"request"`
}

// Needs names the features that a reader must have; bus.Encode lists them.
func (s Submission) Needs() []string { return s.Request.Needs() }

// Intervention names a job to cancel, pause or resume, and who asks.
type Intervention struct {
	ID   ID     `json:"jid"`
	User string `json:"user"`
}

// ActivityQuery asks what some agents' heartbeats say of a job.
type ActivityQuery struct {
	ID     ID       `json:"jid"`
	Agents []string `json:"agents"`
}

// Activity is what one agent's heartbeats say of a job.
type Activity string

// The activities.
const (
	Working Activity = "working"
	Silent  Activity = "silent"
	Offline Activity = "offline"
)

// Filter selects jobs to list. Its texts are globs, and an empty one matches all.
type Filter struct {
	Function string `json:"function,omitempty"`
	Target   string `json:"target,omitempty"`
	User     string `json:"user,omitempty"`
	// Unfinished keeps only the jobs that are running or paused.
	Unfinished bool `json:"unfinished,omitempty"`
	// Limit keeps the latest jobs only. Zero means DefaultLimit.
	Limit int `json:"limit,omitempty"`
}

// DefaultLimit is how many jobs a Filter lists unless it says otherwise.
const DefaultLimit = 50
