package reactor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/protocol/bus"
)

const (
	// maxBacklog bounds the bytes that wait for one file. An event counts for eventWeight beside its data.
	maxBacklog  = 64 << 20
	eventWeight = 512
	// A file with a full backlog holds up the reading of events only if it has rendered within stalledAfter.
	stalledAfter = 3 * time.Second
	// A file is rendered for rendersAtOnce events at a time, and one commit takes what came of
	// roundEvents or roundBytes at most, or of roundTime.
	rendersAtOnce = 8
	roundEvents   = 256
	roundBytes    = 4 << 20
	roundTime     = 250 * time.Millisecond
)

// lane is the work of one reaction file. The ownership's mutex guards it.
type lane struct {
	file string
	progress
	// queue holds each event until its jobs are stored, and weight is their sum.
	queue  []*event
	weight int
	// busy says that a goroutine works on the lane, and moved when it last got on.
	busy  bool
	moved time.Time
}

// holdsLocked reports whether the lane has unfinished work from a position or before.
func (l *lane) holdsLocked(position uint64) bool {
	if len(l.queue) > 0 && l.queue[0].place.Position <= position {
		return true
	}
	return !l.Starts.empty() && l.Next.Position <= position
}

func (e *event) weight() int { return eventWeight + len(e.entry.Data) }

func (s *ownership) congested() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.lanes {
		// The reactor's own store may be what is slow, and that is no reason to drop events.
		if l.weight > maxBacklog/2 && (time.Since(l.moved) < stalledAfter || !l.Starts.empty()) {
			return true
		}
	}
	return false
}

// queueLocked passes over an event that an earlier owner has dealt with.
func (s *ownership) queueLocked(ctx context.Context, file string, e *event) error {
	l := s.lanes[file]
	switch {
	case l == nil && e.place.Position <= s.inherited, l != nil && e.place.before(l.Next):
		return nil
	case l == nil:
		l = &lane{file: file, progress: progress{Next: e.place}}
		s.lanes[file] = l
	case l.weight > maxBacklog:
		return fmt.Errorf("%s is so slow that %d MiB of events wait for it, and more are dropped", file, maxBacklog>>20)
	}
	l.queue, l.weight = append(l.queue, e), l.weight+e.weight()
	s.wakeLocked(ctx, l)
	return nil
}

func (s *ownership) wakeLocked(ctx context.Context, l *lane) {
	if !l.busy {
		l.busy, l.moved = true, time.Now()
		inherited := l.Starts
		s.group.Go(func() error { return s.work(ctx, l, inherited) })
	}
}

// work returns once the lane is empty.
func (s *ownership) work(ctx context.Context, l *lane, inherited payload) error {
	if err := s.resume(ctx, l, inherited); err != nil {
		return err
	}
	for done := 0; ; {
		s.mu.Lock()
		for _, e := range l.queue[:done] {
			l.weight -= e.weight()
		}
		clear(l.queue[:done])
		l.queue, l.Starts, l.moved = l.queue[done:], payload{}, time.Now()
		l.busy = len(l.queue) > 0
		s.version++
		events := slices.Clone(l.queue[:min(len(l.queue), roundEvents)])
		s.mu.Unlock()
		if len(events) == 0 {
			return nil
		}
		r, err := s.renderRound(ctx, l.file, events)
		if err != nil {
			return err
		}
		done = r.events
		last := events[done-1].place
		if err := s.decide(ctx, l, place{last.Position, last.Index + 1}, r.starts); err != nil {
			return err
		}
		if len(r.failures) == 0 {
			s.problems.mended(l.file)
		}
		s.report(ctx, r.failures)
		if err := s.startAll(ctx, l, r.starts); err != nil {
			return err
		}
	}
}

// resume submits what an earlier owner has committed.
func (s *ownership) resume(ctx context.Context, l *lane, inherited payload) error {
	if inherited.empty() {
		return nil
	}
	data, err := inherited.open(ctx, s.Store.Blobs)
	if bus.CodeOf(err) == bus.NotFound {
		s.report(ctx, []failure{{kind: refused, file: l.file, err: fmt.Errorf("%s: some of its jobs may not have started: %w", l.file, err)}})
		return nil
	} else if err != nil {
		return err
	}
	starts, err := bus.Decode[[]start](data)
	if err != nil {
		return err
	}
	return s.startAll(ctx, l, starts)
}

// decide moves a lane on, and returns once any jobs that it is to start are committed.
func (s *ownership) decide(ctx context.Context, l *lane, next place, starts []start) (err error) {
	var packed payload
	if len(starts) > 0 {
		data := bus.Encode(starts)
		s.mu.Lock()
		inline := len(data) <= min(maxInline, maxInlineTotal/len(s.lanes))
		s.mu.Unlock()
		if packed, err = pack(ctx, s.Store.Blobs, data, inline); err != nil {
			return err
		}
	}
	s.mu.Lock()
	l.progress = progress{next, packed}
	s.version++
	s.mu.Unlock()
	if len(starts) == 0 {
		return nil
	}
	return s.commit(ctx)
}
