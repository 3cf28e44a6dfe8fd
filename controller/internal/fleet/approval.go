package fleet

import (
	"context"
	"slices"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/targeting"
)

// Approval is the part of an agent's record that says which of its grains may bring it pillar.
// Its maps and pointers are shared with other readers, so a change replaces them.
type Approval struct {
	// Grains are the approved grains. They are nil for as long as those are the grains of the record.
	Grains *targeting.Data `json:"grains,omitempty"`
	// SetBy names the last job that set each grain, so that an earlier job cannot be used to set it back.
	SetBy map[string]jobs.ID `json:"set_by,omitempty"`
	// Unreviewed says that grains changed during a state run whose SLS files have not been read for that.
	Unreviewed bool `json:"unreviewed,omitempty"`
	// Unsynced says that the agent is new, and has yet to report the grains of the site's custom code.
	// FirstSync is the job in which it may, once that has been seen.
	Unsynced  bool    `json:"unsynced,omitempty"`
	FirstSync jobs.ID `json:"first_sync,omitempty"`
	// Waiting is the last change of grains for which the agent was refused something.
	Waiting *Waiting `json:"waiting,omitempty"`
}

// Waiting is a change of grains that an admin has not approved.
type Waiting struct {
	// Code stands for this change in the command that approves it.
	Code string `json:"code"`
	// Names are the grains that have changed, and Values holds those of them that still exist.
	Names  []string        `json:"names"`
	Values *targeting.Data `json:"values"`
	// Brings names what the change would bring the agent, and Request the kind of request that was refused.
	Brings  []string `json:"brings"`
	Request string   `json:"request"`
	// Withdrawn says that the agent has since done without the change. It can still be approved.
	Withdrawn bool `json:"withdrawn,omitempty"`
}

// ApprovedGrains returns the grains that may bring an agent pillar, or nil if it has reported none under its key.
// Do not change them.
func (r Record) ApprovedGrains() *value.Dict {
	switch {
	case r.Approval.Grains != nil:
		return (*value.Dict)(r.Approval.Grains)
	case r.Site != "" || r.Instance == "":
		return nil
	case r.Grains == nil:
		return value.NewDict()
	}
	return (*value.Dict)(r.Grains)
}

// approvalFor returns the approval of the record that replaces r. Other grains do not replace the approved ones.
func (r Record) approvalFor(next Record) Approval {
	approval := r.Approval
	if r.GrainsDigest != next.GrainsDigest {
		approval.Grains = (*targeting.Data)(r.ApprovedGrains())
	}
	return approval
}

// ChangeApproval lets edit change the Approval of an agent's stored record, and keeps that if it returns true.
// It may call edit more than once. The change shows in Record when it returns.
func (f *Fleet) ChangeApproval(ctx context.Context, id string, edit func(*Record) bool) error {
	// Nothing may outlast the key, or the next key of that id would inherit it.
	_, err := f.bucket.Change(ctx, id, func(r *Record) bool { return f.isOwn(id) && edit(r) })
	if err != nil {
		return err
	}
	return f.mirror.Sync(ctx)
}

// CurrentRecord is Record, with all that any controller has stored by now.
func (f *Fleet) CurrentRecord(ctx context.Context, id string) (Record, error) {
	err := f.mirror.Sync(ctx)
	return f.Record(id), err
}

// AwaitingApproval returns the agents that wait for an admin to approve their grains, sorted.
func (f *Fleet) AwaitingApproval() []string {
	var ids []string
	f.mu.RLock()
	for id, a := range f.agents {
		if waiting := a.record.Approval.Waiting; waiting != nil && !waiting.Withdrawn {
			ids = append(ids, id)
		}
	}
	f.mu.RUnlock()

	slices.Sort(ids)
	return slices.DeleteFunc(ids, func(id string) bool { return !f.isOwn(id) })
}
