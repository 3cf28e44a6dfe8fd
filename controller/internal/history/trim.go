package history

import (
	"context"
	"errors"
	"time"

	"github.com/brinemesh/brine/controller/internal/work"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const (
	// minAge is the age under which history is never trimmed, since a command may be reading it.
	minAge = 5 * time.Second
	// trimPercent of the size cap is what trimming goes down to.
	trimPercent = 90
	// passMessages bounds the memory of one pass, and the time between two measures.
	passMessages = 5000
)

// Trimmer drops history that is too old, or more than the cap.
//
// A job goes whole, with its blobs and its summary. Unfinished jobs stay, with the jobs that they have
// started, and what lies around them goes. Nothing goes that a follower has yet to read. A Trimmer is for
// one goroutine, and may run on several controllers at once.
type Trimmer struct {
	DiskQuota *DiskQuota
	Ledger    *jobs.Ledger
	Work      *work.Manager
	Summaries *Summaries
	Cursors   Cursors
	// Keep is how long jobs are kept. Zero means for ever.
	Keep time.Duration

	uptime uptimeCounter
	recent recent
	// contents is what the log still holds of the part that has been read for trimming.
	contents logContents
	// tidied says that the cursors of followers that are gone have been dropped.
	tidied bool
}

// Step measures the history, and trims it if it is due.
func (t *Trimmer) Step(ctx context.Context) error {
	log, err := t.DiskQuota.measure(ctx)
	if err == nil && !t.tidied {
		_, err = t.Cursors.Floor(ctx)
		t.tidied = err == nil
	}
	if err != nil {
		return err
	}
	if t.contents.through > log.LastSeq {
		t.contents = logContents{} // the log is another, or has lost its end
	}

	settled := t.recent.note(log.LastSeq)
	record, err := t.uptime.tick(ctx, t.DiskQuota.store, log.LastSeq, t.Keep)
	if err != nil {
		return err
	}

	var old uint64
	if t.Keep > 0 {
		old = min(record.olderThan(t.Keep), settled)
	}
	if err := t.trimOld(ctx, old); err != nil {
		return err
	}
	if err := t.makeRoom(ctx, settled); err != nil {
		return err
	}
	return t.sweepOrphans(ctx, record)
}

// trimOld drops what lies before a position, and what unfinished work has held until now.
func (t *Trimmer) trimOld(ctx context.Context, old uint64) error {
	for old > t.contents.through || !t.contents.empty() {
		floor, err := t.Cursors.Floor(ctx)
		if err != nil {
			return err
		}

		limit := min(old, floor.Wanted)
		if err := t.pass(ctx, passLimit{limit: limit}); err != nil || t.contents.through >= limit {
			return err
		}
		if _, err := t.DiskQuota.measure(ctx); err != nil {
			return err
		}
	}

	return nil
}

// makeRoom drops the oldest history before a position, if the cap has been reached.
func (t *Trimmer) makeRoom(ctx context.Context, settled uint64) error {
	used, capacity := t.DiskQuota.Used()
	target := capacity / 100 * trimPercent
	if used < capacity {
		t.DiskQuota.stuck.Store(false)
		return nil
	}

	for used > target {
		floor, err := t.Cursors.Floor(ctx)
		if err != nil {
			return err
		}
		limit := min(settled, floor.Needed)
		if err := t.pass(ctx, passLimit{limit: limit, bytes: used - target}); err != nil {
			return err
		}
		if _, err := t.DiskQuota.measure(ctx); err != nil {
			return err
		}

		used, _ = t.DiskQuota.Used()
		if t.contents.through >= limit {
			break
		}
	}
	t.DiskQuota.stuck.Store(used > target)
	return nil
}

// passLimit is how far one pass goes.
type passLimit struct {
	limit uint64
	// bytes, if not zero, is the room that is lacking. The pass ends once it has read that much.
	bytes uint64
}

var errStopScan = errors.New("enough has been read")

// pass reads on in the log, and deletes all that it has read and nobody needs.
func (t *Trimmer) pass(ctx context.Context, to passLimit) error {
	if err := t.readOn(ctx, to); err != nil || t.contents.empty() {
		return err
	}

	// A job's work is stored before the job, so it is listed after.
	unfinished, err := t.Work.Unfinished(ctx)
	if err != nil {
		return err
	}
	plan, err := t.contents.plan(ctx, t.DiskQuota.store.Log, unfinished, to.bytes > 0)
	if err != nil || plan.empty() {
		return err
	}

	if err := t.applyPlan(ctx, plan); err != nil {
		return err
	}
	t.contents.forget(plan)
	return nil
}

func (t *Trimmer) readOn(ctx context.Context, to passLimit) error {
	if t.contents.through >= to.limit {
		return nil
	}

	var messages, bytes uint64
	err := t.DiskQuota.store.Log.Scan(ctx, "", t.contents.through, func(m bus.Message) error {
		if m.Seq > to.limit {
			t.contents.through = to.limit
			return errStopScan
		}

		size, err := t.contents.add(ctx, t.Ledger, m)
		if err != nil {
			return err
		}

		messages, bytes = messages+1, bytes+size
		if messages == passMessages || to.bytes > 0 && bytes >= to.bytes {
			return errStopScan
		}
		return nil
	})
	switch {
	case err == nil:
		t.contents.through = to.limit
	case !errors.Is(err, errStopScan):
		return err
	}
	return nil
}

// applyPlan deletes what a plan says. It may be repeated after a failure.
func (t *Trimmer) applyPlan(ctx context.Context, p plan) error {
	// The position is raised first, so that a reader can tell a gap from a message that was lost.
	store, through := t.DiskQuota.store, t.contents.through
	_, err := retentionBucket(store).Change(ctx, bus.RetentionKey, func(a *retentionRecord) bool {
		raised := through > a.Through
		a.Through = max(a.Through, through)
		return raised
	})
	if err != nil {
		return err
	}

	// One request drops all that precedes the first message that stays.
	if err := store.Log.Trim(ctx, "", p.front); err != nil {
		return err
	}
	if p.shared > p.front {
		for _, subject := range []string{bus.SharedLogSubject, bus.TransientLogSubject} {
			if err := store.Log.Trim(ctx, subject, p.shared); err != nil {
				return err
			}
		}
	}
	for id, job := range p.jobs {
		if job.last <= p.front {
			continue
		}
		if err := store.Log.Trim(ctx, bus.JobLogSubject(string(id)), job.last); err != nil {
			return err
		}
	}

	for _, name := range p.blobs {
		if err := store.Blobs.Remove(ctx, name); err != nil && bus.CodeOf(err) != bus.NotFound {
			return err
		}
	}
	return t.Summaries.dropTrimmed(ctx, store, through, func(id jobs.ID) bool { return p.jobs[id] != nil })
}
