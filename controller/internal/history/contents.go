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
	jobs    map[jobs.ID]*trail
	// shared holds, in order, the stretches of messages that belong to no job.
	shared []*trail
	// lastRunner is where the last runner began. No stretch spans the start of one.
	lastRunner uint64
}

// trail is the messages of one job, or a stretch of those that belong to none.
type trail struct {
	first, last uint64
	blobs       []string
	parent      jobs.ID
	runner      bool
	// next is a later message of the job, if one is known.
	next uint64
}

func (r *logContents) empty() bool { return len(r.jobs) == 0 && len(r.shared) == 0 }

// add takes the next message of the log, and returns the room that it takes with its blobs.
func (r *logContents) add(ctx context.Context, ledger *jobs.Ledger, m bus.Message) (uint64, error) {
	entries, _ := bus.Decode[[]jobs.Entry](m.Data) // every reader skips what it cannot read
	var job *jobs.Job
	if len(entries) > 0 && entries[0].Kind == jobs.KindJob {
		var err error
		job, err = ledger.JobOf(ctx, &entries[0])
		if code := bus.CodeOf(err); err != nil && code != bus.NotFound && code != bus.Refused {
			return 0, err
		}
	}

	found := r.trailOf(m)
	found.last, r.through = m.Seq, m.Seq
	if job != nil {
		found.parent, found.runner = job.Parent, job.Runner
	}
	if job != nil && job.Runner {
		r.lastRunner = m.Seq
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

func (r *logContents) trailOf(m bus.Message) *trail {
	id, isJob := bus.JobOfLogSubject(m.Subject)
	if !isJob {
		if len(r.shared) == 0 || r.shared[len(r.shared)-1].last < r.lastRunner {
			r.shared = append(r.shared, &trail{first: m.Seq})
		}
		return r.shared[len(r.shared)-1]
	}

	if r.jobs == nil {
		r.jobs = map[jobs.ID]*trail{}
	}
	if r.jobs[jobs.ID(id)] == nil {
		r.jobs[jobs.ID(id)] = &trail{first: m.Seq}
	}
	return r.jobs[jobs.ID(id)]
}

// blobs returns the names of all blobs that the remains need.
func (r *logContents) blobs() (names []string) {
	for _, held := range slices.AppendSeq(slices.Clone(r.shared), maps.Values(r.jobs)) {
		names = append(names, held.blobs...)
	}
	return names
}

// plan is what of the remains can go.
type plan struct {
	// front is the position up to which everything goes, and shared that for what belongs to no job.
	front, shared uint64
	jobs          map[jobs.ID]*trail
	blobs         []string
}

func (p plan) empty() bool { return len(p.jobs) == 0 && p.shared == 0 }

// plan spares the events since the start of an unfinished runner, which may yet wait for them, unless room is short.
func (r *logContents) plan(ctx context.Context, log *bus.Stream, unfinished map[string]bus.Record[work.Record], short bool) (plan, error) {
	p := plan{front: r.through, jobs: map[jobs.ID]*trail{}}
	spareFrom := r.through + 1

	for id, job := range r.jobs {
		_, running := unfinished[string(id)]
		// An orchestration that is taken over would start a step again if it did not find the step's job.
		_, awaited := unfinished[string(job.parent)]
		if !running && !awaited && job.next <= r.through {
			next, err := log.Next(ctx, bus.JobLogSubject(string(id)), r.through+1)
			if err != nil {
				return plan{}, err
			}
			job.next = next.Seq
		}

		if running && job.runner && !short {
			spareFrom = min(spareFrom, job.first)
		}
		if running || awaited || job.next > r.through {
			p.front = min(p.front, job.first-1)
			continue
		}
		p.jobs[id], p.blobs = job, append(p.blobs, job.blobs...)
	}

	for _, stretch := range r.shared {
		if stretch.first < spareFrom {
			p.shared, p.blobs = stretch.last, append(p.blobs, stretch.blobs...)
		}
	}
	return p, nil
}

// forget drops what a plan has deleted.
func (r *logContents) forget(p plan) {
	maps.DeleteFunc(r.jobs, func(id jobs.ID, _ *trail) bool { return p.jobs[id] != nil })
	r.shared = slices.DeleteFunc(r.shared, func(stretch *trail) bool { return stretch.last <= p.shared })
}
