package history

import (
	"context"
	"time"

	"github.com/brinemesh/brine/internal/protocol/bus"
)

// slowestUpload is how long the chunks of a blob may wait for the entry that names it, while there is room.
const slowestUpload = 6 * time.Hour

// orphanSweep is one round of the search for blobs that no entry names, such as an upload that was given up.
type orphanSweep struct {
	// Blobs is how far the blobs' stream went at the Uptime At.
	Blobs uint64        `json:"blobs"`
	At    time.Duration `json:"at"`
	// Log is a position by which every entry that names one of them was stored, or zero until that is known.
	Log uint64 `json:"log,omitempty"`
}

// sweepOrphans takes the round one step further, if it can.
func (t *Trimmer) sweepOrphans(ctx context.Context, known retentionRecord) error {
	store, round := t.DiskQuota.store, known.Orphans
	wait := slowestUpload
	if t.DiskQuota.AtCap() {
		wait = bus.BlobTimeout // no upload goes on at the cap
	}

	// A round notes how far the blobs go, waits for their uploads to end, notes how far the log goes, and sweeps once
	// the trimmer has read that far and so knows every blob that is named.
	switch {
	case round.Blobs == 0:
		position, err := store.Blobs.Position(ctx)
		if err != nil || position == 0 {
			return err
		}
		round = orphanSweep{Blobs: position, At: known.Uptime + longestTick}
	case round.Log == 0 && known.Uptime-round.At > wait:
		log, err := store.Log.Info(ctx)
		if err != nil {
			return err
		}
		round.Log = max(log.State.LastSeq, 1)
	case round.Log > 0 && round.Log <= t.contents.through:
		if err := store.Blobs.Sweep(ctx, round.Blobs, t.contents.blobs()); err != nil {
			return err
		}
		round = orphanSweep{}
	default:
		return nil
	}

	_, err := retentionBucket(store).Change(ctx, bus.RetentionKey, func(a *retentionRecord) bool {
		current := a.Orphans == known.Orphans
		a.Orphans = round
		return current
	})
	return err
}
