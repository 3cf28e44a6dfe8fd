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
	// lookBack is how many messages before the cursor a ownership starts, so that it knows a resend for a repeat.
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

func (s *ownership) run(term context.Context) error {
	// A delivery that a stop meets is finished and noted, or it would be repeated.
	ctx, cancel := context.WithCancel(context.WithoutCancel(term))
	defer cancel()
	defer context.AfterFunc(term, func() {
		if !errors.Is(context.Cause(term), bus.ErrLeaseLost) {
			retry.Pause(ctx, stopTimeout)
		}
		cancel()
	})()

	// A name that is wrong shows at once, however long it is until an event is due.
	if err := s.retryReturner(term, func() error { return s.check(term) }); err != nil {
		return err
	}
	reader, err := s.Ledger.Follow("", max(s.stored.Value.Keep-1, lookBack)-lookBack)
	if err != nil {
		return err
	}
	defer reader.Close()

	take := func(e jobs.Entry) error { return s.take(ctx, e) }
	for term.Err() == nil {
		if err := reader.Each(term, saveEvery/4, take); err != nil && term.Err() == nil {
			return err
		}
		if s.isDue() {
			if err := s.retryReturner(term, func() error { return s.flush(ctx) }); err != nil {
				return err
			}
		}
		if next := reader.Position() + 1; len(s.waiting) == 0 && next > s.stored.Value.Keep && time.Since(s.saved) > saveEvery {
			if err := s.save(ctx, jobs.Position{Message: next}); err != nil {
				return err
			}
		}
	}
	return s.flush(ctx)
}

func (s *ownership) take(ctx context.Context, e jobs.Entry) error {
	if next := max(s.read+1, s.stored.Value.Keep); e.Position > next {
		if err := s.noteGap(ctx, next); err != nil {
			return err
		}
	}
	s.read = e.Position

	if e.Restored || e.Position < s.stored.Value.Keep {
		return nil
	}
	wanted := false
	_, err := s.Ledger.EventIf(ctx, &e, func(tag string) bool {
		wanted = s.feed.wants(&e, tag)
		return false
	})
	if err != nil || !wanted {
		return err
	}

	if len(s.waiting) == 0 {
		s.since, s.bytes = time.Now(), 0
	}
	s.waiting, s.bytes = append(s.waiting, e), s.bytes+len(e.Data)
	return nil
}

func (s *ownership) isDue() bool {
	overdue := s.feed.wait > 0 && time.Since(s.since) >= s.feed.wait
	return len(s.waiting) > 0 && (len(s.waiting) >= s.feed.queue || s.bytes >= batchBytes || overdue)
}

// refusal is a failure of the returner, and not of the store.
type refusal struct{ error }

func (s *ownership) check(ctx context.Context) error {
	if err := s.feed.check(ctx, s.feed.returner); err != nil && ctx.Err() == nil {
		return refusal{err}
	}
	return context.Cause(ctx)
}

// retryReturner repeats an attempt until the returner works or the term ends.
func (s *ownership) retryReturner(term context.Context, attempt func() error) error {
	backoff := retry.NewBackoff(firstRetry, lastRetry)
	for {
		err := attempt()
		failed, isRefusal := errors.AsType[refusal](err)
		if !isRefusal {
			s.feed.failure.Store(nil)
			return err
		}

		if s.feed.failure.Swap(new(failed.Error())) == nil {
			s.Log.Error().Err(failed).Str("setting", s.feed.setting).Str("returner", s.feed.returner).
				Msg("the returner fails, and is tried until it works")
		}
		if err := backoff.Wait(term); err != nil {
			return err
		}
	}
}

// flush gives the returner all that waits, and moves the cursor as far as it has taken that.
func (s *ownership) flush(ctx context.Context) error {
	for len(s.waiting) > 0 {
		events, positions, err := s.nextBatch(ctx)
		if err != nil || len(events) == 0 {
			return err
		}

		taken, failure := s.feed.send(ctx, s.feed.returner, events)
		if taken > 0 {
			s.waiting = s.waiting[taken:]
			if err := s.save(ctx, positions[taken-1]); err != nil {
				return err
			}
		}
		if failure != nil {
			return refusal{failure}
		}
	}
	return nil
}

// nextBatch returns the first events that wait, and the position after each.
func (s *ownership) nextBatch(ctx context.Context) (events []*value.Dict, positions []jobs.Position, err error) {
	for size := 0; len(events) < len(s.waiting) && size < batchBytes; {
		entry := s.waiting[len(events)]
		if entry.Kind != jobs.KindJob {
			if err := s.Ledger.Load(ctx, &entry); err != nil {
				return nil, nil, err
			}
		}
		event, err := s.Ledger.Event(ctx, &entry)
		if err != nil {
			return nil, nil, err
		}

		if done := s.stored.Value; event.Position.Message == done.Keep && event.Position.Passed <= done.Passed {
			s.waiting = s.waiting[1:] // an earlier ownership ended within this message
			continue
		}
		events = append(events, value.NewDict().Set("data", value.Readable(event.Data)).Set("tag", value.Str(event.Tag)))
		positions, size = append(positions, event.Position), size+len(event.Data)
	}
	return events, positions, nil
}

// save outlasts an election, since to give up would repeat what has just been delivered.
func (s *ownership) save(ctx context.Context, done jobs.Position) error {
	for {
		stored, err := s.cursors.Change(ctx, s.feed.follower(), func(c *cursor) bool {
			c.Keep, c.Passed = done.Message, done.Passed
			return c.Owner == s.Name
		})
		switch {
		case err == nil && stored.Value.Owner != s.Name:
			return bus.Errorf(bus.Conflict, "the cursor has another owner")
		case err == nil:
			s.stored, s.saved = stored, time.Now()
			return nil
		case !retry.Pause(ctx, 100*time.Millisecond):
			return err
		}
	}
}

// noteGap is for a position that the log lacks. It puts it on record if the size cap has taken that.
func (s *ownership) noteGap(ctx context.Context, from uint64) error {
	trimmed, err := s.Store.Trimmed(ctx)
	if err != nil || trimmed.Through < from || trimmed.Through == s.lost {
		return err
	}
	s.lost = trimmed.Through

	s.Log.Error().Str("setting", s.feed.setting).Str("returner", s.feed.returner).
		Msg("the history reached history_max_bytes while the returner was behind, so it has missed events")
	data := value.NewDict().Set("setting", value.Str(s.feed.setting)).Set("returner", value.Str(s.feed.returner))
	return announce.Store(ctx, s.Ledger, "brine/returner/gap", data)
}
