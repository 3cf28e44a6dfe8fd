package forward

import (
	"context"
	"errors"
	"time"

	"github.com/brinemesh/brine/controller/internal/announce"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const (
	// lookBack is how many messages before the cursor an ownership starts, so that it knows a resend for a repeat.
	lookBack = 10_000
	// saveEvery is how often the cursor is moved past entries that the returner does not get.
	saveEvery = time.Second
	// batchBytes ends a batch, however few events it has.
	batchBytes = 16 << 20
	// A returner that fails is tried again at gaps that double between these.
	firstRetry = time.Second
	lastRetry  = 15 * time.Second
	// stopTimeout is how long a controller that stops waits for the returner.
	stopTimeout = 5 * time.Second
)

// ownership is one controller's ownership of a feed's cursor. Any failure
// of the store ends it, and the next begins from what is stored.
type ownership struct {
	*Forwarder
	feed   *feed
	stored bus.Record[cursor]
	saved  time.Time
	// read is the position of the last entry that was read, and lost that up to which a gap is on record.
	read, lost uint64

	// waiting holds what the returner has yet to take, the first of which was read at since.
	waiting []jobs.Entry
	bytes   int
	since   time.Time
}

func (o *ownership) run(term context.Context) error {
	// A delivery that is under way when the controller stops gets time to finish and be noted, or it would be repeated.
	ctx, cancel := context.WithCancel(context.WithoutCancel(term))
	defer cancel()
	defer context.AfterFunc(term, func() {
		if !errors.Is(context.Cause(term), bus.ErrLeaseLost) {
			retry.Pause(ctx, stopTimeout)
		}
		cancel()
	})()

	// A name that is wrong shows at once, however long it is until an event is due.
	if err := o.retryReturner(term, func() error { return o.check(term) }); err != nil {
		return err
	}

	reader, err := o.Ledger.Follow("", max(o.stored.Value.Keep-1, lookBack)-lookBack)
	if err != nil {
		return err
	}
	defer reader.Close()

	take := func(e jobs.Entry) error { return o.take(ctx, e) }
	for term.Err() == nil {
		if err := reader.Each(term, saveEvery/4, take); err != nil && term.Err() == nil {
			return err
		}
		if o.isDue() {
			if err := o.retryReturner(term, func() error { return o.flush(ctx) }); err != nil {
				return err
			}
		}

		// The cursor also moves past entries that the returner does not get, so that they can be trimmed.
		next := reader.Position() + 1
		if len(o.waiting) == 0 && next > o.stored.Value.Keep && time.Since(o.saved) > saveEvery {
			if err := o.save(ctx, jobs.Position{Message: next}); err != nil {
				return err
			}
		}
	}
	return o.flush(ctx)
}

func (o *ownership) take(ctx context.Context, e jobs.Entry) error {
	if next := max(o.read+1, o.stored.Value.Keep); e.Position > next {
		if err := o.noteGap(ctx, next); err != nil {
			return err
		}
	}
	o.read = e.Position

	if e.Restored || e.Position < o.stored.Value.Keep {
		return nil
	}

	// Only the tag is needed now. The event is built when its batch is sent.
	wanted := false
	_, err := o.Ledger.EventIf(ctx, &e, func(tag string) bool {
		wanted = o.feed.wants(&e, tag)
		return false
	})
	if err != nil || !wanted {
		return err
	}

	if len(o.waiting) == 0 {
		o.since, o.bytes = time.Now(), 0
	}
	o.waiting, o.bytes = append(o.waiting, e), o.bytes+len(e.Data)
	return nil
}

func (o *ownership) isDue() bool {
	overdue := o.feed.wait > 0 && time.Since(o.since) >= o.feed.wait
	return len(o.waiting) > 0 && (len(o.waiting) >= o.feed.queue || o.bytes >= batchBytes || overdue)
}

// returnerError is a failure of the returner, and not of the store.
type returnerError struct{ error }

func (o *ownership) check(ctx context.Context) error {
	if err := o.feed.check(ctx, o.feed.returner); err != nil && ctx.Err() == nil {
		return returnerError{err}
	}
	return context.Cause(ctx)
}

// retryReturner repeats an attempt until the returner works or the term ends.
func (o *ownership) retryReturner(term context.Context, attempt func() error) error {
	backoff := retry.NewBackoff(firstRetry, lastRetry)
	for {
		err := attempt()
		failed, isRefusal := errors.AsType[returnerError](err)
		if !isRefusal {
			o.feed.failure.Store(nil)
			return err
		}

		if o.feed.failure.Swap(new(failed.Error())) == nil {
			o.Log.Error().Err(failed).Str("setting", o.feed.setting).Str("returner", o.feed.returner).
				Msg("the returner fails, and is tried until it works")
		}
		if err := backoff.Wait(term); err != nil {
			return err
		}
	}
}

// flush gives the returner all that waits, and moves the cursor as far as it has taken that.
func (o *ownership) flush(ctx context.Context) error {
	for len(o.waiting) > 0 {
		events, positions, err := o.nextBatch(ctx)
		if err != nil || len(events) == 0 {
			return err
		}

		taken, failure := o.feed.send(ctx, o.feed.returner, events)
		if taken > 0 {
			o.waiting = o.waiting[taken:]
			if err := o.save(ctx, positions[taken-1]); err != nil {
				return err
			}
		}
		if failure != nil {
			return returnerError{failure}
		}
	}

	return nil
}

// nextBatch returns the first events that wait, and the position after each.
func (o *ownership) nextBatch(ctx context.Context) (events []*value.Dict, positions []jobs.Position, err error) {
	for size := 0; len(events) < len(o.waiting) && size < batchBytes; {
		entry := o.waiting[len(events)]
		if entry.Kind != jobs.KindJob {
			if err := o.Ledger.Load(ctx, &entry); err != nil {
				return nil, nil, err
			}
		}
		event, err := o.Ledger.Event(ctx, &entry)
		if err != nil {
			return nil, nil, err
		}

		if done := o.stored.Value; event.Position.Message == done.Keep && event.Position.Passed <= done.Passed {
			o.waiting = o.waiting[1:] // an earlier ownership ended within this message
			continue
		}
		events = append(events, value.NewDict().Set("data", value.Readable(event.Data)).Set("tag", value.Str(event.Tag)))
		positions, size = append(positions, event.Position), size+len(event.Data)
	}

	return events, positions, nil
}

// save outlasts an election, since to give up would repeat what has just been delivered.
func (o *ownership) save(ctx context.Context, done jobs.Position) error {
	for {
		stored, err := o.cursors.Change(ctx, o.feed.follower(), func(c *cursor) bool {
			c.Keep, c.Passed = done.Message, done.Passed
			return c.Owner == o.Name
		})

		switch {
		case err == nil && stored.Value.Owner != o.Name:
			return bus.Errorf(bus.Conflict, "the cursor has another owner")
		case err == nil:
			o.stored, o.saved = stored, time.Now()
			return nil
		case !retry.Pause(ctx, 100*time.Millisecond):
			return err
		}
	}
}

// noteGap is called for a position that the log lacks. It records a gap if the size cap has trimmed that position.
func (o *ownership) noteGap(ctx context.Context, from uint64) error {
	trimmed, err := o.Store.Trimmed(ctx)
	if err != nil || trimmed.Through < from || trimmed.Through == o.lost {
		return err
	}
	o.lost = trimmed.Through

	o.Log.Error().Str("setting", o.feed.setting).Str("returner", o.feed.returner).
		Msg("the history reached history_max_bytes while the returner was behind, so it has missed events")
	data := value.NewDict().Set("setting", value.Str(o.feed.setting)).Set("returner", value.Str(o.feed.returner))
	return announce.Store(ctx, o.Ledger, "brine/returner/gap", data)
}
