// Package runner takes a controller's orders, and runs each job at most once.
//
// A job is written to the journal before its first function starts, and its
// return is in the outbox before the journal calls it finished. A crash at any
// point therefore leaves either a job that was never seen, or one that Recover
// can report. A job that waits for a slot is not in the journal yet.
package runner

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/brinemesh/brine/agent/internal/journal"
	"github.com/brinemesh/brine/agent/internal/outbox"
	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/process"
	"github.com/brinemesh/brine/jobs"
)

// Options configure a Runner.
type Options struct {
	Env     *module.Env
	Journal *journal.Journal
	Outbox  *outbox.Outbox
	// Clock is the instance's monotonic clock.
	Clock func() time.Duration
	// Slots bounds the jobs that run at once, if it is above zero.
	Slots int
	// Ordered makes a compound call return a list, not a map.
	Ordered bool
	// Report asks for a heartbeat, at once or within bus.BusyHeartbeat. It must not block.
	Report func(atOnce bool)
	// Permit, if not nil, is asked before each function of a job. Its error becomes the return.
	Permit func(ctx context.Context, function string) error
	// Ended, if not nil, gets each return before the outbox does. It must be quick.
	Ended func(job *jobs.Job, result jobs.Result)
	// Ran, if not nil, hears how long each job ran.
	Ran func(retcode int, took time.Duration)
	// Withhold keeps what jobs return and print from the controllers, which learn only the retcode.
	Withhold bool
}

// Runner is safe for concurrent use.
type Runner struct {
	Options
	working activity

	mu sync.Mutex
	// table holds the unfinished jobs by id, which is the order that they start in.
	table     []*task
	usedSlots int
	draining  bool
}

type phase int

const (
	fetching phase = iota
	waiting
	running
	returning
)

// task is a job in the table.
type task struct {
	mark  journal.Mark
	phase phase
	// run is nil unless the job waits or runs.
	run   *Run
	terms Terms
}

// Terms vary how a job of the agent's own is run.
type Terms struct {
	// Unreported keeps the return from the controllers.
	Unreported bool
	// Permit, if not nil, replaces the runner's.
	Permit func(ctx context.Context, function string) error
}

// New returns a runner with no jobs.
func New(options Options) *Runner { return &Runner{Options: options} }

// Recover returns a failure for each job that was running when the agent last died.
// The outbox must have adopted its folder first.
func (r *Runner) Recover() {
	for _, mark := range r.Journal.Interrupted() {
		if r.Outbox.HasReturn(mark.JID) {
			r.markFinished(mark)
			continue
		}
		r.Env.Log.Warn().Msgf("job %s (%s) was running when the agent died, and returns as failed", mark.JID, mark.Function)
		r.finish(mark, failure(mark.JID, "The agent stopped while this job was running. It was not run again, and may have done part of its work."))
	}
}

