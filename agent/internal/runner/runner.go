// Package runner takes a controller's orders, and runs each job at most once.
//
// A job is written to the journal before its first function starts, and its
// return is in the outbox before the journal calls it finished. A crash at any
// point therefore leaves either a job that was never seen, or one that Recover
// can report. A job that waits for a slot is not in the journal yet.
//
// Each running job has a goroutine. Jobs that wait start in the order of their ids. Taking an order never waits for a
// job or for the disk, and no reader can hold up a job, since all that it sends goes to the outbox.
package runner

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/brinemesh/brine/agent/internal/executor"
	"github.com/brinemesh/brine/agent/internal/journal"
	"github.com/brinemesh/brine/agent/internal/outbox"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// Options configure a Runner.
type Options struct {
	Env     *function.Env
	Workers executor.Workers
	Journal *journal.Journal
	Outbox  *outbox.Outbox
	// Clock is the instance's monotonic clock.
	Clock func() time.Duration
	// Slots bounds the jobs that run at once, if it is above zero.
	Slots int
	// Ordered makes a compound call return a list, not a map.
	Ordered bool
	// Report asks for a heartbeat: at once, or within bus.BusyHeartbeat if a job still runs then. It must not block.
	Report func(atOnce bool)
	// Permit, if not nil, is asked before each function of a job. Its error becomes the return.
	Permit func(ctx context.Context, fun string) error
	// Ended, if not nil, gets each return before the outbox does. It must be quick.
	Ended func(job *jobs.Job, result jobs.Result)
	// Undeliverable, if not nil, reports whether a job names a returner that cannot get its return.
	Undeliverable func(job *jobs.Job) bool
	// Ran, if not nil, hears how long each job ran.
	Ran func(retcode int, took time.Duration)
	// Retiring, if not nil, reports whether the agent restarts once it is idle, as after an upgrade of its package.
	Retiring func() bool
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
	run     *Run
	options StartOptions
}

// StartOptions vary how a job of the agent's own is run.
type StartOptions struct {
	// Unreported keeps the return from the controllers.
	Unreported bool
	// Permit, if not nil, replaces the runner's.
	Permit func(ctx context.Context, function string) error
}

// New returns a runner with no jobs.
func New(options Options) *Runner { return &Runner{Options: options} }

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
func (r *Runner) Start(request jobs.Request, options StartOptions) {
	job := jobs.Job{ID: jobs.NewRunID(), Request: request}
	mark := journal.Mark{
		JID: job.ID, Schedule: request.Schedule, Trigger: request.Trigger, Unreported: options.Unreported,
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.draining {
		// Nobody sends it again, so the journal need not keep it once it has finished.
		r.admitLocked(&task{mark: mark, options: options}, bus.Order{Request: bus.Encode(job)}, nil)
	}
}

func (r *Runner) admitLocked(t *task, order bus.Order, fetch func(bus.Chunk) ([]byte, error)) {
	// Orders may overtake each other.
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
			r.Env.Log.Warn().Err(err).Str("jid", order.JID).Msg("job could not be fetched, and waits to be sent again")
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
	t.run, t.phase = NewRun(r.Env, r.Workers, &job, live), waiting
	t.run.permit = t.options.Permit
	if t.run.permit == nil {
		t.run.permit = r.Permit
	}
	t.run.view.AfterReturn = t.run.setAfterReturn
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

// Running implements function.Jobs.
func (r *Runner) Running() []*function.Job {
	r.mu.Lock()
	defer r.mu.Unlock()
	var unfinished []*function.Job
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
		r.Env.Log.Warn().Int("jobs", len(r.table)).Msg("stopping: waiting for running jobs")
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
