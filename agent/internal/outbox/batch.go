package outbox

import (
	"os"
	"path/filepath"
	"time"

	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const (
	maxBatchRecords = 256
	// maxOvertaking is the largest record that may overtake. It takes a line of 64 kbit/s two seconds.
	maxOvertaking = 16 << 10
)

// selection says which records may go into a delivery.
type selection struct {
	// fits is how many bytes the line takes at once.
	fits                   int
	returnsOnly, smallOnly bool
}

// orderKey names the records that keep their order: those of one job of a
// controller's, or, if it is empty, events and the agent's own runs.
func (item *Item) orderKey() jobs.ID {
	if item.kind == jobs.KindEvent || item.kind == beaconKind || item.jid.IsRun() {
		return ""
	}
	return item.jid
}

// nextBatch claims the oldest records that the line takes at once, until they are released.
// One that is larger goes alone, and its data is only announced, for the controller to pull.
func (o *Outbox) nextBatch(wanted selection) (items []*Item, delivery bus.Delivery) {
	delivery = bus.Delivery{Instance: o.options.Instance, Paced: true}
	inline := min(wanted.fits, bus.MaxInline)
	if wanted.smallOnly {
		inline = maxOvertaking
	}

	for _, item := range o.claim(wanted, inline) {
		entry, ok := o.load(item)
		if !ok {
			item.readAt = time.Now().Add(lastRetry)
			o.release([]*Item{item})
			continue
		}

		record := *entry
		if len(entry.Data) > inline {
			record.Data, record.Size, record.Blob = nil, len(entry.Data), item.name
			delivery.First = o.makePullable(item, entry.Data)
		}
		items = append(items, item)
		delivery.Records = append(delivery.Records, bus.Encode(record))
	}
	return items, delivery
}

// claim marks the items for one delivery as being sent. One of over inline bytes is claimed alone.
func (o *Outbox) claim(wanted selection, inline int) (items []*Item) {
	o.mu.Lock()
	defer o.mu.Unlock()

	room := int64(min(wanted.fits, bus.ChunkSize))
	waiting, now := map[jobs.ID]bool{}, time.Now()
	for _, item := range o.queue {
		large := item.size > int64(inline)
		switch {
		case item.sending, large && wanted.smallOnly:
			waiting[item.orderKey()] = true
			continue
		case item.newer, item.readAt.After(now), waiting[item.orderKey()]:
			continue
		case wanted.returnsOnly && (!item.settlesJob() || item.jid.IsRun()):
			continue
		case len(items) > 0 && (large || item.size > room):
			return items
		}

		item.sending = true
		items = append(items, item)
		room -= item.size
		if large || len(items) == maxBatchRecords {
			break
		}
	}
	return items
}

// release ends the sending of some items, whatever has become of them.
func (o *Outbox) release(items []*Item) {
	o.mu.Lock()
	defer o.mu.Unlock()

	for _, item := range items {
		item.sending = false
		if item.name == o.pullableName {
			o.pullableName, o.pullableData = "", nil
		}
	}
}

// makePullable lets an item's data be pulled, and reports whether no process has made it pullable before.
func (o *Outbox) makePullable(item *Item, data []byte) (first bool) {
	o.mu.Lock()
	defer o.mu.Unlock()

	o.pullableName, o.pullableData = item.name, data
	first, item.fresh = item.fresh, false
	return first
}

func (o *Outbox) chunk(chunk bus.Chunk) ([]byte, error) {
	o.mu.Lock()
	defer o.mu.Unlock()

	if chunk.Name != o.pullableName {
		return nil, bus.Errorf(bus.NotFound, "the record is no longer being sent")
	}

	_ = os.Chtimes(filepath.Join(o.options.Dir, chunk.Name), time.Time{}, time.Now()) // it may be in memory only
	return chunk.Of(o.pullableData), nil
}
