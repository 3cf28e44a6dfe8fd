package intake

import (
	"context"
	"hash/maphash"
	"slices"
	"sync"

	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// slowDelivery is the size from which a delivery may take a slow line so long that its sender gives up on the verdicts.
const slowDelivery = 8 << 10

// repeats knows the records that were stored of each sender's last slow delivery. A sender that does not get
// its verdicts sends them again. Readers would drop the repeats, but those would fill the history.
// The zero value is ready, and safe for concurrent use.
type repeats struct {
	// stored holds, by sender, the sorted hashes of the records.
	stored sync.Map
}

var repeatSeed = maphash.MakeSeed()

func (r *repeats) has(sender string, record []byte) bool {
	found, _ := r.stored.Load(sender)
	hashes, ok := found.([]uint64)
	if ok {
		_, ok = slices.BinarySearch(hashes, maphash.Bytes(repeatSeed, record))
	}
	return ok
}

func (r *repeats) keep(sender string, records [][]byte) {
	hashes := make([]uint64, len(records))
	for i, record := range records {
		hashes[i] = maphash.Bytes(repeatSeed, record)
	}
	slices.Sort(hashes)
	r.stored.Store(sender, hashes)
}

// batch is what is accepted of one delivery.
type batch struct {
	// entries are still to be stored. records are theirs, and the repeats.
	entries []jobs.Entry
	records [][]byte
	// bytes is about what they took on the line.
	bytes int
}

func (b *batch) add(record []byte, entry jobs.Entry) {
	b.entries, b.records = append(b.entries, entry), append(b.records, record)
	b.bytes += max(len(record), len(entry.Data), entry.Size)
}

func (b *batch) addRepeat(record []byte) {
	b.records = append(b.records, record)
	b.bytes += len(record)
}

func (in *Intake) store(ctx context.Context, sender string, taken batch) error {
	if len(taken.entries) == 0 {
		return nil
	}
	if err := in.Ledger.Append(ctx, taken.entries); err != nil {
		return err
	}
	if taken.bytes >= slowDelivery {
		in.repeats.keep(sender, taken.records)
	}
	return nil
}
