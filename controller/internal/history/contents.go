package history

import (
	"context"
	"maps"
	"slices"

	"github.com/brinemesh/brine/controller/internal/work"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// messageOverhead is about what the store adds to a message.
const messageOverhead = 30

// logContents is what the log holds up to a position.
type logContents struct {
	through uint64
	jobs    map[jobs.ID]*messageSpan
	// shared holds, in order, the stretches of messages that belong to no job.
	shared []*messageSpan
	// lastRunner is where the last runner began. No stretch spans the start of one.
	lastRunner uint64
}

// messageSpan is the messages of one job, or a stretch of those that belong to none.
type messageSpan struct {
	first, last uint64
	blobs       []string
	parent      jobs.ID
	runner      bool
	// next is a later message of the job, if one is known.
	next uint64
}

func (c *logContents) empty() bool { return len(c.jobs) == 0 && len(c.shared) == 0 }

// add takes the next message of the log, and returns the room that it takes with its blobs.
func (c *logContents) add(ctx context.Context, ledger *jobs.Ledger, m bus.Message) (uint64, error) {
	entries, _ := bus.Decode[[]jobs.Entry](m.Data) // every reader skips what it cannot read
	var job *jobs.Job
	if len(entries) > 0 && entries[0].Kind == jobs.KindJob {
		var err error
		job, err = ledger.JobOf(ctx, &entries[0])
		if code := bus.CodeOf(err); err != nil && code != bus.NotFound && code != bus.Refused {
			return 0, err
		}
	}

	found := c.spanOf(m)
	found.last, c.through = m.Seq, m.Seq
	if job != nil {
		found.parent, found.runner = job.Parent, job.Runner
	}
	if job != nil && job.Runner {
		c.lastRunner = m.Seq
	}

	size := messageOverhead + len(m.Subject) + len(m.Data)
	for _, entry := range entries {
		if entry.Blob != "" {
			found.blobs = append(found.blobs, entry.Blob)
			size += entry.Size
		}
	}
	return uint64(size), nil
}

func (c *logContents) spanOf(m bus.Message) *messageSpan {
	id, isJob := bus.JobOfLogSubject(m.Subject)
	if !isJob {
		if len(c.shared) == 0 || c.shared[len(c.shared)-1].last < c.lastRunner {
			c.shared = append(c.shared, &messageSpan{first: m.Seq})
		}
		return c.shared[len(c.shared)-1]
	}

	if c.jobs == nil {
		c.jobs = map[jobs.ID]*messageSpan{}
	}
	if c.jobs[jobs.ID(id)] == nil {
		c.jobs[jobs.ID(id)] = &messageSpan{first: m.Seq}
	}
	return c.jobs[jobs.ID(id)]
}

// blobs returns the names of all blobs that the contents name.
func (c *logContents) blobs() (names []string) {
	for _, held := range slices.AppendSeq(slices.Clone(c.shared), maps.Values(c.jobs)) {
		names = append(names, held.blobs...)
	}
	return names
}

// plan is the part of the contents that can be deleted.
type plan struct {
	// front is the position up to which everything goes, and shared that for what belongs to no job.
	front, shared uint64
	jobs          map[jobs.ID]*messageSpan
	blobs         []string
}

func (p plan) empty() bool { return len(p.jobs) == 0 && p.shared == 0 }

// plan works out what can be deleted. Unless room is short, it keeps the events since the start of an unfinished
// runner, which may yet wait for them.
func (c *logContents) plan(
	ctx context.Context, log *bus.Stream, unfinished map[string]bus.Record[work.Record], short bool,
) (plan, error) {
	p := plan{front: c.through, jobs: map[jobs.ID]*messageSpan{}}
	spareFrom := c.through + 1

	for id, job := range c.jobs {
		_, running := unfinished[string(id)]
		// An orchestration that is taken over would start a step again if it did not find the step's job.
		_, awaited := unfinished[string(job.parent)]
		if !running && !awaited && job.next <= c.through {
			next, err := log.Next(ctx, bus.JobLogSubject(string(id)), c.through+1)
			if err != nil {
				return plan{}, err
			}
			job.next = next.Seq
		}

		if running && job.runner && !short {
			spareFrom = min(spareFrom, job.first)
		}

		// A job goes whole, so one that has later messages stays for now.
		if running || awaited || job.next > c.through {
			p.front = min(p.front, job.first-1)
			continue
		}
		p.jobs[id], p.blobs = job, append(p.blobs, job.blobs...)
	}

	for _, stretch := range c.shared {
		if stretch.first < spareFrom {
			p.shared, p.blobs = stretch.last, append(p.blobs, stretch.blobs...)
		}
	}
	return p, nil
}

// forget drops what a plan has deleted.
func (c *logContents) forget(p plan) {
	maps.DeleteFunc(c.jobs, func(id jobs.ID, _ *messageSpan) bool { return p.jobs[id] != nil })
	c.shared = slices.DeleteFunc(c.shared, func(stretch *messageSpan) bool { return stretch.last <= p.shared })
}
