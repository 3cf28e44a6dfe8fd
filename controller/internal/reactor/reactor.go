// Package reactor starts the jobs that reaction files ask for, once for each event in a cluster.
//
// One controller at a time owns the cursor, a record in brine_cursors. It reads
// the ledger and queues each event in the lane of each file that it matches.
// Lanes run side by side, so no file waits for another. A lane renders some
// events, commits their jobs with ids and its own place by revision, and only
// then submits them. A successor submits what was committed again, which
// attaches to the same jobs, and renders the rest. So a template may be rendered
// twice for an event, and only one of the renders ever starts a job.
//
// A file sees its events in the ledger's order. One that is slow holds up the reading of events while it
// still makes progress. Once it has stalled and its backlog is full, its further events are dropped and reported.
package reactor

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/sls/reaction"
)

const (
	// Follower is the reactor's name among those who follow the ledger.
	Follower = "reactor"
	// claimEvery is how often a controller looks whether the cursor has lost its owner.
	claimEvery = 500 * time.Millisecond
	// warnAfter is how long the store may fail before that is logged. An election is shorter.
	warnAfter = 10 * time.Second
)

// Options configure a Reactor.
type Options struct {
	// Name is the controller's.
	Name string
	// Setting is the reactor setting, or nil if there is none.
	Setting value.Value
	Store   *bus.Store
	Ledger  *jobs.Ledger
	Leases  *bus.Leases
	// Env returns what templates reach, with the state tree being served.
	Env    func(context.Context) (*function.Env, error)
	Submit func(context.Context, jobs.Submission) error
	// BesideSalt reports whether events are to pass without a reaction, now and later.
	BesideSalt func() bool
	Log        zerolog.Logger
}

// Reactor is safe for concurrent use.
type Reactor struct {
	Options
	cursor   *bus.Bucket[cursor]
	changes  *bus.Bucket[changes]
	problems problems
	// configured is the setting as it was last read, by New and then by the cursor's owner.
	configured reaction.Rules
}

// New fails if the setting cannot be read. It makes no request.
func New(options Options) (r *Reactor, err error) {
	r = &Reactor{
		Options: options, cursor: bus.OpenBucket[cursor](options.Store, bus.Cursors),
		changes: bus.OpenBucket[changes](options.Store, bus.Cursors),
	}
	r.configured, err = reaction.ReadRules(r.Setting)
	return r, err
}

// Enabled reports whether this controller has a reactor setting, even an empty one.
func (r *Reactor) Enabled() bool { return r.Setting != nil }

// Begin puts the cursor of a reactor that is new to the mesh at the present.
// Call it before the controller admits agents, so that their first events count.
func (r *Reactor) Begin(ctx context.Context) error {
	if !r.Enabled() {
		return nil
	}

	last, err := r.Store.Log.Last(ctx, "")
	if err != nil {
		return err
	}

	_, err = r.cursor.Change(ctx, Follower, func(c *cursor) bool {
		if c.Keep > 0 {
			return false
		}
		c.Keep, c.Read, c.SnapshotAt = max(last.Seq, 1), last.Seq, last.Seq
		return true
	})
	return err
}

// Run reacts whenever the cursor falls to this controller, until the term ends.
func (r *Reactor) Run(term context.Context) {
	var notice daemon.Notice
	for lastSuccess := time.Now(); r.Enabled(); {
		stored, mine, err := r.claim(term)
		if err == nil && mine {
			began := time.Now()
			err = newOwnership(r, stored).run(term)
			if time.Since(began) > warnAfter {
				lastSuccess = time.Now()
			}
		}
		if err == nil {
			lastSuccess = time.Now()
		} else if term.Err() == nil && time.Since(lastSuccess) > warnAfter && notice.Fresh(err.Error()) {
			r.Log.Warn().Err(err).Msg("the reactor is interrupted, and will go on from where it was")
		}
		if !retry.Pause(term, claimEvery) {
			return
		}
	}
}

func (r *Reactor) claim(ctx context.Context) (stored bus.Record[cursor], mine bool, err error) {
	stored, err = r.cursor.Get(ctx, Follower)
	if err != nil {
		return stored, false, err
	}
	if stored.Value.Keep == 0 {
		return stored, false, r.Begin(ctx)
	}

	owner := stored.Value.Owner
	if owner != r.Name && r.Leases.Follows(owner, Follower) {
		return stored, false, nil
	}

	stored.Value.Owner = r.Name
	stored, err = r.cursor.Put(ctx, stored)
	if err == nil && owner != r.Name && owner != "" {
		r.Log.Info().Str("from", owner).Msg("adopted the reactor")
	}
	return stored, err == nil, err
}
