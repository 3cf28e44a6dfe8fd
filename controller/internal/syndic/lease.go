package syndic

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"time"

	"github.com/brinemesh/brine/controller/internal/history"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

// Follower is the syndic's name among the followers of the ledger.
const Follower = "syndic"

// A holder stops once validity has passed since its last renewal began. The
// others take over after seeing no renewal for longer, so no clocks are compared.
// Two at once would only repeat orders and records, which is harmless.
const (
	renewEvery = time.Second
	validity   = 8 * time.Second
)

// cursor is the syndic's record in brine_cursors, and also its lease. Keep is the first position not yet sent.
type cursor struct {
	history.Cursor
	// Holder is empty once the last one has left.
	Holder  string    `json:"holder,omitempty"`
	Renewed time.Time `json:"renewed,omitzero"`
	Trouble string    `json:"trouble,omitempty"`
}

// Begin puts the cursor of a mesh that has just become a site at the present.
// A controller calls it before it admits agents, so that nothing is missed however late the syndic starts.
func Begin(ctx context.Context, store *bus.Store) error {
	last, err := store.Log.Last(ctx, "")
	if err != nil {
		return err
	}

	_, err = bus.OpenBucket[cursor](store, bus.Cursors).Change(ctx, Follower, func(c *cursor) bool {
		fresh := c.Keep == 0
		c.Keep = last.Seq + 1
		return fresh
	})
	return err
}

// Problem says why a site's link to the higher mesh is down, or nothing.
func Problem(ctx context.Context, store *bus.Store) string {
	stored, err := bus.OpenBucket[cursor](store, bus.Cursors).Get(ctx, Follower)
	switch {
	case err != nil:
		return err.Error()
	case stored.Value.Holder == "" || time.Since(stored.Value.Renewed) > 2*validity:
		return "`brine syndic` is not running"
	}
	return stored.Value.Trouble
}

// linkLease is the right to the site's link.
type linkLease struct {
	bucket *bus.Bucket[cursor]
	// name is the same after a restart, which therefore does not wait.
	name string
	// sent is the last position of the ledger that the higher mesh has.
	sent        atomic.Uint64
	linked      atomic.Bool
	lastFailure atomic.Pointer[string]

	// seen is another holder's last revision, and seenAt when it appeared.
	seen    uint64
	seenAt  time.Time
	renewed time.Time
}

func newLinkLease(store *bus.Store, dataDir string) *linkLease {
	host, _ := os.Hostname()
	return &linkLease{bucket: bus.OpenBucket[cursor](store, bus.Cursors), name: host + ":" + dataDir}
}

// take reports whether the lease was free, and is now this syndic's.
func (l *linkLease) take(ctx context.Context) (bool, error) {
	began := time.Now()
	stored, err := l.bucket.Get(ctx, Follower)
	if err != nil {
		return false, err
	}
	if stored.Revision != l.seen {
		l.seen, l.seenAt = stored.Revision, time.Now()
	}

	c := &stored.Value
	if c.Holder != "" && c.Holder != l.name && time.Since(l.seenAt) < validity+renewEvery {
		return false, nil
	}
	if c.Keep == 0 {
		return false, errors.New("the site has no cursor for a syndic: set syndic_master on its controllers, " +
			"and restart them")
	}

	c.Holder, c.Renewed, c.Trouble = l.name, time.Now().UTC(), "it is connecting"
	if _, err := l.bucket.Put(ctx, stored); bus.CodeOf(err) == bus.Conflict {
		return false, nil
	} else if err != nil {
		return false, err
	}

	l.sent.Store(c.Keep - 1)
	l.renewed = began
	return true, nil
}

var errLeaseTaken = errors.New("another has taken it")

// keep renews the lease and stores the cursor, until it cannot.
func (l *linkLease) keep(ctx context.Context, trouble func(context.Context) string) error {
	for retry.Pause(ctx, renewEvery) {
		began := time.Now()
		renewing, cancel := context.WithDeadline(ctx, l.renewed.Add(validity))
		err := l.write(renewing, l.name, trouble(ctx))
		expired := renewing.Err() != nil
		cancel()
		if err == nil {
			l.renewed = began
		} else if expired || errors.Is(err, errLeaseTaken) {
			return err
		}
	}

	return ctx.Err()
}

func (l *linkLease) write(ctx context.Context, holder, trouble string) error {
	held := false
	_, err := l.bucket.Change(ctx, Follower, func(c *cursor) bool {
		held = c.Holder == l.name
		c.Keep, c.Holder, c.Renewed, c.Trouble = max(c.Keep, l.sent.Load()+1), holder, time.Now().UTC(), trouble
		return held
	})
	if err == nil && !held {
		return errLeaseTaken
	}
	return err
}

// leave lets another syndic take over at once.
func (l *linkLease) leave(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), renewEvery)
	defer cancel()
	_ = l.write(ctx, "", "") // otherwise it runs out
}
