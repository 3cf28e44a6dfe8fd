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
	// The fold is stored no oftener than rememberEvery, nor at more than rememberRate bytes a second.
	rememberEvery = 30 * time.Second
	rememberRate  = 32 << 10
)

// ownership is one controller's ownership of the cursor. Any failure to store ends
// it, and the next begins from what is stored.
type ownership struct {
	*Reactor
	group *errgroup.Group
	// inherited is the Read of the cursor as it was claimed.
	inherited uint64
	loops     loops

	// writing keeps commits in order, and guards stored and written.
	writing sync.Mutex
	stored  bus.Record[cursor]
	written uint64

	mu sync.Mutex
	// version counts the changes to what follows, up to the last of which written is stored.
	version uint64
	// read is the last position whose entries are all in their lanes.
	read     uint64
	lanes    map[string]*lane
	memory   payload
	memoryAt uint64
	// offered is a later fold, which waits for the lanes to pass it.
	offered   []byte
	offeredAt uint64
}

func newOwnership(r *Reactor, stored bus.Record[cursor]) *ownership {
	c := stored.Value
	s := &ownership{Reactor: r, stored: stored, inherited: c.Read, read: c.MemoryAt, memory: c.Memory, memoryAt: c.MemoryAt, lanes: map[string]*lane{}}
	for file, reached := range c.Lanes {
		s.lanes[file] = &lane{file: file, progress: reached}
	}
	return s
}

func (s *ownership) run(term context.Context) error {
	reader, err := s.Ledger.Follow("", s.memoryAt)
	if err != nil {
		return err
	}
	defer reader.Close()
	if !s.memory.empty() {
		memory, err := s.memory.open(term, s.Store.Blobs)
		if err == nil {
			err = reader.Recall(memory)
		}
		if bus.CodeOf(err) == bus.NotFound {
			s.Log.Error().Err(err).Msg("the reactor no longer knows which events it has seen, so one that an agent sends again may cause a second reaction")
		} else if err != nil {
			return err
		}
	}
	var ctx context.Context
	s.group, ctx = errgroup.WithContext(term)
	s.mu.Lock()
	for _, l := range s.lanes {
		s.wakeLocked(ctx, l)
	}
	s.mu.Unlock()
	s.group.Go(func() error { return s.follow(ctx, reader) })
	s.group.Go(func() error { return s.save(ctx) })
	err = s.group.Wait()
	// Rules may differ at the next start, and must not meet the events that these have passed.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(term), time.Second)
	defer cancel()
	_ = s.commit(ctx)
	return err
}

// event is an entry that waits in a lane.
type event struct {
	place place
	tag   string
	entry jobs.Entry
}

func (s *ownership) follow(ctx context.Context, reader *jobs.Reader) error {
	var at place
	var events []*event
	take := func(e jobs.Entry) error {
		if at.Index++; at.Position != e.Position {
			at = place{Position: e.Position}
		}
		if !e.Restored {
			events = append(events, &event{place: at, entry: e})
		}
		return nil
	}
	for rememberAt, remembered := time.Now().Add(rememberEvery), uint64(0); ; events = nil {
		err := reader.Each(ctx, saveEvery, take)
		for until, had := time.Now().Add(gatherFor), 0; err == nil && had < len(events) && len(events) < gatherEntries && time.Now().Before(until); {
			had, err = len(events), reader.Each(ctx, 0, take)
		}
		if err == nil {
			err = s.route(ctx, events, reader.Position())
		}
		if err != nil {
			return err
		}
		if reader.Position() > remembered && time.Now().After(rememberAt) && !s.hasOffer() {
			memory := reader.Memory()
			remembered, rememberAt = reader.Position(), time.Now().Add(max(rememberEvery, time.Duration(len(memory)/rememberRate)*time.Second))
			s.mu.Lock()
			s.offered, s.offeredAt = memory, remembered
			s.mu.Unlock()
		}
	}
}