// Obey acts on one order, without waiting for any job. fetch pulls a job too large for the order.
func (r *Runner) Obey(order bus.Order, fetch func(bus.Chunk) ([]byte, error)) {
	id := jobs.ID(order.JID)
	if id.Check() != nil {
		r.Report(true)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	mark, seen := r.Journal.Lookup(id, order.Sent)
	if !seen {
		mark = journal.Mark{JID: id, Expires: order.Expires}
	}
	outcome, reason := jobs.Undelivered, "it did not reach the agent before its deadline"
	if order.Action == bus.Cancel {
		outcome, reason = jobs.Cancelled, "it was cancelled before it started"
	}
	switch t := r.findLocked(id); {
	case t != nil && order.Action == bus.Cancel && t.phase == running:
		t.run.Kill(errors.New("it was cancelled"))
	case t != nil && order.Action == bus.Cancel && t.phase < running:
		r.removeLocked(t)
		r.decline(mark, outcome, reason)
	case t != nil || seen && mark.State != journal.Declined:
		r.Report(true)
	case seen:
		r.decline(mark, outcome, reason)
	case order.Action == bus.Withdraw || order.Action == bus.Cancel:
		if !r.Journal.MayHaveForgotten(order.Expires) {
			r.decline(mark, outcome, reason)
		}
	case order.Action != bus.Run || r.Clock() > order.Deadline:
		// If the controller misjudged this agent's clock, a heartbeat puts it right.
		r.Report(true)
	case r.draining:
		r.decline(mark, jobs.Undelivered, reasonDraining)
	default:
		r.admitLocked(&task{mark: mark}, order, fetch)
	}
}

const reasonDraining = "the agent was shutting down"

// decline promises never to run a job, and tells the controller.
func (r *Runner) decline(mark journal.Mark, outcome jobs.Outcome, reason string) {
	if mark.JID.IsRun() {
		r.Env.Log.Warn().Msgf("the agent's own run of %s did not start: %s", mark.Function, reason)
		r.Journal.Remember(journal.Mark{JID: mark.JID, State: journal.Declined, Volatile: true})
		return
	}
	mark.State, mark.Volatile = journal.Declined, false
	r.Journal.Remember(mark)
	r.working.Go(func() {
		// Without the disk the promise still holds: orders name an instance, and
		// the job's owner sends none once it has read this outcome.
		_ = r.Journal.Record(mark)
		r.Outbox.Hold(jobs.Entry{Kind: jobs.KindOutcome, JID: mark.JID, Outcome: outcome, Reason: reason})
	})
}

func (r *Runner) findLocked(id jobs.ID) *task {
	if i := slices.IndexFunc(r.table, func(t *task) bool { return t.mark.JID == id }); i >= 0 {
		return r.table[i]
	}
	return nil
}

func (r *Runner) removeLocked(t *task) {
	r.table = slices.DeleteFunc(r.table, func(other *task) bool { return other == t })
}

// Start runs a job of the agent's own. It waits for a slot, and returns, as a controller's does.
func (r *Runner) Start(request jobs.Request, terms Terms) {
	job := jobs.Job{ID: jobs.NewRunID(), Request: request}
	mark := journal.Mark{JID: job.ID, Schedule: request.Schedule, Unreported: terms.Unreported}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.draining {
		// Nobody sends it again, so the journal need not keep it once it has finished.
		r.admitLocked(&task{mark: mark, terms: terms}, bus.Order{Request: bus.Encode(job)}, nil)
	}
}

func (r *Runner) admitLocked(t *task, order bus.Order, fetch func(bus.Chunk) ([]byte, error)) {
	at := len(r.table)
	for at > 0 && r.table[at-1].mark.JID > t.mark.JID {
		at--
	}
	r.table = slices.Insert(r.table, at, t)
	r.Report(false)
	if order.Size == 0 {
		r.queueLocked(t, order.Request)
		return
	}
	go func() {
		request, err := io.ReadAll(bus.Pull(order.JID, order.Size, fetch))
		r.mu.Lock()
		defer r.mu.Unlock()
		if err != nil {
			r.Env.Log.Warn().Err(err).Msgf("job %s could not be fetched, and waits to be sent again", order.JID)
			r.removeLocked(t)
		} else if slices.Contains(r.table, t) {
			r.queueLocked(t, request)
		}
	}()
}

func (r *Runner) queueLocked(t *task, request []byte) {
	job, err := bus.Decode[jobs.Job](request)
	if err != nil {
		r.removeLocked(t)
		r.decline(t.mark, jobs.Undelivered, "the agent cannot run it: "+err.Error())
		return
	}
	live := r.Outbox
	if r.Withhold {
		live = nil
	}
	t.run, t.phase = NewRun(r.Env, &job, live), waiting
	if t.run.permit = t.terms.Permit; t.run.permit == nil {
		t.run.permit = r.Permit
	}
	t.run.view.AfterReturn = t.run.setLastAct
	t.run.view.Signal = func(signal syscall.Signal) { r.signal(t, signal) }
	// Nobody would ask for a scheduled run again, so its return goes to disk even if it only reads.
	t.mark.Function, t.mark.Volatile = job.Function(), t.mark.Unreported || job.Schedule == "" && t.run.ReadOnly()
	r.startReadyLocked()
}

func (r *Runner) startReadyLocked() {
	for _, t := range r.table {
		if t.phase != waiting {
			continue
		}
		slots := 1
		if t.run.immediate() {
			slots = 0
		} else if r.Slots > 0 && r.usedSlots >= r.Slots {
			continue
		}
		t.phase, r.usedSlots = running, r.usedSlots+slots
		r.working.Go(func() {
			r.work(t)
			r.mu.Lock()
			defer r.mu.Unlock()
			r.removeLocked(t)
			r.usedSlots -= slots
			r.startReadyLocked()
		})
	}
}

func (r *Runner) work(t *task) {
	mark := t.mark
	mark.State = journal.Started
	var err error
	if !mark.Volatile {
		err = r.Outbox.CheckRoom()
	}
	if err == nil {
		err = r.Journal.Record(mark)
	}
	if err != nil {
		r.Env.Log.Error().Err(err).Msgf("job %s cannot start", mark.JID)
		r.decline(mark, jobs.Undelivered, "the agent could not record it: "+err.Error())
		return
	}
	r.Env.Log.Info().Msgf("job %s: running %s", mark.JID, mark.Function)
	defer r.runLastAct(t.run)
	began := time.Now()
	entry, _ := t.run.Execute(r.Ordered)
	if r.Ran != nil {
		r.Ran(entry.Retcode, time.Since(began))
	}
	if r.Ended != nil {
		r.Ended(t.run.job, entry.Result())
	}
	if r.Withhold {
		entry.Data, entry.Retcodes, entry.Outputter = jobs.Text("The job ran. The agent withholds its return, since pub_ret is off."), nil, ""
	}
	if mark.JID.IsRun() {
		entry.Run = jobs.Abridged(t.run.job.Request)
	}
	r.mu.Lock()
	t.run = nil // whoever reads the return must not find the job still running
	t.phase = returning
	r.mu.Unlock()
	r.finish(mark, entry)
}

func (r *Runner) finish(mark journal.Mark, entry jobs.Entry) {
	if mark.JID.IsRun() && entry.Run == nil {
		entry.Run = &jobs.Request{Calls: []jobs.Call{{Function: mark.Function}}, Schedule: mark.Schedule}
	}
	if mark.Unreported {
		r.Env.Log.Debug().Msgf("job %s ended with retcode %d, and is not reported", mark.JID, entry.Retcode)
	} else if mark.Volatile {
		r.Outbox.Hold(entry)
	} else if err := r.Outbox.Put(entry); err != nil {
		// The journal keeps it as started, so that a crash now is still reported.
		r.Env.Log.Error().Err(err).Msgf("the return of job %s cannot be written to disk, and is sent from memory", mark.JID)
		mark.State = journal.Finished
		r.Journal.Remember(mark)
		return
	}
	r.markFinished(mark)
}

func (r *Runner) markFinished(mark journal.Mark) {
	mark.State = journal.Finished
	if err := r.Journal.Record(mark); err != nil {
		r.Env.Log.Error().Err(err).Msgf("job %s cannot be marked as finished", mark.JID)
	}
}

// Running implements module.Jobs.
func (r *Runner) Running() []*module.Job {
	r.mu.Lock()
	defer r.mu.Unlock()
	var unfinished []*module.Job
	for _, t := range r.table {
		if t.run != nil {
			unfinished = append(unfinished, t.run.view)
		}
	}
	return unfinished
}

// signal lets a signal that would kill a waiting job take it off the queue.
func (r *Runner) signal(t *task, signal syscall.Signal) {
	r.mu.Lock()
	run, phase := t.run, t.phase
	if phase == waiting && process.Terminates(signal) && slices.Contains(r.table, t) {
		r.removeLocked(t)
		r.decline(t.mark, jobs.Cancelled, "it was killed while it waited for a slot")
	}
	r.mu.Unlock()
	if phase == running {
		run.signal(signal)
	}
}

// State returns the ids of the unfinished jobs, and whether new ones are refused.
func (r *Runner) State() (ids []string, draining bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, t := range r.table {
		ids = append(ids, string(t.mark.JID))
	}
	return ids, r.draining
}

// Drain refuses new jobs, declines those that wait, and lets the others finish
// until ctx ends. It then kills them. On return every job has its record in the outbox.
func (r *Runner) Drain(ctx context.Context) {
	r.mu.Lock()
	r.draining = true
	for _, t := range slices.Clone(r.table) {
		if t.phase < running {
			r.removeLocked(t)
			r.decline(t.mark, jobs.Undelivered, reasonDraining)
		}
	}
	if len(r.table) > 0 {
		r.Env.Log.Warn().Msgf("stopping: waiting for %d running jobs", len(r.table))
	}
	r.mu.Unlock()
	r.Report(true)
	stop := context.AfterFunc(ctx, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, t := range r.table {
			if t.run != nil {
				t.run.Kill(errors.New("the agent was stopped, and drain_timeout had passed"))
			}
		}
	})
	defer stop()
	r.working.Wait()
}
