package history

import (
	"context"
	"errors"
	"time"

	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/controller/internal/work"
)

const (
	// youngest history is never trimmed, since a command may be reading it.
	youngest = 5 * time.Second
	// trimPercent of the size cap is what trimming goes down to.
	trimPercent = 90
	// ageSlack lets history be trimmed by age in steps, not at every turn.
	ageSlack = 20
)

// Trimmer drops history that is too old, or more than the cap. It never trims
// past unfinished work or a follower's cursor, and is safe to run on several controllers at once.
type Trimmer struct {
	Room      *Room
	Work      *work.Manager
	Summaries *Summaries
	Cursors   Cursors
	// Keep is how long jobs are kept. Zero means for ever.
	Keep time.Duration

	// tidied says that the cursors of followers that are gone have been dropped.
	tidied bool
}

// Step measures the history, and trims it if it is due.
func (t *Trimmer) Step(ctx context.Context) error {
	log, err := t.Room.measure(ctx)
	if err == nil && !t.tidied {
		_, err = t.Cursors.Floor(ctx)
		t.tidied = err == nil
	}
	if err != nil {
		return err
	}
	if t.Keep > 0 && log.Msgs > 0 && time.Since(log.FirstTime) > t.Keep+t.Keep/ageSlack {
		if _, err := t.trim(ctx, time.Now().Add(-max(t.Keep, youngest)), log.LastSeq); err != nil {
			return err
		}
	}
	used, limit := t.Room.Used()
	for full := used >= limit; full && used > limit/100*trimPercent; used, _ = t.Room.Used() {
		last, err := t.trim(ctx, time.Now().Add(-youngest), log.FirstSeq+log.Msgs/20)
		if err != nil {
			return err
		}
		progressed := last >= log.FirstSeq && log.Msgs > 0
		if log, err = t.Room.measure(ctx); err != nil {
			return err
		}
		// Blobs outlast their entries for a while, so trimming recent entries would not free them.
		if futile := log.Bytes < limit/10 && time.Since(log.FirstTime) < bus.BlobTimeout; !progressed || futile {
			t.Room.stuck.Store(true)
			return nil
		}
	}
	t.Room.stuck.Store(false)
	return nil
}

// trim drops what was stored before a time, up to a sequence, and returns the last sequence that it could drop.
func (t *Trimmer) trim(ctx context.Context, before time.Time, upTo uint64) (uint64, error) {
	store := t.Room.store
	last, err := store.Log.Before(ctx, before)
	if err != nil {
		return 0, err
	}
	floor, err := t.Cursors.Floor(ctx)
	if err != nil {
		return 0, err
	}
	last = min(last, upTo, floor)
	unfinished, err := t.Work.Unfinished(ctx)
	if err != nil {
		return 0, err
	}
	for id := range unfinished {
		first, err := store.Log.Next(ctx, bus.JobLogSubject(id), 1)
		if err != nil {
			return 0, err
		}
		if first.Seq > 0 {
			last = min(last, first.Seq-1)
		}
	}
	if err := store.Log.Trim(ctx, "", last); err != nil {
		return 0, err
	}
	oldest, err := store.Log.Next(ctx, "", 1)
	if err != nil {
		return 0, err
	}
	if oldest.Seq > 0 {
		before = oldest.Time
	}
	return last, errors.Join(store.Blobs.RemoveOlder(ctx, before.Add(-bus.BlobTimeout)), t.Summaries.bucket.RemoveOlder(ctx, before))
}
