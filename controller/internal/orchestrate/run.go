package orchestrate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/brinemesh/brine/controller/internal/dispatch"
	"github.com/brinemesh/brine/controller/internal/work"
	"github.com/brinemesh/brine/internal/files/trees"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/host/secret"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/sls/state"
)

// run is one controller's ownership of an orchestration. It implements the state module's Keeper.
type run struct {
	orchestrator *Orchestrator
	*dispatch.Ownership
	journal *journal
	used    usedEvents
	// reached says that the steps have been handed to the engine.
	reached bool
	// waits says that a step waits for events, so each one's start matters.
	waits, test bool
	// treesBefore holds, by tag, the version of the trees when a running step that names them began.
	treesBefore sync.Map

	mu   sync.Mutex
	open map[string]*step
	// starts holds the position at which each step began, by stepKey.
	starts map[string]uint64
	// latest is the last of the starts, or else the position of the job.
	latest uint64
}

func newRun(orchestrator *Orchestrator, owned *dispatch.Ownership) (*run, error) {
	r := &run{orchestrator: orchestrator, Ownership: owned, open: map[string]*step{}, starts: map[string]uint64{}}
	stored, err := work.State[committed](owned.Claim)
	if err != nil {
		return nil, bus.Errorf(bus.Refused, "the stored progress cannot be read: %v", err)
	}
	r.journal, err = readJournal(owned.Term, orchestrator.Ledger, owned.Job.ID)
	if err != nil {
		return nil, err
	}

	for key, step := range stored.Open {
		r.open[key], r.starts[key] = step, step.From
	}

	for tag, step := range r.journal.ended {
		delete(r.open, stepKey(tag))
		r.starts[stepKey(tag)] = step.from
		r.used.note(step.events, tag)
	}

	r.latest = slices.Max(append(slices.Collect(maps.Values(r.starts)), r.journal.start))
	return r, nil
}

// Plan implements the state module's Keeper.
func (r *run) Plan() ([]*value.Dict, bool) { return r.journal.plan, r.journal.planned }

// Run implements the state module's Keeper.
func (r *run) Run(engine state.Engine, caller *function.Call, lowstate []*value.Dict) state.Outcome {
	r.reached, r.test = true, engine.Test || engine.Mock

	// The plan is stored before any step runs, so that a successor runs the same steps.
	if !r.journal.planned {
		entry, err := planEntry(r.Job.ID, r.Claim.Term(), lowstate)
		if err == nil {
			err = r.store(entry)
		}
		if err != nil {
			return state.Outcome{Results: value.NewDict(), Stopped: err}
		}
	}

	lowstate = slices.Clone(lowstate)
	for i, low := range lowstate {
		r.waits = r.waits || low.At("state") == value.Str("salt") && low.At("fun") == value.Str("wait_for_event")
		if r.open[stepKey(state.Tag(low))] != nil {
			lowstate[i] = withoutConditions(low)
		}
	}

	// Steps that have a stored result do not run again.
	engine.Known = r.known()
	withJob := trees.WithJob(r.Term, r.Job)
	engine.Before = func(tag string, low *value.Dict) error {
		r.noteTrees(withJob, tag, low)
		return r.begin(tag, low)
	}

	announce := engine.After
	engine.After = func(tag string, low, result *value.Dict) error {
		if err := r.followStep(withJob, tag, low, result); err != nil {
			return err
		}
		if err := r.end(tag, result, len(lowstate)); err != nil {
			return err
		}
		return announce(tag, low, result)
	}
	return engine.Run(caller, lowstate)
}

func (r *run) known() *value.Dict {
	known := value.NewDict()
	for tag, step := range r.journal.ended {
		known.Set(tag, step.result)
	}
	return known
}

// withoutConditions drops the conditions of a step that has met them once. Its own job may have changed the answer
// since.
func withoutConditions(low *value.Dict) *value.Dict {
	low = low.Copy()
	for _, key := range []value.Str{"onlyif", "unless", "creates"} {
		low.Delete(key)
	}
	return low
}

func (r *run) begin(tag string, low *value.Dict) (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()

	key := stepKey(tag)
	if earlier := r.open[key]; earlier != nil {
		if earlier.Local {
			return state.Refusal("This step is lost: its controller stopped while it ran there, and it is never started twice.")
		}
		return nil
	}
	if err := r.checkRevocation(); err != nil {
		return err
	}

	kind := low.At("state")
	s := &step{Local: !r.test && kind != value.Str("salt") && kind != value.Str("test")}
	if r.waits {
		s.From, err = r.orchestrator.position(r.Term)
		if err != nil {
			return err
		}
		s.Previous, r.latest = r.latest, s.From
	}

	// A step that starts jobs commits their ids instead.
	r.open[key], r.starts[key] = s, s.From
	if s.Local {
		return r.commitLocked()
	}
	return nil
}

func (r *run) end(tag string, result *value.Dict, total int) error {
	key := stepKey(tag)
	r.mu.Lock()
	step := stepResult{result: result, from: r.starts[key], events: r.used.of(tag)}
	r.mu.Unlock()

	entries, err := resultEntries(r.Job, r.Claim.Term(), tag, step, total)
	if err != nil {
		return err
	}
	if err := r.store(entries...); err != nil {
		return err
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.open, key)
	return nil
}

// store fails only when the ownership has ended. A step that was cut short by that thus leaves no result.
func (r *run) store(entries ...jobs.Entry) error {
	for r.Term.Err() == nil {
		if r.orchestrator.Ledger.Append(r.Term, entries) == nil {
			return nil
		}
		retry.Pause(r.Term, retryEvery)
	}
	return context.Cause(r.Term)
}

func (r *run) commitLocked() error {
	stored := committed{Open: map[string]*step{}}
	for key, step := range r.open {
		if step.Local || len(step.IDs) > 0 {
			stored.Open[key] = step
		}
	}

	err := work.CommitWithRetry(r.Term, r.Claim, stored)
	if err != nil && bus.CodeOf(err) != bus.Refused {
		r.Abandon(err)
	}
	return err
}

// cancel passes the orchestration's cancellation on to one of its jobs.
func (r *run) cancel(running context.Context, id jobs.ID) {
	cancelled, ok := errors.AsType[*dispatch.Cancellation](context.Cause(running))
	for ok && r.Term.Err() == nil {
		err := r.orchestrator.Dispatch.Cancel(r.Term, jobs.Intervention{ID: id, User: cancelled.User})
		if code := bus.CodeOf(err); code == "" || code == bus.Refused || code == bus.NotFound {
			return
		}
		retry.Pause(r.Term, retryEvery)
	}
}

// cancelOpen stops the jobs that an earlier owner started, and that this one never came to.
func (r *run) cancelOpen(running context.Context) {
	for _, step := range r.open {
		for _, id := range step.IDs {
			r.cancel(running, id)
		}
	}
}

func (r *run) printLine(format string, args ...any) {
	line := secret.Text(fmt.Sprintf(format, args...)) + "\n"
	entry := jobs.Entry{Kind: jobs.KindOutput, JID: r.Job.ID, Agent: r.Job.Targets[0], Data: jobs.Text(line)}
	_ = r.orchestrator.Ledger.Append(r.Term, []jobs.Entry{entry}) // it is only for whoever watches
}
