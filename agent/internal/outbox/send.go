package outbox

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/jobs"
)

const (
	maxBatchRecords = 256
	// deliveryPatience is how long a controller may take to answer, or to pull the next chunk.
	deliveryPatience = 3 * bus.StoreTimeout
	throttlePause    = 500 * time.Millisecond
	firstRetry       = 100 * time.Millisecond
	lastRetry        = 2 * time.Second
)

// Send delivers records over a link, in order, until ctx ends.
func (o *Outbox) Send(ctx context.Context, link *bus.AgentLink) error {
	var patience atomic.Pointer[time.Timer]
	err := bus.OpRecordChunk.ServeQuickly(link, func(chunk bus.Chunk) ([]byte, error) {
		if timer := patience.Load(); timer != nil {
			timer.Reset(deliveryPatience)
		}
		return o.chunk(chunk)
	})
	if err != nil {
		return err
	}
	var throttledUntil time.Time
	for retry := firstRetry; ctx.Err() == nil; {
		// While events are held back, returns go ahead of them.
		items, records := o.nextBatch(time.Now().Before(throttledUntil))
		if len(items) == 0 {
			o.awaitRecords(ctx)
			continue
		}
		verdicts, err := o.deliver(ctx, link, records, &patience)
		if throttled, failure := o.obey(items, verdicts); err == nil {
			if err = failure; throttled {
				throttledUntil = time.Now().Add(throttlePause)
			}
		}
		if err == nil {
			retry = firstRetry
			continue
		}
		if retry == lastRetry && o.refused.Fresh(err.Error()) {
			o.options.Log.Warn().Msgf("returns and events wait in the outbox: %v", err)
		}
		bus.Pause(ctx, retry/2+rand.N(retry/2))
		retry = min(2*retry, lastRetry)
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

// nextBatch returns the oldest records that fit one message. A large one ends the batch.
func (o *Outbox) nextBatch(returnsOnly bool) (items []*Item, records [][]byte) {
	var candidates []*Item
	o.mu.Lock()
	for _, item := range o.queue {
		if !item.newer && (!returnsOnly || item.settlesJob() && !item.jid.IsRun()) {
			if candidates = append(candidates, item); len(candidates) == maxBatchRecords {
				break
			}
		}
	}
	o.mu.Unlock()
	size := 0
	for _, item := range candidates {
		entry, ok := o.load(item)
		if !ok {
			continue
		}
		record, large := *entry, len(entry.Data) > bus.MaxInline
		if large {
			record.Data, record.Size, record.Blob = nil, len(entry.Data), item.name
			o.offer(item.name, entry.Data)
		}
		items, records = append(items, item), append(records, bus.Encode(record))
		if size += len(records[len(records)-1]); large || size > bus.ChunkSize {
			break
		}
	}
	return items, records
}

func (o *Outbox) offer(name string, data []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.offerOf, o.offered = name, data
}

func (o *Outbox) chunk(chunk bus.Chunk) ([]byte, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if chunk.Name != o.offerOf {
		return nil, bus.Errorf(bus.NotFound, "the record is no longer on offer")
	}
	return chunk.Of(o.offered), nil
}

// deliver gives up when a timer ends, which it leaves in patience so that each pull can renew it.
func (o *Outbox) deliver(ctx context.Context, link *bus.AgentLink, records [][]byte, patience *atomic.Pointer[time.Timer]) ([]bus.Verdict, error) {
	defer o.offer("", nil)
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	timer := time.AfterFunc(deliveryPatience, giveUp)
	defer timer.Stop()
	patience.Store(timer)
	return bus.OpDeliver.Call(ctx, link, bus.Delivery{Instance: o.options.Instance, Records: records})
}

// obey settles the records that were stored or refused for good, and says why any other is kept.
func (o *Outbox) obey(items []*Item, verdicts []bus.Verdict) (throttled bool, err error) {
	if len(verdicts) != len(items) {
		return false, fmt.Errorf("got %d verdicts for %d records", len(verdicts), len(items))
	}
	for i, verdict := range verdicts {
		switch item := items[i]; verdict.Fate {
		case bus.Stored:
			o.settle(item)
		case bus.Rejected:
			o.options.Log.Error().Msgf("a controller refused %s for good: %s", describe(item), verdict.Reason)
			o.settle(item)
		case bus.Throttled:
			throttled = true
		default:
			err = fmt.Errorf("the controller cannot store them now: %s", verdict.Reason)
		}
	}
	return throttled, err
}

func describe(item *Item) string {
	if item.kind == jobs.KindEvent || item.jid == "" {
		return "an event"
	}
	return fmt.Sprintf("the %s of job %s", item.kind, item.jid)
}