func (s *ownership) hasOffer() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.offered != nil
}

// route puts the events up to a position in their lanes, in one step as far as a commit can tell.
func (s *ownership) route(ctx context.Context, events []*event, position uint64) error {
	files, err := s.match(ctx, events)
	if err != nil {
		return err
	}
	for s.congested() {
		if !retry.Pause(ctx, 10*time.Millisecond) {
			return context.Cause(ctx)
		}
	}
	var dropped []failure
	s.mu.Lock()
	for i, e := range events {
		for _, file := range files[i] {
			if err := s.queueLocked(ctx, file, e); err != nil {
				dropped = append(dropped, failure{kind: overflowed, file: file, tag: e.tag, cause: causeOf(&e.entry), err: err})
			}
		}
	}
	if position > s.read {
		s.read = position
		s.version++
	}
	s.mu.Unlock()
	s.report(ctx, dropped)
	return nil
}

// match gives each event its tag, and returns the files of each.
func (s *ownership) match(ctx context.Context, events []*event) ([][]string, error) {
	if len(events) == 0 {
		return nil, nil
	}
	files := make([][]string, len(events))
	if s.BesideSalt() {
		return files, nil
	}

	rules, err := s.currentRules(ctx)
	if err != nil {
		return nil, err
	}
	for i, e := range events {
		if e.tag = e.entry.Tag; e.entry.Kind != jobs.KindEvent {
			bare := e.entry
			if bare.Kind != jobs.KindJob {
				bare.Data = nil // most returns match nothing, and are never decoded
			}
			shown, err := s.Ledger.Event(ctx, &bare)
			if err != nil {
				return nil, err
			}
			e.tag = shown.Tag
		}
		if e.tag != "" {
			files[i] = rules.files(e.tag, e.place.Position)
		}
		fromStates := e.entry.Kind == jobs.KindEvent || e.entry.Kind == jobs.KindProgress
		if len(files[i]) > 0 && fromStates && function.FromPreview(value.Readable(e.entry.Data)) {
			files[i] = nil
		}
	}
	return files, nil
}

// commit returns once all changes before the call are stored. Calls that arrive during a write share the next.
func (s *ownership) commit(ctx context.Context) error {
	s.mu.Lock()
	wanted := s.version
	s.mu.Unlock()
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.written >= wanted {
		return nil
	}
	s.mu.Lock()
	next, version := s.stored, s.version
	next.Value = cursor{Owner: s.Name, Read: max(s.read, s.inherited), Lanes: map[string]progress{}, Memory: s.memory, MemoryAt: s.memoryAt}
	next.Value.Keep = max(s.memoryAt, 1)
	for file, l := range s.lanes {
		if !l.busy && s.read >= s.inherited {
			delete(s.lanes, file)
		} else {
			next.Value.Lanes[file] = l.progress
		}
	}
	s.mu.Unlock()
	next, err := s.cursor.Put(ctx, next)
	if err == nil {
		s.stored, s.written = next, version
	}
	return err
}

// save moves the stored cursor on, so that the history behind it can be trimmed.
func (s *ownership) save(ctx context.Context) error {
	for retry.Pause(ctx, saveEvery) {
		s.mu.Lock()
		offered, at, old := s.offered, s.offeredAt, s.memory
		for _, l := range s.lanes {
			if l.holdsLocked(at) {
				offered = nil
			}
		}
		s.mu.Unlock()
		if offered != nil {
			memory, err := pack(ctx, s.Store.Blobs, offered, len(offered) <= maxInline)
			if err != nil {
				return err
			}
			s.mu.Lock()
			s.memory, s.memoryAt, s.offered = memory, at, nil
			s.version++
			s.mu.Unlock()
		}
		if err := s.commit(ctx); err != nil {
			return err
		}
		if offered != nil && old.Blob != "" {
			_ = s.Store.Blobs.Remove(ctx, old.Blob) // or else it goes with the history
		}
	}
	return context.Cause(ctx)
}
