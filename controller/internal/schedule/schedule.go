// Package schedule starts the runners in the controllers' schedule, each once in a cluster.
//
// Every job has one record. The leader commits a job's new mark together with the run's submission, by revision, and
// only then submits it. Two leaders therefore cannot both decide on a run, and a successor that finds a submission
// repeats it, which attaches to the same job.
package schedule

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/schedule"
	"github.com/brinemesh/brine/internal/sls/launch"
)

// StepEvery is how often Step should be called.
const StepEvery = time.Second / 4

// record is what brine_schedule holds under a job's name.
type record struct {
	Mark schedule.Mark `json:"mark"`
	// Pending is the encoded submission of a run that was decided on, until it is known to be stored.
	Pending []byte `json:"pending,omitempty"`
	// Runs holds the runs that may be unfinished, if maxrunning counts them.
	Runs []jobs.ID `json:"runs,omitempty"`
}

// Options configure a Scheduler.
type Options struct {
	// Entries is the schedule setting.
	Entries *value.Dict
	// Returners get every run, beside a job's own.
	Returners []string
	Store     *bus.Store
	Ledger    *jobs.Ledger
	Leases    *bus.Leases
	// Submit is the dispatcher's.
	Submit func(context.Context, jobs.Submission) error
	// BesideSalt reports whether the runs that are due are left to Salt.
	BesideSalt func() bool
	Log        zerolog.Logger
}

// Scheduler is for one goroutine and one term.
type Scheduler struct {
	Options
	bucket *bus.Bucket[record]
	jobs   []*schedule.Job
	// known spares a read at each step. A stale record cannot be committed.
	known map[string]bus.Record[record]
}

// New logs the jobs that cannot run as they are written.
func New(options Options) *Scheduler {
	s := &Scheduler{
		Options: options, bucket: bus.OpenBucket[record](options.Store, bus.Schedule), known: map[string]bus.Record[record]{},
	}

	var faults []error
	s.jobs, faults = (&schedule.Book{Settings: options.Entries}).Jobs()
	for _, fault := range faults {
		s.Log.Error().Err(fault).Msg("a scheduled job will not run")
	}

	for _, job := range s.jobs {
		if !job.ReturnJob {
			s.Log.Warn().Str("schedule", job.Name).
				Msg("return_job has no effect on a controller, whose runs all go to the job history")
		}
	}
	return s
}

// Step starts the runs that are due, if this controller is the leader.
func (s *Scheduler) Step(ctx context.Context) error {
	if !s.Leases.IsLeader() {
		clear(s.known)
		return nil
	}

	// The cluster has been up for as long as any of its controllers.
	var upSince time.Time
	for _, member := range s.Leases.Members() {
		if member.Alive {
			upSince = schedule.Earliest(upSince, member.Started)
		}
	}

	var faults []error
	for _, job := range s.jobs {
		if err := s.step(ctx, job, upSince); err != nil {
			delete(s.known, job.Name)
			faults = append(faults, fmt.Errorf("%s: %w", job.Name, err))
		}
	}
	return errors.Join(faults...)
}

func (s *Scheduler) step(ctx context.Context, job *schedule.Job, upSince time.Time) (err error) {
	stored, ok := s.known[job.Name]
	if !ok {
		stored, err = s.bucket.Get(ctx, job.Name)
		if err != nil {
			return err
		}
	}
	if stored.Value.Pending == nil {
		stored, err = s.decide(ctx, job, stored, upSince)
		if err != nil {
			return err
		}
	}

	// This also submits a run that an earlier leader decided on.
	if stored.Value.Pending != nil {
		if err := s.submit(ctx, job, stored.Value.Pending); err != nil {
			return err
		}
		stored.Value.Pending = nil
		stored, err = s.bucket.Put(ctx, stored)
	}

	s.known[job.Name] = stored
	return err
}

// decide commits whatever a step changes.
func (s *Scheduler) decide(
	ctx context.Context, job *schedule.Job, stored bus.Record[record], upSince time.Time,
) (_ bus.Record[record], err error) {
	r, now := &stored.Value, clock.Now()
	countRunning := func() int {
		r.Runs, err = s.unfinished(ctx, r.Runs)
		return len(r.Runs)
	}

	circumstances := schedule.Circumstances{Now: now, UpSince: upSince, BesideSalt: s.BesideSalt(), Running: countRunning}
	mark, verdict := job.Step(r.Mark, circumstances)
	if err != nil || r.Mark.Same(mark) {
		return stored, err
	}

	r.Mark = mark
	launch.LogSkip(s.Log, job, verdict)
	if verdict.Function != "" {
		request, err := launch.Request(job, verdict.Function, now)
		if err != nil {
			return stored, err
		}

		request.Runner, request.Returners = true, slices.Concat(request.Returners, s.Returners)
		id := clock.NewID()
		r.Pending = bus.Encode(jobs.Submission{ID: id, Nonce: rand.Text(), Request: request})
		if job.MaxRunning > 0 {
			r.Runs = append(r.Runs, id)
		}
	}

	return s.bucket.Put(ctx, stored)
}

func (s *Scheduler) unfinished(ctx context.Context, runs []jobs.ID) (left []jobs.ID, failure error) {
	left = slices.DeleteFunc(slices.Clone(runs), func(id jobs.ID) bool {
		report, err := s.Ledger.Report(ctx, id, false)
		if err != nil && bus.CodeOf(err) != bus.NotFound {
			failure = err
		}
		return err != nil || report.Pending() == 0
	})
	return left, failure
}

// submit returns nil once the run needs no further attempt.
func (s *Scheduler) submit(ctx context.Context, job *schedule.Job, pending []byte) error {
	submission, err := bus.Decode[jobs.Submission](pending)
	if err != nil {
		return err
	}

	// After so long, the job may have run and left the history, or the record may come from a backup.
	if clock.Now().Sub(submission.ID.Time()) > schedule.Grace {
		s.Log.Warn().Str("schedule", job.Name).Str("jid", string(submission.ID)).Stringer("limit", schedule.Grace).
			Msg("a scheduled run was decided on too long ago, and is not submitted again")
		return nil
	}

	err = s.Submit(ctx, submission)
	if code := bus.CodeOf(err); code == bus.Refused || code == bus.Denied || code == bus.Conflict {
		s.Log.Error().Err(err).Str("schedule", job.Name).Msg("a scheduled job cannot start")
		return nil
	}
	return err
}
