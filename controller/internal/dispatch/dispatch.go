// Package dispatch turns requests into jobs, and sees each job through to an outcome for every target.
//
// Each job has one owner, which runs in a goroutine of its own and learns of returns only by reading the ledger. It
// keeps nothing that a successor could not read from there or from the job's work record. Orders are repeated until
// they show an effect, so an agent may get one twice. A slow agent holds up no other, except by keeping its slot in a
// batch.
package dispatch

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/controller/internal/access"
	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/controller/internal/fleet"
	"github.com/brinemesh/brine/controller/internal/history"
	"github.com/brinemesh/brine/controller/internal/work"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const (
	kindJob work.Kind = "job"
	// kindBatch keeps a controller that lacks batches from adopting one.
	kindBatch work.Kind = "batch"
	// sendTimeout is how long a submission waits for its job to go out.
	sendTimeout = time.Second
)

// Options configure a Dispatcher.
type Options struct {
	// Name is the controller's.
	Name      string
	LostAfter time.Duration
	Gate      *access.Gate
	Ledger    *jobs.Ledger
	Hub       *bus.AgentHub
	Fleet     *fleet.Fleet
	Work      *work.Manager
	DiskQuota *history.DiskQuota
	Summaries *history.Summaries
	// FixVersion gives a new job its version of the trees.
	FixVersion func(context.Context, *jobs.Job) error
	// Returners are added to those of every job for agents.
	Returners []string
	// Returned is told of each return that a function on this controller has stored.
	Returned func(*jobs.Job, jobs.Result)
	// Ended and Refused, if set, hear of each job that ends here, and of each that cannot be made.
	Ended   func(*jobs.Report)
	Refused func(error)
	// Runners returns the environment of the runners. They submit jobs themselves, so it is built after the dispatcher.
	Runners func() *function.Env
	// Wheel is that of the wheel functions.
	Wheel *function.Env
	Log   zerolog.Logger
}

// Dispatcher is safe for concurrent use.
type Dispatcher struct {
	Options

	mu sync.Mutex
	// awaited holds a channel for each job whose submission waits for the first send.
	awaited map[jobs.ID]chan struct{}
	// served is the last large job that an agent pulled, encoded.
	served   []byte
	servedID jobs.ID
}

// New returns a dispatcher, which handles the work manager's jobs.
func New(options Options) *Dispatcher {
	d := &Dispatcher{Options: options, awaited: map[jobs.ID]chan struct{}{}}
	d.Work.Handle(kindJob, d.own)
	d.Work.Handle(kindBatch, d.own)
	d.Work.Handle(KindRelay, d.own)
	return d
}

// RestoredWork is the work of a job that a backup holds without any.
func RestoredWork(created time.Time) work.Record {
	return work.Record{Kind: kindJob, Created: created, Paused: true, Restored: true}
}

// Submit stores a job and starts its delivery. A repeat attaches to the same job.
// It fails with bus.NotFound if nothing matches, and bus.Conflict if the id is another job's or was given up.
func (d *Dispatcher) Submit(ctx context.Context, submission jobs.Submission) error {
	return d.SubmitFor(ctx, access.AdminPrincipal(), submission)
}

// SubmitFor is Submit for someone who may be refused, with bus.Denied.
func (d *Dispatcher) SubmitFor(ctx context.Context, asker *access.Principal, submission jobs.Submission) error {
	id := submission.ID
	if err := cmp.Or(id.Check(), submission.Request.Check()); err != nil {
		return bus.Errorf(bus.Refused, "%v", err)
	}
	if id.IsRun() || submission.Nonce == "" {
		return bus.Errorf(bus.Refused, "a submission needs a nonce, and an id from a controller")
	}

	approval, err := d.Gate.Approve(asker, &submission)
	if err != nil {
		return err
	}

	// A repeat of a stored submission ends here.
	if err := d.attach(ctx, submission); bus.CodeOf(err) != bus.NotFound {
		return err
	}

	job, err := d.prepare(ctx, submission, approval)
	if err == nil {
		err = d.FixVersion(ctx, job)
	}
	if err != nil {
		if d.Refused != nil {
			d.Refused(err)
		}
		return err
	}

	sent := d.await(id)
	defer d.markSent(id)

	kind := kindJob
	if job.Batch != nil {
		kind = kindBatch
	}

	// The work comes first, so that no stored job is ever without an owner.
	if err := d.Work.Start(ctx, kind, string(id)); err != nil {
		return bus.Errorf(bus.Unavailable, "%v", err)
	}

	err = d.Ledger.Begin(ctx, id, job)
	if bus.CodeOf(err) == bus.Conflict {
		// Another attempt may have stored the job meanwhile.
		err = d.attach(ctx, submission)
		if bus.CodeOf(err) == bus.NotFound {
			err = bus.Errorf(bus.Unknown, "an earlier attempt at job %s is still being written", id)
			if d.Ledger.IsAbandoned(ctx, id) {
				err = bus.Errorf(bus.Conflict, "the id %s was announced, and given up", id)
			}
		}
	}
	if err != nil {
		return err
	}

	// Jobs that one client submits in turn then reach each agent in turn.
	select {
	case <-sent:
	case <-time.After(sendTimeout):
	}
	return nil
}

