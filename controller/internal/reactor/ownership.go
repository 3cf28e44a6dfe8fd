package reactor

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const (
	// Entries that come within gatherFor of the first, up to gatherEntries, are matched together.
	gatherFor     = 5 * time.Millisecond
	gatherEntries = 4096
	// saveEvery is how often the cursor is stored if it has moved without a reaction.
	saveEvery = 5 * time.Second
	// The reader's snapshot is stored at most every snapshotEvery, and at no more than snapshotRate bytes a second.
	snapshotEvery = 30 * time.Second
	snapshotRate  = 32 << 10
)

// ownership is one controller's ownership of the cursor. Any failure to store ends
// it, and the next begins from what is stored.
type ownership struct {
	*Reactor
	group *errgroup.Group
	// inherited is the Read of the cursor as it was claimed.
	inherited uint64
	loops     loopDetector

	// writing keeps commits in order, and guards stored and written.
	writing sync.Mutex
	stored  bus.Record[cursor]
	written uint64

	mu sync.Mutex
	// version counts the changes to the fields below. written is the last version that is stored.
	version uint64
	// read is the last position whose entries are all in their lanes.
	read       uint64
	lanes      map[string]*lane
	snapshot   payload
	snapshotAt uint64
	// pending is a later snapshot, which waits for the lanes to pass it.
	pending   []byte
	pendingAt uint64
}

func newOwnership(r *Reactor, stored bus.Record[cursor]) *ownership {
	c := stored.Value
	o := &ownership{
		Reactor: r, stored: stored, inherited: c.Read, read: c.SnapshotAt, snapshot: c.Snapshot, snapshotAt: c.SnapshotAt,
		lanes: map[string]*lane{},
	}
	for file, reached := range c.Lanes {
		o.lanes[file] = &lane{file: file, progress: reached}
	}
	return o
}

func (o *ownership) run(term context.Context) error {
	reader, err := o.Ledger.Follow("", o.snapshotAt)
	if err != nil {
		return err
	}
	defer reader.Close()

	if !o.snapshot.empty() {
		snapshot, err := o.snapshot.open(term, o.Store.Blobs)
		if err == nil {
			err = reader.Restore(snapshot)
		}
		if bus.CodeOf(err) == bus.NotFound {
			o.Log.Error().Err(err).Msg("the reactor no longer knows which events it has seen, " +
				"so one that an agent sends again may cause a second reaction")
		} else if err != nil {
			return err
		}
	}

	var ctx context.Context
	o.group, ctx = errgroup.WithContext(term)
	o.mu.Lock()
	for _, l := range o.lanes {
		o.wakeLocked(ctx, l)
	}
	o.mu.Unlock()

	o.group.Go(func() error { return o.follow(ctx, reader) })
	o.group.Go(func() error { return o.save(ctx) })
	err = o.group.Wait()

	// Rules may differ at the next start, and must not meet the events that these have passed.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(term), time.Second)
	defer cancel()
	_ = o.commit(ctx)
	return err
}

// event is an entry that waits in a lane.
type event struct {
	place place
	tag   string
	entry jobs.Entry
}

func (o *ownership) follow(ctx context.Context, reader *jobs.Reader) error {
	var at place
	var events []*event
	take := func(e jobs.Entry) error {
		at.Index++
		if at.Position != e.Position {
			at = place{Position: e.Position}
		}
		if !e.Restored {
			events = append(events, &event{place: at, entry: e})
		}
		return nil
	}

	nextSnapshot, snapshotted := time.Now().Add(snapshotEvery), uint64(0)
	for {
		events = nil
		err := reader.Each(ctx, saveEvery, take)

		// A burst is gathered, so that the rules are read once for all of it.
		until, had := time.Now().Add(gatherFor), 0
		for err == nil && had < len(events) && len(events) < gatherEntries && time.Now().Before(until) {
			had = len(events)
			err = reader.Each(ctx, 0, take)
		}
		if err != nil {
			return err
		}

		if err := o.route(ctx, events, reader.Position()); err != nil {
			return err
		}

		if reader.Position() > snapshotted && time.Now().After(nextSnapshot) && !o.hasPendingSnapshot() {
			snapshot := reader.Snapshot()
			snapshotted = reader.Position()
			nextSnapshot = time.Now().Add(max(snapshotEvery, time.Duration(len(snapshot)/snapshotRate)*time.Second))

			o.mu.Lock()
			o.pending, o.pendingAt = snapshot, snapshotted
			o.mu.Unlock()
		}
	}
}

