package scheduler

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/daemon/yamlfile"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/schedule"
)

// planTimeout is how long Mark waits for a running daemon to notice a job.
const planTimeout = 15 * time.Second

// Store is a function.Schedule. It touches no file until it is used, and is safe for concurrent use.
type Store struct {
	settings *config.Agent
	env      *function.Env
	files    files
	// configured is the schedule setting without _schedule.conf, or nil until it is first needed.
	configured atomic.Pointer[value.Dict]
	// scheduler is nil outside the daemon.
	scheduler *Scheduler
}

// NewStore returns the schedule of an agent, whose pillar and grains env will hold.
func NewStore(settings *config.Agent, env *function.Env) *Store {
	return &Store{settings: settings, env: env, files: filesOf(settings)}
}

func (s *Store) rereadSettings() error {
	configured, err := s.settings.Reread("schedule", s.files.conf)
	if err == nil {
		s.configured.Store(configured)
	}
	return err
}

func (s *Store) bookOf(c changes, pillar *value.Dict) (*schedule.Book, error) {
	if s.configured.Load() == nil {
		if !exists(s.files.conf) {
			s.configured.Store(s.settings.Schedule)
		} else if err := s.rereadSettings(); err != nil {
			return nil, err
		}
	}
	return &schedule.Book{
		Pillar: mapAt(pillar, "schedule"), Settings: s.configured.Load(),
		Saved: c.saved, Unsaved: c.unsaved, Exceptions: c.exceptions,
		Whens: mapAt(s.env.Grains.All(), "whens").Update(mapAt(pillar, "whens")),
	}, nil
}

// pillar falls back on what the daemon last kept, so that a schedule can be changed with no controller in reach.
func (s *Store) pillar(ctx context.Context) (*value.Dict, error) {
	if s.scheduler != nil {
		return s.scheduler.Pillar(), nil
	}
	if pillar, err := s.env.Pillar.Current(ctx); err == nil && function.CheckPillar(pillar) == nil {
		return pillar, nil
	}
	return yamlfile.LoadMap(s.files.path(pillarFile))
}

// Book implements function.Schedule.
func (s *Store) Book(ctx context.Context) (*schedule.Book, error) {
	pillar, pillarErr := s.pillar(ctx)
	c, err := s.files.read(ctx)
	if err := errors.Join(pillarErr, err); err != nil {
		return nil, err
	}
	return s.bookOf(c, pillar)
}

func (s *Store) change(ctx context.Context, edit func(*changes) error) error {
	if s.scheduler != nil {
		defer s.scheduler.noteEdit()
	}
	return s.files.edit(ctx, edit)
}

// Edit implements function.Schedule.
func (s *Store) Edit(ctx context.Context, edit func(*schedule.Book) error) error {
	pillar, err := s.pillar(ctx)
	if err != nil {
		return err
	}
	return s.change(ctx, func(c *changes) error {
		book, err := s.bookOf(*c, pillar)
		if err != nil {
			return err
		}
		err = edit(book)
		c.saved, c.unsaved, c.exceptions = book.Saved, book.Unsaved, book.Exceptions
		return err
	})
}

// Mark implements function.Schedule.
func (s *Store) Mark(ctx context.Context, job *schedule.Job) (schedule.Mark, error) {
	ctx, cancel := context.WithTimeout(ctx, planTimeout)
	defer cancel()
	for {
		marks, err := s.files.readMarks()
		planned := job.Plan(marks[job.Name], time.Now())

		// A daemon that has yet to see the job will time it itself.
		upToDate := err == nil && planned.Same(marks[job.Name])
		if upToDate || !s.files.daemonRuns() || !retry.Pause(ctx, 5*lockPoll) {
			return planned, err
		}
	}
}

// RunNow implements function.Schedule.
func (s *Store) RunNow(ctx context.Context, name string) error {
	if s.scheduler == nil && !s.files.daemonRuns() {
		return errors.New("no agent is running with these settings, and only it can run a scheduled job")
	}
	return s.change(ctx, func(c *changes) error {
		c.run = append(c.run, value.Str(name))
		return nil
	})
}

// Reload implements function.Schedule.
func (s *Store) Reload(ctx context.Context) error {
	if err := s.rereadSettings(); err != nil {
		return err
	}
	return s.change(ctx, func(c *changes) error {
		kept := value.NewDict()
		for name, entry := range c.unsaved.All() {
			if !value.IsNone(entry) {
				kept.Set(value.Text(name), entry)
			}
		}
		c.unsaved, c.reload = kept, true
		return nil
	})
}
