package intake

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const (
	// maxUploads bounds the blobs that are being pulled, each of which takes a few chunks of memory.
	// It is far more than a controller can write at once, since slow lines keep theirs for minutes.
	maxUploads = 256
	// maxUploadsPerAgent leaves room for `brine call` beside the daemon.
	maxUploadsPerAgent = 2
	// stalledAfter is how long an upload may bring nothing before a new offer of its record takes its place.
	stalledAfter = 3 * time.Second
)

var (
	errUnderWay       = errors.New("the record is being pulled already")
	errTooManyUploads = fmt.Errorf("the controller takes %d large records at once, and %d from each agent", maxUploads,
		maxUploadsPerAgent)
)

// upload is the pulling of one record's data.
type upload struct {
	// progressed is when the last piece came.
	progressed atomic.Pointer[time.Time]
	stop       context.CancelFunc
	done       chan struct{}
}

// blobName is the same for each offer of a record, whichever process makes it to whichever controller.
func blobName(sender string, e *jobs.Entry) string {
	sum := sha256.Sum256(bus.Encode([]any{sender, e.Agent, e.Instance, e.Seq, e.Kind, e.JID, e.Blob, e.Size}))
	return hex.EncodeToString(sum[:16])
}

// fetch pulls the data that an entry only offers, from where any earlier attempt
// left off. It leaves the entry with the data, or with the name of its blob.
func (in *Intake) fetch(ctx context.Context, sender string, delivery bus.Delivery, entry *jobs.Entry) error {
	name, isBlob := blobName(sender, entry), entry.Size > bus.MaxInline
	if isBlob {
		if !in.countBlob(sender) {
			return errTooManyUploads
		}
		defer in.uncountBlob(sender)
	}

	pulling, stop := context.WithCancel(ctx)
	defer stop()

	current := &upload{stop: stop, done: make(chan struct{})}
	if err := in.claim(ctx, name, current, delivery.Paced); err != nil {
		return err
	}
	defer in.unclaim(name, current)

	draft, err := in.openDraft(ctx, name, delivery.First)
	if err != nil {
		return err
	}

	checkQuota := func() error {
		if isBlob {
			return in.DiskQuota.Check()
		}
		return nil // at the size cap a small return is still stored
	}
	if err := checkQuota(); err != nil {
		return err
	}

	var refused error
	err = in.Hub.PullRecord(pulling, sender, delivery, entry.Blob, draft.Size(), entry.Size, func(piece []byte) error {
		current.progressed.Store(new(time.Now()))
		refused = checkQuota()
		if refused == nil {
			refused = draft.Add(ctx, piece)
		}
		return refused
	})
	if err != nil && refused == nil {
		_ = draft.Save(ctx) // otherwise that much is pulled again
	}
	if err != nil {
		return err
	}

	if isBlob {
		entry.Blob = name
		return draft.Finish(ctx)
	}
	entry.Size, entry.Blob = 0, ""
	entry.Data, err = draft.Take(ctx)
	return err
}

func (in *Intake) openDraft(ctx context.Context, name string, first bool) (*bus.Draft, error) {
	if first {
		return in.Blobs.NewDraft(name), nil
	}
	return in.Blobs.OpenDraft(ctx, name)
}

// claim makes an upload the only one of its record on this controller. It waits a moment for one that
// is under way, and then, if it may, replaces one that has stalled, as it does when its link is gone.
func (in *Intake) claim(ctx context.Context, name string, next *upload, mayReplace bool) error {
	for {
		next.progressed.Store(new(time.Now()))
		found, taken := in.uploads.LoadOrStore(name, next)
		if !taken {
			return nil
		}
		earlier, _ := found.(*upload)

		wait := stalledAfter
		if mayReplace {
			wait -= time.Since(*earlier.progressed.Load())
		}
		select {
		case <-earlier.done:
			continue
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}

		if !mayReplace || time.Since(*earlier.progressed.Load()) < stalledAfter {
			return errUnderWay
		}
		earlier.stop()
		<-earlier.done
	}
}

func (in *Intake) unclaim(name string, ended *upload) {
	in.uploads.Delete(name)
	close(ended.done)
}

// countBlob reports false if there is no room for one more blob of a sender's.
func (in *Intake) countBlob(sender string) bool {
	in.mu.Lock()
	defer in.mu.Unlock()

	if in.blobsOf[sender] == maxUploadsPerAgent || in.blobs == maxUploads {
		return false
	}
	in.blobsOf[sender]++
	in.blobs++
	return true
}

func (in *Intake) uncountBlob(sender string) {
	in.mu.Lock()
	defer in.mu.Unlock()

	in.blobs--
	in.blobsOf[sender]--
	if in.blobsOf[sender] == 0 {
		delete(in.blobsOf, sender)
	}
}