func (o *ownership) hasPendingSnapshot() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.pending != nil
}

// route puts the events up to a position in their lanes, in one step as far as a commit can tell.
func (o *ownership) route(ctx context.Context, events []*event, position uint64) error {
	files, err := o.match(ctx, events)
	if err != nil {
		return err
	}

	for o.congested() {
		if !retry.Pause(ctx, 10*time.Millisecond) {
			return context.Cause(ctx)
		}
	}

	var dropped []failure
	o.mu.Lock()
	for i, e := range events {
		for _, file := range files[i] {
			if err := o.queueLocked(ctx, file, e); err != nil {
				dropped = append(dropped, failure{kind: overflowed, file: file, tag: e.tag, cause: causeOf(&e.entry), err: err})
			}
		}
	}

	if position > o.read {
		o.read = position
		o.version++
	}
	o.mu.Unlock()

	o.report(ctx, dropped)
	return nil
}

// match gives each event its tag, and returns the files of each.
func (o *ownership) match(ctx context.Context, events []*event) ([][]string, error) {
	if len(events) == 0 {
		return nil, nil
	}
	files := make([][]string, len(events))
	if o.BesideSalt() {
		return files, nil
	}

	rules, err := o.currentRules(ctx)
	if err != nil {
		return nil, err
	}
	for i, e := range events {
		e.tag = e.entry.Tag
		if e.entry.Kind != jobs.KindEvent {
			bare := e.entry
			if bare.Kind != jobs.KindJob {
				bare.Data = nil // most returns match nothing, and are never decoded
			}

			shown, err := o.Ledger.Event(ctx, &bare)
			if err != nil {
				return nil, err
			}
			e.tag = shown.Tag
		}

		if e.tag != "" {
			files[i] = rules.files(e.tag, e.place.Position)
		}

		// An event from a run with test=True causes no reaction.
		fromStates := e.entry.Kind == jobs.KindEvent || e.entry.Kind == jobs.KindProgress
		if len(files[i]) > 0 && fromStates && function.FromPreview(value.Readable(e.entry.Data)) {
			files[i] = nil
		}
	}
	return files, nil
}

// commit returns once all changes before the call are stored. Calls that arrive during a write share the next.
func (o *ownership) commit(ctx context.Context) error {
	o.mu.Lock()
	wanted := o.version
	o.mu.Unlock()

	o.writing.Lock()
	defer o.writing.Unlock()

	if o.written >= wanted {
		return nil
	}

	o.mu.Lock()
	next, version := o.stored, o.version
	next.Value = cursor{
		Owner: o.Name, Read: max(o.read, o.inherited), Lanes: map[string]progress{}, Snapshot: o.snapshot,
		SnapshotAt: o.snapshotAt,
	}
	next.Value.Keep = max(o.snapshotAt, 1)
	for file, l := range o.lanes {
		if !l.busy && o.read >= o.inherited {
			delete(o.lanes, file)
		} else {
			next.Value.Lanes[file] = l.progress
		}
	}
	o.mu.Unlock()

	next, err := o.cursor.Put(ctx, next)
	if err == nil {
		o.stored, o.written = next, version
	}
	return err
}

// save moves the stored cursor on, so that the history behind it can be trimmed.
func (o *ownership) save(ctx context.Context) error {
	for retry.Pause(ctx, saveEvery) {
		o.mu.Lock()
		pending, at, old := o.pending, o.pendingAt, o.snapshot
		for _, l := range o.lanes {
			if l.holdsLocked(at) {
				pending = nil
			}
		}
		o.mu.Unlock()

		if pending != nil {
			snapshot, err := pack(ctx, o.Store.Blobs, pending, len(pending) <= maxInline)
			if err != nil {
				return err
			}
			o.mu.Lock()
			o.snapshot, o.snapshotAt, o.pending = snapshot, at, nil
			o.version++
			o.mu.Unlock()
		}

		if err := o.commit(ctx); err != nil {
			return err
		}
		if pending != nil && old.Blob != "" {
			_ = o.Store.Blobs.Remove(ctx, old.Blob) // or else it goes with the history
		}
	}

	return context.Cause(ctx)
}
