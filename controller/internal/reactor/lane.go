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
	// A file is rendered for rendersAtOnce events at a time. One round, which ends in a commit, takes at most
	// roundEvents events, roundBytes of jobs or roundTime.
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
	// busy says that a goroutine works on the lane, and moved is when it last made progress.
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

// congested reports whether reading must wait for a lane to catch up.
func (o *ownership) congested() bool {
	o.mu.Lock()
	defer o.mu.Unlock()

	for _, l := range o.lanes {
		// The reactor's own store may be what is slow, and that is no reason to drop events.
		if l.weight > maxBacklog/2 && (time.Since(l.moved) < stalledAfter || !l.Starts.empty()) {
			return true
		}
	}
	return false
}

// queueLocked adds an event to a file's lane, unless an earlier owner has dealt with it.
func (o *ownership) queueLocked(ctx context.Context, file string, e *event) error {
	l := o.lanes[file]
	switch {
	case l == nil && e.place.Position <= o.inherited, l != nil && e.place.before(l.Next):
		return nil
	case l == nil:
		l = &lane{file: file, progress: progress{Next: e.place}}
		o.lanes[file] = l
	case l.weight > maxBacklog:
		return fmt.Errorf("%s is so slow that %d MiB of events wait for it, and more are dropped", file, maxBacklog>>20)
	}

	l.queue, l.weight = append(l.queue, e), l.weight+e.weight()
	o.wakeLocked(ctx, l)
	return nil
}

func (o *ownership) wakeLocked(ctx context.Context, l *lane) {
	if !l.busy {
		l.busy, l.moved = true, time.Now()
		inherited := l.Starts
		o.group.Go(func() error { return o.work(ctx, l, inherited) })
	}
}

// work returns once the lane is empty.
func (o *ownership) work(ctx context.Context, l *lane, inherited payload) error {
	if err := o.resume(ctx, l, inherited); err != nil {
		return err
	}

	// Events leave the queue only once their jobs are stored, so each round first drops those of the last.
	for done := 0; ; {
		o.mu.Lock()
		for _, e := range l.queue[:done] {
			l.weight -= e.weight()
		}

		clear(l.queue[:done])
		l.queue, l.Starts, l.moved = l.queue[done:], payload{}, time.Now()
		l.busy = len(l.queue) > 0
		o.version++
		events := slices.Clone(l.queue[:min(len(l.queue), roundEvents)])
		o.mu.Unlock()
		if len(events) == 0 {
			return nil
		}

		r, err := o.renderRound(ctx, l.file, events)
		if err != nil {
			return err
		}

		done = r.events
		last := events[done-1].place
		if err := o.advance(ctx, l, place{last.Position, last.Index + 1}, r.starts); err != nil {
			return err
		}
		if len(r.failures) == 0 {
			o.problems.clearBroken(l.file)
		}

		o.report(ctx, r.failures)
		if err := o.startAll(ctx, l, r.starts); err != nil {
			return err
		}
	}
}

// resume submits what an earlier owner has committed.
func (o *ownership) resume(ctx context.Context, l *lane, inherited payload) error {
	if inherited.empty() {
		return nil
	}

	data, err := inherited.open(ctx, o.Store.Blobs)
	if bus.CodeOf(err) == bus.NotFound {
		err = fmt.Errorf("%s: some of its jobs may not have started: %w", l.file, err)
		o.report(ctx, []failure{{kind: refused, file: l.file, err: err}})
		return nil
	}
	if err != nil {
		return err
	}

	starts, err := bus.Decode[[]start](data)
	if err != nil {
		return err
	}
	return o.startAll(ctx, l, starts)
}

// advance moves a lane on, and returns once any jobs that it is to start are committed.
func (o *ownership) advance(ctx context.Context, l *lane, next place, starts []start) (err error) {
	var packed payload
	if len(starts) > 0 {
		data := bus.Encode(starts)
		o.mu.Lock()
		inline := len(data) <= min(maxInline, maxInlineTotal/len(o.lanes))
		o.mu.Unlock()
		packed, err = pack(ctx, o.Store.Blobs, data, inline)
		if err != nil {
			return err
		}
	}

	o.mu.Lock()
	l.progress = progress{next, packed}
	o.version++
	o.mu.Unlock()

	// Without jobs, rendering again after a crash does no harm, so the next save will do.
	if len(starts) == 0 {
		return nil
	}
	return o.commit(ctx)
}
