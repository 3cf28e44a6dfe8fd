package history

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/controller/internal/work"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// readingRate is how many bytes of returns a second a command is given time for, on top of minAge.
const readingRate = 1 << 20

// Eraser takes the returns that are not to be kept off the disk, once their job has ended
// and their readers have had them. It is for one goroutine, and safe to repeat.
type Eraser struct {
	Store   *bus.Store
	Ledger  *jobs.Ledger
	Work    *work.Manager
	Cursors Cursors
	// IsLeader reports whether the task falls to this controller.
	IsLeader func() bool

	// read is the position up to which the log's transient entries are in jobs and runs.
	read uint64
	jobs map[jobs.ID]*transient
	runs []*transient
}

// transient is the messages of one job that hold transient entries, or one message of agents' own runs.
type transient struct {
	first, last uint64
	bytes       int
	// needed is when it was last seen to grow, or to belong to unfinished work.
	needed time.Time
}

func (t *transient) isDue(floor uint64) bool {
	return t.last <= floor && time.Since(t.needed) > minAge+time.Duration(t.bytes/readingRate)*time.Second
}

// Step erases what is due.
func (e *Eraser) Step(ctx context.Context) error {
	if !e.IsLeader() {
		e.read, e.jobs, e.runs = 0, nil, nil
		return nil
	}

	stored, err := retentionBucket(e.Store).Get(ctx, bus.RetentionKey)
	if err != nil {
		return err
	}
	if e.jobs == nil {
		e.read, e.jobs = stored.Value.Cleared, map[jobs.ID]*transient{}
	}

	if err := e.Store.Log.Scan(ctx, "", e.read, e.note); err != nil {
		return err
	}
	if len(e.jobs)+len(e.runs) > 0 {
		if err := e.eraseDue(ctx); err != nil {
			return err
		}
	}

	if e.cleared() == stored.Value.Cleared {
		return nil
	}
	_, err = retentionBucket(e.Store).Change(ctx, bus.RetentionKey, func(a *retentionRecord) bool {
		a.Cleared = e.cleared()
		return true
	})
	return err
}

func (e *Eraser) note(m bus.Message) error {
	e.read = m.Seq
	entries, _ := bus.Decode[[]jobs.Entry](m.Data) // every reader skips what it cannot read
	if !slices.ContainsFunc(entries, func(entry jobs.Entry) bool { return entry.Transient }) {
		// What follows them is stored again too, so the followers must have passed it.
		if len(entries) > 0 && e.jobs[entries[0].JID] != nil && entries[0].Kind != jobs.KindEvent {
			e.jobs[entries[0].JID].last = m.Seq
		}
		return nil
	}

	found := &transient{first: m.Seq}
	switch id := entries[0].JID; {
	case m.Subject == bus.TransientLogSubject:
		e.runs = append(e.runs, found)
	case e.jobs[id] == nil:
		e.jobs[id] = found
	default:
		found = e.jobs[id]
	}

	found.last, found.needed = m.Seq, time.Now()
	for _, entry := range entries {
		found.bytes += len(entry.Data) + entry.Size
	}
	return nil
}

func (e *Eraser) cleared() uint64 {
	position := e.read
	for _, job := range e.jobs {
		position = min(position, job.first-1)
	}
	if len(e.runs) > 0 {
		position = min(position, e.runs[0].first-1)
	}
	return position
}

func (e *Eraser) eraseDue(ctx context.Context) error {
	unfinished, err := e.Work.Unfinished(ctx)
	if err != nil {
		return err
	}
	floor, err := e.Cursors.Floor(ctx)
	if err != nil {
		return err
	}

	var due []jobs.ID
	for id, found := range e.jobs {
		job, err := e.Ledger.Job(ctx, id)
		if code := bus.CodeOf(err); code == bus.NotFound || code == bus.Refused {
			job = &jobs.Job{}
		} else if err != nil {
			return err
		}

		_, running := unfinished[string(id)]
		_, awaited := unfinished[string(job.Parent)]
		if running || awaited {
			found.needed = time.Now()
		} else if found.isDue(floor.Wanted) {
			due = append(due, id)
		}
	}

	runIsDue := func() bool { return len(e.runs) > 0 && e.runs[0].isDue(floor.Wanted) }
	if len(due) == 0 && !runIsDue() {
		return nil
	}

	// The position is raised first, so that a follower knows the gaps for erased returns.
	_, err = retentionBucket(e.Store).Change(ctx, bus.RetentionKey, func(a *retentionRecord) bool {
		a.Erased = max(a.Erased, e.read)
		return true
	})
	if err != nil {
		return err
	}
	for _, id := range due {
		if err := e.discard(ctx, bus.JobLogSubject(string(id)), e.jobs[id]); err != nil {
			return err
		}
		delete(e.jobs, id)
	}
	for ; runIsDue(); e.runs = e.runs[1:] {
		if err := e.discard(ctx, bus.TransientLogSubject, e.runs[0]); err != nil {
			return err
		}
	}
	return nil
}

// discard erases the transient messages of a subject. A job keeps its outcomes, and their order: its entries from the
// first such message on are stored again without their data. A reader that has seen the originals drops those as
// repeats.
func (e *Eraser) discard(ctx context.Context, subject string, what *transient) error {
	isJob := subject != bus.TransientLogSubject
	var originals []uint64
	var blobs []string
	var outlines []bus.Message
	err := e.Store.Log.Scan(ctx, subject, what.first-1, func(m bus.Message) error {
		if m.Seq > what.last {
			return errStopScan
		}

		entries, _ := bus.Decode[[]jobs.Entry](m.Data)
		for _, entry := range entries {
			if entry.Transient && entry.Blob != "" {
				blobs = append(blobs, entry.Blob)
			}
		}

		originals = append(originals, m.Seq)
		if kept := jobs.WithoutReturns(entries); isJob && len(kept) > 0 {
			outlines = append(outlines, bus.RestoredMessage(subject, bus.Encode(kept), clock.Now()))
		}
		return nil
	})
	if err != nil && !errors.Is(err, errStopScan) {
		return err
	}

	if err := cmp.Or(e.Store.Log.Append(ctx, outlines)...); err != nil {
		return err
	}
	for _, name := range blobs {
		if err := e.Store.Blobs.Erase(ctx, name); err != nil && bus.CodeOf(err) != bus.NotFound {
			return err
		}
	}

	// From the last one back, so that the originals which are left and the copies always read in order.
	for _, position := range slices.Backward(originals) {
		if err := e.Store.Log.Erase(ctx, position); err != nil {
			return err
		}
	}
	return nil
}
