// Package scheduler keeps an agent's schedule, and starts its jobs.
//
// Files are the one channel to the daemon: the schedule functions change them
// under a lock, in the daemon or in `brine call`, and the Scheduler notices.
// A job's new Mark is on disk before its run starts, so a restart repeats none.
package scheduler

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/daemon/yamlfile"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/schedule"
	"github.com/brinemesh/brine/internal/sls/launch"
	"github.com/brinemesh/brine/targeting"
)

const (
	// maxWait bounds a wait while there are jobs, since timers do not see the clock being set.
	maxWait = time.Second
	// pillarTimeout is how long after a start the jobs wait for a pillar, before the last one kept stands in.
	pillarTimeout = 5 * time.Second
)

// pillarKeys is all that a scheduled run needs of the pillar in order to start.
var pillarKeys = []string{"schedule", "whens", "minion_blackout", "minion_blackout_whitelist"}

// Options configure a Scheduler.
type Options struct {
	// HeldPillar returns the pillar in memory without waiting, or nil.
	HeldPillar func() *value.Dict
	// Start starts a run, which the Env's Jobs list from then on.
	Start func(request jobs.Request, reported bool)
	// BesideSalt reports whether the runs that are due are left to Salt.
	BesideSalt func() bool
}

// Scheduler is safe for concurrent use.
type Scheduler struct {
	options Options
	store   *Store
	wake    chan struct{}
	edited  atomic.Bool
	// kept is the part of the last sound pillar that pillarFile holds.
	kept atomic.Pointer[value.Dict]

	// The rest belongs to Run.
	upSince                    time.Time
	jobs                       []*schedule.Job
	marks                      map[string]schedule.Mark
	unwritten                  bool
	seenFiles                  fileVersions
	seenPillar, seenGrains     *value.Dict
	faults                     []string
	readFailures, diskFailures daemon.Notice
	refreshing                 sync.WaitGroup
}

// New makes a store the daemon's, and drops the changes that were to last until this start.
// A file that cannot be used is logged: it must not keep the agent from starting.
func New(ctx context.Context, store *Store, options Options) *Scheduler {
	s := &Scheduler{options: options, store: store, wake: make(chan struct{}, 1), upSince: time.Now()}
	store.scheduler = s
	s.edited.Store(true)
	note := func(err error, consequence string) {
		if err != nil {
			store.env.Log.Error().Err(err).Msg(consequence)
		}
	}
	kept, err := yamlfile.LoadMap(store.files.path(pillarFile))
	note(err, "the pillar's scheduled jobs wait for a new pillar")
	s.kept.Store(kept.Copy())
	s.marks, err = store.files.readMarks()
	note(err, "scheduled jobs are timed from now")
	for name, mark := range s.marks {
		mark.Started = time.Time{}
		s.marks[name] = mark
	}
	note(store.files.edit(ctx, func(c *changes) error {
		c.unsaved, c.run, c.reload = nil, nil, false
		return nil
	}), "the schedule cannot be changed")
	return s
}

// Pillar returns the pillar in memory, or the part that was kept if that is missing or broken.
func (s *Scheduler) Pillar() *value.Dict {
	if held := s.options.HeldPillar(); held != nil && function.CheckPillar(held) == nil {
		return held
	}
	return s.kept.Load()
}

// Wake makes the scheduler look at its files, the pillar and the grains. While it has no jobs, nothing else does.
func (s *Scheduler) Wake() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *Scheduler) noteEdit() {
	s.edited.Store(true)
	s.Wake()
}

// Run starts jobs until ctx ends.
func (s *Scheduler) Run(ctx context.Context) {
	defer s.refreshing.Wait()
	if lock, err := s.store.files.lock(ctx, daemonLock); err == nil {
		defer lock.Close()
	}
	for ctx.Err() == nil {
		// With no jobs and no pillar to wait for, only Wake ends the wait.
		var timer <-chan time.Time
		pillarWait := pillarTimeout - time.Since(s.upSince)
		if pillarWait > 0 && s.options.HeldPillar() == nil {
			timer = time.After(pillarWait)
		} else {
			next := s.step(ctx, time.Now())
			if len(s.jobs) > 0 {
				timer = time.After(time.Until(next))
			}
		}

		select {
		case <-timer:
		case <-s.wake:
		case <-ctx.Done():
		}
	}
}

type run struct {
	job      *schedule.Job
	function string
}