// attach fails with bus.NotFound if the submission's job is not stored.
func (d *Dispatcher) attach(ctx context.Context, submission jobs.Submission) error {
	job, err := d.Ledger.Job(ctx, submission.ID)
	if err != nil {
		return err
	}
	if job.Nonce != submission.Nonce {
		return bus.Errorf(bus.Conflict, "the id %s is taken", job.ID)
	}
	if !job.Runner {
		// Its owner did not answer the client, and may be dead. If this fails, it is adopted later.
		_ = d.Work.Resume(ctx, string(job.ID))
	}
	return nil
}

func (d *Dispatcher) await(id jobs.ID) <-chan struct{} {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.awaited[id] == nil {
		d.awaited[id] = make(chan struct{})
	}
	return d.awaited[id]
}

func (d *Dispatcher) markSent(id jobs.ID) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if sent := d.awaited[id]; sent != nil {
		close(sent)
		delete(d.awaited, id)
	}
}

// acceptTimeout is half of lost_after, which leaves the other half for an agent to confirm that it never got the job.
func (d *Dispatcher) acceptTimeout() time.Duration { return d.LostAfter / 2 }

func (d *Dispatcher) prepare(
	ctx context.Context, submission jobs.Submission, approval *access.Approval,
) (*jobs.Job, error) {
	if err := d.DiskQuota.Check(); err != nil {
		return nil, err
	}

	job := &jobs.Job{ID: submission.ID, Request: submission.Request, Nonce: submission.Nonce, Created: clock.Now()}
	job.Deadline = job.Created.Add(cmp.Or(job.QueueFor, d.acceptTimeout()))

	if job.Runner {
		job.Targets = []string{d.Name + "_master"}
		job.Target.Expr = job.Targets[0]
		if _, err := d.envFor(job).Functions.Peek(job.Function()); err != nil {
			return nil, bus.Errorf(bus.Refused, "%v", err)
		}
		return job, approval.CheckTargets(job, nil)
	}

	job.Returners = slices.Concat(job.Returners, d.Returners)
	found, err := d.Fleet.ResolveForJob(ctx, job.Target)
	matched, unknown := found.Matched, found.Unknown
	if err == nil {
		err = approval.CheckTargets(job, matched)
	}
	if err != nil {
		return nil, err
	}

	// The pillars that a target needs may take long, which must not use up the time to deliver the job.
	matching := clock.Now().Sub(job.Created)
	job.Created, job.Deadline = job.Created.Add(matching), job.Deadline.Add(matching)

	var up []string
	for _, id := range matched {
		if d.Fleet.Presence(id).TakesJobs() {
			up = append(up, id)
		} else {
			job.Offline = append(job.Offline, id)
		}
	}
	if job.Subset > 0 {
		rand.Shuffle(len(up), func(i, j int) { up[i], up[j] = up[j], up[i] })
		matched, unknown, job.Offline = up[:min(job.Subset, len(up))], nil, nil
	}
	if len(matched)+len(found.Undecided) == 0 {
		return nil, bus.Errorf(bus.NotFound, "%v", jobs.ErrNoTargets)
	}

	// Only a list has unknown ids, and only a pillar target leaves agents undecided, so the two stay sorted.
	job.Unknown, job.Undecided = slices.Concat(unknown, found.Undecided), found.Undecided
	job.Targets = slices.Concat(matched, job.Unknown)
	slices.Sort(job.Targets)
	d.noteAgents(job)
	return job, nil
}

// envFor returns the environment of a job that runs on the controller.
func (d *Dispatcher) envFor(job *jobs.Job) *function.Env {
	if job.Wheel {
		return d.Wheel
	}
	return d.Runners()
}

// maxListedIDs is the longest list target that is passed on to each agent in it.
const maxListedIDs = 64

// forAgents encodes what an agent is told of a job.
func forAgents(job *jobs.Job) []byte {
	told := jobs.Job{ID: job.ID, Request: job.Request, Created: job.Created, Trees: job.Trees}
	told.Batch = nil // only the controllers act on it
	if len(told.Target.IDs) > maxListedIDs {
		told.Target.IDs = append(slices.Clone(told.Target.IDs[:maxListedIDs]), "...")
	}
	return bus.Encode(told)
}

// Chunk returns a part of a large job to an agent that it targets.
func (d *Dispatcher) Chunk(ctx context.Context, agent string, chunk bus.Chunk) ([]byte, error) {
	id := jobs.ID(chunk.Name)

	// A job that is not the agent's looks the same as one that does not exist.
	refusal := bus.Errorf(bus.NotFound, "agent %s has no such job", agent)
	if id.Check() != nil {
		return nil, refusal
	}

	job, err := d.Ledger.Job(ctx, id)
	if bus.CodeOf(err) == bus.NotFound || err == nil && !job.IsFor(agent) {
		return nil, refusal
	}
	if err != nil {
		return nil, err
	}

	d.mu.Lock()
	defer d.mu.Unlock()

	if d.servedID != id {
		d.servedID, d.served = id, forAgents(job)
	}
	return chunk.Of(d.served), nil
}
