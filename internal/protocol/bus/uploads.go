package bus

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/brinemesh/brine/internal/host/retry"
)

const (
	// uploadStall is how long uploads may go without a confirmation, beyond the time that their bytes need.
	uploadStall = 10 * time.Second
	// slowestUpload is 64 kbit/s, in bytes.
	slowestUpload = 8000
)

var errUploadStalled = Errorf(Unknown, "the store did not confirm an upload")

// uploads cancels a connection's uploads once they stall. NATS repeats neither a message nor its confirmation, so one
// that a failing server has dropped would otherwise be awaited for all of BlobTimeout.
type uploads struct {
	// unconfirmed counts the bytes of all that are under way, since they share a line.
	unconfirmed atomic.Int64
	confirmed   atomic.Uint64
}

// watch runs one upload of data.
func (u *uploads) watch(ctx context.Context, data io.Reader, upload func(context.Context, io.Reader) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		if u.awaitStall(ctx) {
			cancel(errUploadStalled)
		}
	}()

	counter := &byteCounter{total: &u.unconfirmed}
	err := upload(ctx, io.TeeReader(data, counter))
	u.unconfirmed.Add(-counter.own)

	if err == nil {
		u.confirmed.Add(1)
	} else if errors.Is(context.Cause(ctx), errUploadStalled) {
		return errUploadStalled
	}
	return err
}

// awaitStall reports false if ctx ends first.
func (u *uploads) awaitStall(ctx context.Context) bool {
	confirmed, since := u.confirmed.Load(), time.Now()
	for retry.Pause(ctx, time.Second) {
		if now := u.confirmed.Load(); now != confirmed {
			confirmed, since = now, time.Now()
		}

		crossing := time.Duration(u.unconfirmed.Load()/slowestUpload) * time.Second
		if time.Since(since) > uploadStall+crossing {
			return true
		}
	}
	return false
}

// byteCounter adds what is written to its own count, and to a shared one.
type byteCounter struct {
	own   int64
	total *atomic.Int64
}

func (c *byteCounter) Write(p []byte) (int, error) {
	c.own += int64(len(p))
	c.total.Add(int64(len(p)))
	return len(p), nil
}
