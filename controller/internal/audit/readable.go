package audit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/brinemesh/brine/bus"
)

// An external server counts a record that it cannot read, and passes over it in silence.
// Only reading a stream through shows that.
const (
	readEvery       = time.Hour
	readAccessEvery = time.Minute
	// readAgainAfter is for a stream that was in doubt, or that changed too much to tell.
	readAgainAfter = 30 * time.Second
)

type reading struct {
	next time.Time
	// reconnects tells whether the server may have been started again since.
	reconnects uint64
}

// readStreams is for those that may be large. The others are read as they are checked.
func (a *Auditor) readStreams(ctx context.Context) error {
	var failures []error
	for _, stream := range a.store.Streams() {
		if !bus.Fleeting(stream.Name()) && !bus.GrantsAccess(stream.Name()) {
			failures = append(failures, a.readIfDue(ctx, stream))
		}
	}
	return errors.Join(failures...)
}

func (a *Auditor) readIfDue(ctx context.Context, stream *bus.Stream) error {
	name, reconnects := stream.Name(), a.store.Reconnects()
	a.mu.Lock()
	last := a.readings[name]
	a.mu.Unlock()
	if last.reconnects == reconnects && time.Now().Before(last.next) {
		return nil
	}

	unreadable, sure, err := countUnreadable(ctx, stream)
	if err == nil && sure && unreadable > 0 {
		unreadable, sure, err = countUnreadable(ctx, stream)
	}
	if err != nil {
		return err
	}

	wait := readEvery
	switch {
	case !sure || unreadable > 0 && a.servers.Replicas > 1:
		wait = readAgainAfter
	case bus.GrantsAccess(name):
		wait = readAccessEvery
	}
	if sure {
		if err := a.noteUnreadable(name, unreadable); err != nil {
			return err
		}
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	a.readings[name] = reading{next: time.Now().Add(wait), reconnects: reconnects}
	return nil
}

// countUnreadable is not sure if anything was deleted or replaced while it read.
func countUnreadable(ctx context.Context, stream *bus.Stream) (unreadable uint64, sure bool, err error) {
	before, err := stream.Info(ctx)
	if err != nil {
		return 0, false, err
	}

	var read uint64
	err = stream.Scan(ctx, "", 0, func(m bus.Message) error {
		if m.Seq <= before.State.LastSeq {
			read++
		}
		return nil
	})
	if err != nil {
		return 0, false, err
	}

	after, err := stream.Info(ctx)
	sure = after.State.LastSeq-after.State.Msgs == before.State.LastSeq-before.State.Msgs
	return before.State.Msgs - min(read, before.State.Msgs), sure, err
}

func (a *Auditor) noteUnreadable(stream string, unreadable uint64) error {
	what := fmt.Sprintf("%d of its records are corrupt", unreadable)
	if a.servers.Replicas > 1 {
		// A client is not told which server it reads from.
		doubt := ""
		if unreadable > 0 {
			doubt = fmt.Sprintf("a NATS server's replica of stream %s is damaged: %s. Give each server in turn an empty store", stream, what)
		}
		a.setDoubt(doubtKey{stream, unreadableRecords}, doubt)
		return nil
	}

	if unreadable > a.marks.get(stream).Unreadable {
		if err := a.found(stream, what); err != nil {
			return err
		}
	}
	a.marks.change(stream, func(tracked *trackedMark) { tracked.Unreadable = unreadable })
	return nil
}
