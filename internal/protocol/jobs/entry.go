package jobs

import (
	"time"

	"github.com/brinemesh/brine/internal/protocol/bus"
)

// Kind says what an Entry records. A reader skips a kind that it does not know.
type Kind string

// The kinds of entry, and what Data holds in each.
const (
	KindJob       Kind = "job"       // the encoded Job; always first on its subject
	KindReturn    Kind = "return"    // what the function returned
	KindOutcome   Kind = "outcome"   // nothing; an outcome other than a return
	KindOutput    Kind = "output"    // text that a followed job wrote
	KindProgress  Kind = "progress"  // a map about one step of a job, which Tag numbers
	KindPlan      Kind = "plan"      // the rendered steps of an orchestration
	KindTrees     Kind = "trees"     // nothing; the job reads the version Trees from now on
	KindCancel    Kind = "cancel"    // nothing; Reason is the user who cancelled
	KindSlot      Kind = "slot"      // nothing; asks for slots of a batch for Agents, who may take the job until Deadline
	KindPause     Kind = "pause"     // nothing; Reason says why. Outcome is Lost for a stall, Cancelled for a stop.
	KindBack      Kind = "back"      // nothing; ends a HeldReturn. A Reason fails it. Outcome is Lost if no restart came.
	KindResume    Kind = "resume"    // nothing; Reason is the user who resumed a batch
	KindClose     Kind = "close"     // nothing; no more orders will come for a site's copy of a job from above
	KindDone      Kind = "done"      // nothing; every target has an outcome
	KindAbandoned Kind = "abandoned" // nothing; stands where a job was announced and never stored
	KindEvent     Kind = "event"     // the map of the event that Tag names
)

// Entry is one record of the ledger, and of an agent's outbox.
type Entry struct {
	Kind Kind `json:"kind"`
	JID  ID   `json:"jid,omitempty"`
	// Agent is the agent that the entry is from or about. Controllers set it, never agents.
	Agent string `json:"agent,omitempty"`
	// Instance and Seq number the entry at its source, so that a repeat can be told.
	Instance string    `json:"instance,omitempty"`
	Seq      uint64    `json:"seq,omitempty"`
	Time     time.Time `json:"time,omitzero"`

	Tag       string  `json:"tag,omitempty"`
	Outcome   Outcome `json:"outcome,omitempty"`
	Reason    string  `json:"reason,omitempty"`
	Retcode   int     `json:"retcode,omitempty"`
	Retcodes  []int   `json:"retcodes,omitempty"`
	Outputter string  `json:"outputter,omitempty"`
	// Trees is a version of the state and pillar trees: in a return, the one that was read.
	Trees string `json:"trees,omitempty"`
	// Agents and Deadline are those of KindSlot.
	Agents   []string  `json:"agents,omitempty"`
	Deadline time.Time `json:"deadline,omitzero"`
	// Disks holds the disk that each of Agents may be sent the job on, where that is not 0.
	Disks map[string]int `json:"disks,omitempty"`
	// Checked are those of Agents whose returns are held, whatever they say.
	Checked []string `json:"checked,omitempty"`
	// Restart is set on a return after which the agent restarts.
	Restart *Restart `json:"restart,omitempty"`
	// MayRestart is set on a return after a command, such as `reboot`, whose effect the agent cannot know.
	MayRestart bool `json:"may_restart,omitempty"`
	// RanCommand is set on a return after any command. That is reason enough to watch a canary.
	RanCommand bool `json:"ran_command,omitempty"`
	// Cause is the reaction's job from which an event was sent, if any.
	Cause ID `json:"cause,omitempty"`
	// Run describes the call behind a return that belongs to no stored job: the
	// agent started it, or its job has left the history.
	Run *Request `json:"run,omitempty"`

	// Data is empty if it is large. Its Size bytes are then pulled from the agent or, once stored, read from Blob.
	Data Value  `json:"data,omitempty"`
	Size int    `json:"size,omitempty"`
	Blob string `json:"blob,omitempty"`

	// Transient says that Data is for those who follow the job, and is erased once it has ended.
	// Discarded marks the copy of an entry that is left then.
	Transient bool `json:"transient,omitempty"`
	Discarded bool `json:"discarded,omitempty"`

	// Position is the stream sequence from which the entry was read.
	Position uint64 `json:"-"`
	// Restored says that the entry came back from a backup. Whatever reacts to new entries must skip it.
	Restored bool `json:"-"`
	// index is its place among the entries of its message.
	index int
	// blobGone says that Load found no blob, and that Data only says so.
	blobGone bool
}

func (e *Entry) subject() string {
	if e.Transient && e.Run != nil {
		return bus.TransientLogSubject
	}
	if e.Kind == KindEvent || e.Run != nil {
		return bus.SharedLogSubject
	}
	return bus.JobLogSubject(string(e.JID))
}

// sizeBound is a little more than the entry takes when encoded.
func (e *Entry) sizeBound() int {
	const fixedFields = 330 // the keys, and the fields of bounded size
	weight := fixedFields + len(e.Agent) + len(e.Tag) + len(e.Reason) + len(e.Trees) + len(e.Data) + 9*len(e.Retcodes)
	for _, agent := range e.Agents {
		weight += 3 * (6 + len(agent)) // it may be in Disks and Checked too
	}

	if e.Restart != nil {
		weight += 64 + len(e.Restart.What) + len(e.Restart.Boot)
	}
	if e.Run != nil {
		weight += len(bus.Encode(e.Run))
	}
	return weight
}

// Result returns what a return or an outcome says.
func (e *Entry) Result() Result {
	result := Result{
		Agent: e.Agent, Outcome: e.Outcome, Reason: e.Reason, Time: e.Time, Restart: e.Restart,
		Value: e.Data, Retcode: e.Retcode, Retcodes: e.Retcodes, Outputter: e.Outputter, Trees: e.Trees,
		Discarded: e.Discarded,
	}

	if e.Kind == KindReturn {
		result.Outcome = Returned
	}
	return result
}

// runJob returns the job that a return with a Run stands for.
func (e *Entry) runJob() *Job {
	return &Job{ID: e.JID, Request: *e.Run, Created: e.JID.Time(), Targets: []string{e.Agent}, Trees: e.Trees}
}
