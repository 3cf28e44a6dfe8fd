package outbox

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

const (
	// deliveryTimeout is how long a delivery may make no progress.
	deliveryTimeout = 3 * bus.StoreTimeout
	throttlePause   = 500 * time.Millisecond
	firstRetry      = 100 * time.Millisecond
	lastRetry       = 2 * time.Second
	// quietFailures is how many deliveries in a row may fail without a warning. They take about two seconds.
	quietFailures = 5

	// Small records go ahead once more than the line takes at once has been queued
	// for overtakeAfter. They are then looked for every overtakeEvery.
	overtakeAfter = time.Second
	overtakeEvery = 100 * time.Millisecond
)

// Send delivers records over a link until ctx ends. They go in order, but
// where that would hold them up for long, small ones overtake those of other jobs.
func (o *Outbox) Send(ctx context.Context, link *bus.AgentLink) error {
	if err := bus.OpRecordChunk.ServeQuickly(link, o.chunk); err != nil {
		return err
	}
	defer o.moving.Store(false)

	var overtaking sync.WaitGroup
	defer overtaking.Wait()
	overtaking.Go(func() { o.keepOvertaking(ctx, link) })

	main := o.newLane(link, false)
	for ctx.Err() == nil {
		if !main.sendNext(ctx) {
			o.moving.Store(false)
			o.awaitRecords(ctx)
		}
	}
	return nil
}

func (o *Outbox) awaitRecords(ctx context.Context) {
	var held <-chan time.Time
	o.mu.Lock()
	if len(o.queue) > 0 {
		held = time.After(throttlePause)
	}
	o.mu.Unlock()

	select {
	case <-o.arrived:
	case <-held:
	case <-ctx.Done():
	}
}

func (o *Outbox) keepOvertaking(ctx context.Context, link *bus.AgentLink) {
	express := o.newLane(link, true)
	for ctx.Err() == nil {
		for pause := overtakeAfter; o.isLargerThan(link.Fits()) && retry.Pause(ctx, pause); pause = overtakeEvery {
			for o.isLargerThan(link.Fits()) && ctx.Err() == nil && express.sendNext(ctx) {
				signal(o.arrived) // the main lane may have waited for these
			}
		}

		select {
		case <-o.grew:
		case <-ctx.Done():
		}
	}
}

func (o *Outbox) isLargerThan(bytes int) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.bytes > int64(bytes)
}

// lane makes one delivery at a time.
type lane struct {
	*Outbox
	link *bus.AgentLink
	// overtakes is set for the lane that takes only small records.
	overtakes bool

	throttledUntil time.Time
	// failures counts the deliveries that have failed in a row.
	failures int
	backoff  *retry.Backoff
}

func (o *Outbox) newLane(link *bus.AgentLink, overtakes bool) *lane {
	return &lane{Outbox: o, link: link, overtakes: overtakes, backoff: retry.NewBackoff(firstRetry, lastRetry)}
}

// sendNext makes a delivery, and pauses if that fails. It reports false if there is nothing to send.
func (l *lane) sendNext(ctx context.Context) bool {
	// While events are held back, returns go ahead of them.
	returnsOnly := time.Now().Before(l.throttledUntil)
	items, delivery := l.nextBatch(selection{fits: l.link.Fits(), returnsOnly: returnsOnly, smallOnly: l.overtakes})
	if len(items) == 0 {
		return false
	}
	if !l.overtakes {
		l.moving.Store(l.failures == 0)
	}

	verdicts, err := bus.OpDeliver.Ask(ctx, l.link, deliveryTimeout, delivery)
	throttled := false
	if err == nil {
		throttled, err = l.applyVerdicts(items, verdicts)
	}
	l.release(items)

	if throttled {
		l.throttledUntil = time.Now().Add(throttlePause)
	}
	if err == nil {
		l.failures = 0
		l.backoff.Reset()
		return true
	}

	l.failures++
	if l.failures > quietFailures && ctx.Err() == nil && l.refused.Fresh(err.Error()) {
		l.options.Log.Warn().Err(err).Msg("returns and events wait in the outbox")
	}
	_ = l.backoff.Wait(ctx) // the caller checks ctx
	return true
}

// FlushWhileMoving is Flush that also ends once a delivery has failed or been held back.
func (o *Outbox) FlushWhileMoving(ctx context.Context) int {
	for {
		moment, cancel := context.WithTimeout(ctx, overtakeEvery)
		left := o.Flush(moment)
		cancel()
		if left == 0 || ctx.Err() != nil || !o.moving.Load() {
			return left
		}
	}
}

// applyVerdicts removes the records that were stored or refused for good, and says why any other is kept.
func (o *Outbox) applyVerdicts(items []*Item, verdicts []bus.Verdict) (throttled bool, err error) {
	if len(verdicts) != len(items) {
		return false, fmt.Errorf("got %d verdicts for %d records", len(verdicts), len(items))
	}
	for i, verdict := range verdicts {
		item := items[i]
		switch verdict.Status {
		case bus.Stored:
			o.remove(item)
		case bus.Rejected:
			o.options.Log.Error().Str("kind", string(item.kind)).Str("jid", string(item.jid)).
				Str("reason", verdict.Reason).Msg("a controller refused a record for good")
			o.remove(item)
		case bus.Throttled:
			throttled = true
		default:
			err = fmt.Errorf("the controller cannot store them now: %s", verdict.Reason)
		}
	}
	return throttled, err
}