// step starts what is due, and returns when to look again.
func (s *Scheduler) step(ctx context.Context, now time.Time) time.Time {
	log, next := s.store.env.Log, now.Add(maxWait)
	asked, err := s.load(ctx)
	if err != nil && ctx.Err() == nil && s.readFailures.Fresh(err.Error()) {
		log.Error().Err(err).Msg("the schedule stays as it was")
	}
	var due []run
	for _, job := range s.jobs {
		old := s.marks[job.Name]
		circumstances := schedule.Circumstances{
			Now: now, UpSince: s.upSince, BesideSalt: s.options.BesideSalt(),
			Running: func() int { return s.running(job) },
		}
		mark, verdict := job.Step(old, circumstances)
		if verdict.Function == "" && value.Contains(asked, value.Str(job.Name)) {
			mark, verdict = job.Demand(mark, circumstances)
		}
		s.marks[job.Name], s.unwritten = mark, s.unwritten || !old.Same(mark)

		launch.LogSkip(log, job, verdict)
		if verdict.Function != "" {
			due = append(due, run{job, verdict.Function})
		}
		if at := mark.Due(); at.After(now) {
			next = schedule.Earliest(next, at)
		}
	}
	if s.unwritten {
		// The jobs start even so: one of them may be what frees the disk.
		err := s.store.files.writeMarks(s.marks)
		s.unwritten = err != nil
		if s.unwritten && s.diskFailures.Fresh("marks") {
			log.Error().Err(err).Msg("the times of scheduled jobs cannot be kept, so a restart may repeat a run")
		}
	}
	for _, r := range due {
		s.start(r, now)
	}
	return next
}

func (s *Scheduler) running(job *schedule.Job) (count int) {
	for _, running := range s.store.env.Jobs.Running() {
		if running.Description.At("schedule") == value.Str(job.Name) {
			count++
		}
	}
	return count
}

func (s *Scheduler) start(r run, now time.Time) {
	settings := s.store.settings
	request, err := launch.Request(r.job, r.function, now)
	if err != nil {
		s.store.env.Log.Error().Err(err).Str("schedule", r.job.Name).Msg("scheduled job cannot start")
		return
	}
	request.Target = targeting.Target{Expr: settings.ID}
	request.Returners = slices.Concat(request.Returners, settings.ScheduleReturners)
	// With no controller ever, returns would only fill the outbox until it stopped all jobs.
	s.options.Start(request, r.job.ReturnJob && settings.MasterType != "disable")
}

// load reads the jobs again if anything they come from has changed, and returns the names of those to run at once.
func (s *Scheduler) load(ctx context.Context) (asked []value.Value, err error) {
	store := s.store
	files, pillar, grains := store.files.fileVersions(), s.Pillar(), store.env.Grains.All()
	edited := s.edited.Swap(false)
	if !edited && files.equal(s.seenFiles) && pillar == s.seenPillar && grains == s.seenGrains {
		return nil, nil
	}
	s.keep(pillar)
	c, err := store.files.read(ctx)
	if err == nil && (len(c.run) > 0 || c.reload) {
		c, err = s.takeRequests(ctx)
	}
	var book *schedule.Book
	if err == nil {
		book, err = store.bookOf(c, pillar)
	}
	if err != nil {
		s.edited.Store(true)
		return nil, err
	}
	s.seenFiles, s.seenPillar, s.seenGrains = files, pillar, grains
	var faults []error
	s.jobs, faults = book.Jobs()
	s.report(faults, pillar)

	// A job that is deleted and added again is timed afresh.
	entries, before := book.All(), len(s.marks)
	maps.DeleteFunc(s.marks, func(name string, _ schedule.Mark) bool { return !entries.Has(name) })
	s.unwritten = s.unwritten || len(s.marks) < before
	return c.run, nil
}

func (s *Scheduler) takeRequests(ctx context.Context) (taken changes, err error) {
	env := s.store.env
	err = s.store.files.edit(ctx, func(c *changes) error {
		taken, c.run, c.reload = *c, nil, false
		return nil
	})
	if err != nil || !taken.reload {
		return taken, err
	}
	if err := s.store.rereadSettings(); err != nil {
		env.Log.Error().Err(err).Msg("the schedule in the settings stays as it was")
	}
	s.refreshing.Go(func() {
		defer s.Wake()
		if err := env.Pillar.Refresh(ctx); err != nil && ctx.Err() == nil {
			env.Log.Error().Err(err).Msg("the schedule in the pillar stays as it was")
		}
	})
	return taken, nil
}

// keep writes down what the next start needs of the pillar if no controller is in reach.
func (s *Scheduler) keep(pillar *value.Dict) {
	part := value.NewDict()
	for _, key := range pillarKeys {
		if v, ok := pillar.Get(key); ok {
			part.Set(key, v)
		}
	}
	if value.Equal(part, s.kept.Load()) {
		return
	}
	s.kept.Store(part)
	if err := writeMap(s.store.files.path(pillarFile), part); err != nil {
		s.store.env.Log.Error().Err(err).Msg("the pillar's schedule cannot be kept for the next start")
	}
}

// report logs each fault once for as long as it lasts.
func (s *Scheduler) report(faults []error, pillar *value.Dict) {
	var texts []string
	if _, ok := pillar.At("schedule").(*value.Dict); !ok && value.Truth(pillar.At("schedule")) {
		texts = append(texts, "the pillar's schedule must be a dictionary of jobs")
	}
	for _, fault := range faults {
		texts = append(texts, fault.Error())
	}
	for _, text := range texts {
		if !slices.Contains(s.faults, text) {
			s.store.env.Log.Error().Msg(text + "; it will not run")
		}
	}
	s.faults = texts
}
