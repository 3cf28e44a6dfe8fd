// Package forward gives the ledger's events to the returners that event_return and master_job_cache name.
//
// Each returner has a cursor in brine_cursors, which one controller at a time owns, and gets its events in the ledger's
// order. The cursor moves after the returner has taken the events, so none is lost over a restart. Only a crash between
// those two steps repeats events.
//
// A returner that fails is tried until it works, and holds up no other. It keeps the history from being trimmed, until
// that reaches history_max_bytes: then it misses events, and that is put on record.
package forward

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/controller/internal/access"
	"github.com/brinemesh/brine/controller/internal/history"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/returner"
)

// claimEvery is how often a controller looks whether a cursor has lost its owner.
const claimEvery = 500 * time.Millisecond

// Options configure a Forwarder.
type Options struct {
	// Name is the controller's.
	Name      string
	Settings  config.JobRecords
	Store     *bus.Store
	Ledger    *jobs.Ledger
	Leases    *bus.Leases
	Returners *returner.Set
	Log       zerolog.Logger
}

// Forwarder is safe for concurrent use.
type Forwarder struct {
	Options
	cursors *bus.Bucket[cursor]
	feeds   []*feed
}

// cursor is what a feed's owner leaves to a successor.
type cursor struct {
	history.Cursor
	Owner string `json:"owner,omitempty"`
	// Passed is how many entries of the message at Keep are done. So is all that precedes it.
	Passed int `json:"passed,omitempty"`
}

// feed is one returner, and what it gets.
type feed struct {
	setting, returner string
	wants             func(e *jobs.Entry, tag string) bool
	// check fails if there is no such returner.
	check func(ctx context.Context, returner string) error
	// send returns how many of the events the returner has taken.
	send func(ctx context.Context, returner string, events []*value.Dict) (int, error)
	// Events wait until there are queue of them, or for wait if that is not zero.
	queue int
	wait  time.Duration

	failure atomic.Pointer[string]
}

// follower is the feed's name among those who follow the ledger, in which a dot has a meaning.
func (f *feed) follower() string { return f.setting + ":" + strings.ReplaceAll(f.returner, ".", "_") }

// New makes no request.
func New(options Options) *Forwarder {
	f := &Forwarder{Options: options, cursors: bus.OpenBucket[cursor](options.Store, bus.Cursors)}
	settings := f.Settings

	for _, name := range settings.ForEvents() {
		f.feeds = append(f.feeds, &feed{
			setting: "event_return", returner: name, wants: f.isListed,
			check: f.Returners.CheckForEvents, send: f.Returners.SendEvents,
			queue: settings.EventReturnQueue, wait: settings.EventReturnWait,
		})
	}
	if name := settings.ForJobs(); name != "" {
		f.feeds = append(f.feeds, &feed{
			setting: "master_job_cache", returner: name, wants: isCached,
			check: f.Returners.CheckForReturns, send: f.sendToCache,
		})
	}
	return f
}

func (f *Forwarder) isListed(_ *jobs.Entry, tag string) bool {
	matches := func(pattern string) bool { return glob.Match(pattern, tag) }
	allowed, denied := f.Settings.EventReturnWhitelist, f.Settings.EventReturnBlacklist
	return (len(allowed) == 0 || slices.ContainsFunc(allowed, matches)) && !slices.ContainsFunc(denied, matches)
}

func isCached(e *jobs.Entry, _ string) bool {
	return e.Kind == jobs.KindJob || e.Kind == jobs.KindReturn && !e.Transient
}

func (f *Forwarder) sendToCache(ctx context.Context, name string, events []*value.Dict) (int, error) {
	for i, event := range events {
		data, _ := event.At("data").(*value.Dict)
		send := f.Returners.SendJob
		if data.Has("return") {
			send = f.Returners.SendReturn
		}
		if data.Has("return") && !data.Has("id") { // a runner's
			data.Set("id", value.Str(f.Returners.Env.ID))
		}
		if err := send(ctx, name, data); err != nil {
			return i, err
		}
	}

	return len(events), nil
}

// Followers returns the names of the cursors, for this controller's lease.
func (f *Forwarder) Followers() (names []string) {
	for _, feed := range f.feeds {
		names = append(names, feed.follower())
	}
	return names
}

// Problems names the returners that fail here, for `brine status`.
func (f *Forwarder) Problems() (problems []string) {
	for _, feed := range f.feeds {
		if failure := feed.failure.Load(); failure != nil {
			problems = append(problems, fmt.Sprintf("%s: the returner %s %s%.300s",
				feed.setting, feed.returner, access.ReturnerProblem, *failure))
		}
	}
	return problems
}

// Begin puts the cursors that are new to the mesh at the present.
// Call it before the controller admits agents, so that their first events count.
func (f *Forwarder) Begin(ctx context.Context) error {
	for _, feed := range f.feeds {
		log, err := f.Store.Log.Info(ctx)
		if err != nil {
			return err
		}

		_, err = f.cursors.Change(ctx, feed.follower(), func(c *cursor) bool {
			if c.Keep > 0 && c.Keep <= log.State.LastSeq+1 {
				return false
			}
			*c = cursor{Cursor: history.Cursor{Keep: log.State.LastSeq + 1, Yields: true}}
			return true
		})
		if err != nil {
			return err
		}
	}

	return nil
}

// Run serves each feed whenever its cursor falls to this controller, until the term ends.
func (f *Forwarder) Run(term context.Context) {
	var feeds sync.WaitGroup
	for _, feed := range f.feeds {
		feeds.Go(func() {
			for {
				if err := f.serve(term, feed); err != nil && term.Err() == nil {
					f.Log.Debug().Err(err).Str("returner", feed.returner).Msg("forwarding is interrupted, and will go on")
				}
				if !retry.Pause(term, claimEvery) {
					return
				}
			}
		})
	}
	feeds.Wait()
}

// serve returns at once if the cursor is another controller's.
func (f *Forwarder) serve(term context.Context, feed *feed) error {
	defer feed.failure.Store(nil)

	stored, err := f.cursors.Get(term, feed.follower())
	if err != nil {
		return err
	}
	if stored.Value.Keep == 0 {
		return f.Begin(term)
	}

	if owner := stored.Value.Owner; owner != f.Name && f.Leases.Follows(owner, feed.follower()) {
		return nil
	}

	// The write goes by revision, so only one controller wins the cursor.
	stored.Value.Owner = f.Name
	stored, err = f.cursors.Put(term, stored)
	if err != nil {
		return err
	}
	return (&ownership{Forwarder: f, feed: feed, stored: stored}).run(term)
}
