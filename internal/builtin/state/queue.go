package state

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// queue orders the state runs of one agent, across its processes.
//
// Each run, waiting or not, holds the lock of a numbered ticket file in one
// folder, and describes itself in a note beside it. The system frees the lock
// of a process that dies. Tickets are made and removed only under the guard.
type queue struct{ dir string }

// ticket is the path of a run's lock file.
type ticket string

const (
	ticketSuffix = ".ticket"
	queuePoll    = 25 * time.Millisecond
	guardPoll    = time.Millisecond
)

func (t ticket) note() string { return string(t) + ".note" }

func (t ticket) number() (int, error) {
	return strconv.Atoi(strings.TrimSuffix(filepath.Base(string(t)), ticketSuffix))
}

// queueOf returns the queue of the call's agent. Several agents may share a cache folder.
func queueOf(c *function.Call) (queue, error) {
	id := sha256.Sum256([]byte(c.Env.ID))
	dir, err := fetch.InCache(c, "state_runs", fmt.Sprintf("%x", id[:8]))
	return queue{dir}, err
}

// inspect calls use, under the guard, with the live tickets, oldest first.
func (q queue) inspect(ctx context.Context, use func(live []ticket) error) error {
	if err := os.MkdirAll(q.dir, 0o700); err != nil {
		return fmt.Errorf("make the folder for state run locks: %w", err)
	}

	guard := flock.New(filepath.Join(q.dir, "guard"))
	if _, err := guard.TryLockContext(ctx, guardPoll); err != nil {
		return fmt.Errorf("lock the queue of state runs: %w", err)
	}
	defer guard.Close()

	live, err := q.sweep()
	if err != nil {
		return err
	}
	return use(live)
}

// sweep removes the tickets of the runs that have ended, and returns the others. It needs the guard.
func (q queue) sweep() (live []ticket, err error) {
	entries, err := os.ReadDir(q.dir)
	if err != nil {
		return nil, err
	}

	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ticketSuffix) {
			continue
		}
		t := ticket(filepath.Join(q.dir, entry.Name()))

		// A lock that can be taken has lost its run.
		lock := flock.New(string(t))
		ended, err := lock.TryLock()
		if err != nil {
			return nil, err
		}
		if !ended {
			live = append(live, t)
			continue
		}

		if err := errors.Join(lock.Close(), remove(t.note()), remove(string(t))); err != nil {
			return nil, err
		}
	}
	return live, nil
}

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// describe returns the note of each run.
func describe(live []ticket) (*value.List, error) {
	notes := value.NewList()
	for _, t := range live {
		note, err := os.ReadFile(t.note())
		if err != nil {
			return nil, err
		}
		notes.Append(value.Str(note))
	}
	return notes, nil
}

// take locks the ticket that follows the live ones. It needs the guard.
func (q queue) take(live []ticket, note string) (*flock.Flock, error) {
	next := 1
	if len(live) > 0 {
		last, err := live[len(live)-1].number()
		if err != nil {
			return nil, err
		}
		next = last + 1
	}

	// The zeros make the names sort as the numbers do.
	t := ticket(filepath.Join(q.dir, fmt.Sprintf("%012d%s", next, ticketSuffix)))
	if err := os.WriteFile(t.note(), []byte(note), 0o600); err != nil {
		return nil, err
	}

	lock := flock.New(string(t))
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	return lock, nil
}

// await returns when no older ticket is live.
func (q queue) await(ctx context.Context, own ticket) error {
	for {
		var ahead int
		err := q.inspect(ctx, func(live []ticket) error {
			ahead, _ = slices.BinarySearch(live, own)
			return nil
		})
		if err != nil || ahead == 0 {
			return err
		}

		// Those far back ask less often, so that a long queue leaves the guard free.
		select {
		case <-time.After(time.Duration(ahead) * queuePoll):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// holdingKey marks the context of a run, whose states may start further runs.
type holdingKey struct{}

// exclusively makes a run wait for, or give way to, the agent's other state runs.
func exclusively(c *function.Call, a queueArgs, run func() (value.Value, error)) (value.Value, error) {
	if c.Ctx.Value(holdingKey{}) != nil {
		return run()
	}

	q, err := queueOf(c)
	if err != nil {
		return nil, err
	}
	if value.IsNone(a.Queue) {
		a.Queue = c.Env.Settings.StateQueue
	}

	// Take a ticket, or else find out what is in the way.
	var lock *flock.Flock
	var others *value.List
	err = q.inspect(c.Ctx, func(live []ticket) (err error) {
		if a.mayJoin(len(live)) {
			lock, err = q.take(live, noteOf(c))
		} else {
			others, err = describe(live)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if others != nil {
		c.Retcode = retcodeCompile
		return others, nil
	}
	defer lock.Close()

	if value.Truth(a.Queue) && !a.Concurrent {
		if err := q.await(c.Ctx, ticket(lock.Path())); err != nil {
			return nil, fmt.Errorf("wait for earlier state runs: %w", err)
		}
	}

	c.Ctx = context.WithValue(c.Ctx, holdingKey{}, true)
	return run()
}

// mayJoin reports whether a run may take a ticket while so many others have one.
func (a queueArgs) mayJoin(others int) bool {
	if others == 0 || a.Concurrent {
		return true
	}
	if limit, limited := a.Queue.(value.Int); limited {
		return others < int(limit)
	}
	return value.Truth(a.Queue)
}

// noteOf describes a run in Salt's words, which scripts look for.
func noteOf(c *function.Call) string {
	fun, jid := "state", ""
	if c.Job.Description.Has("fun") {
		fun, jid = value.Text(c.Job.Description.At("fun")), c.Job.ID
	}
	return fmt.Sprintf(`The function "%s" is running as PID %d and was started at %s with jid %s`,
		fun, os.Getpid(), time.Now().Format("2006, Jan 02 15:04:05.000000"), jid)
}

type listRunsArgs struct {
	Concurrent bool `arg:"concurrent=False" doc:"return an empty list, since nothing would hold up a concurrent run"`
}

func listRuns(c *function.Call, a listRunsArgs) (value.Value, error) {
	notes := value.NewList()
	if a.Concurrent {
		return notes, nil
	}

	q, err := queueOf(c)
	if err != nil {
		return nil, err
	}
	err = q.inspect(c.Ctx, func(live []ticket) (err error) {
		notes, err = describe(live)
		return err
	})
	return notes, err
}

// Activity reports whether any process of this agent has a state run in progress.
// Two marks differ if a run began or ended between them, however short it was.
func Activity(c *function.Call) (live bool, mark time.Time, err error) {
	q, err := queueOf(c)
	if err != nil {
		return false, mark, err
	}

	// The folder's time changes whenever a ticket is made or removed.
	err = q.inspect(c.Ctx, func(tickets []ticket) error {
		info, err := os.Stat(q.dir)
		if err != nil {
			return err
		}
		live, mark = len(tickets) > 0, info.ModTime()
		return nil
	})
	return live, mark, err
}
