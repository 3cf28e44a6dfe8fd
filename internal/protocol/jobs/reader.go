package jobs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/protocol/bus"
)

const (
	// ownPrefix starts the instance of an entry that a controller wrote. No agent's may have it.
	ownPrefix   = "@"
	maxInstance = 64
	// forgetSourcesAfter is how long a reader remembers a source that has gone quiet.
	forgetSourcesAfter = 7 * 24 * time.Hour
)

// CheckInstance says why an agent may not use a text as its instance id, or returns nil.
func CheckInstance(instance string) error {
	if len(instance) > maxInstance || bus.Token(instance) != instance {
		return fmt.Errorf("an instance id has 1 to %d letters and digits", maxInstance)
	}
	return nil
}

// Reader yields the ledger's entries in order, and only the first of each (agent, instance, sequence). It is not safe
// for concurrent use.
type Reader struct {
	cursor   cursor
	dedup    deduplicator
	position uint64
}

// Follow reads one job's entries from their start, or with an empty id the whole
// ledger after a position.
func (l *Ledger) Follow(id ID, after uint64) (*Reader, error) {
	cursor, err := l.origin.follow(id, after)
	return &Reader{cursor: cursor}, err
}

// followJob never takes a missing id to mean the whole ledger.
func (l *Ledger) followJob(id ID) (*Reader, error) {
	if err := id.Check(); err != nil {
		return nil, bus.Errorf(bus.NotFound, "%v", err)
	}
	return l.Follow(id, 0)
}

// Close frees the reader.
func (r *Reader) Close() { r.cursor.Close() }

// Each passes on the next entries, or none once wait has passed. It fails only
// if take does, ctx ends or the connection is closed.
func (r *Reader) Each(ctx context.Context, wait time.Duration, take func(Entry) error) error {
	messages, err := r.cursor.Next(ctx, wait)
	for _, m := range messages {
		if err := r.pass(m, take); err != nil {
			return err
		}
	}
	return err
}

func (r *Reader) pass(m bus.Message, take func(Entry) error) error {
	r.position = m.Seq
	for _, entry := range r.dedup.newEntries(m) {
		if err := take(entry); err != nil {
			return err
		}
	}
	return nil
}

// CatchUp passes on every entry that was stored before the call.
func (r *Reader) CatchUp(ctx context.Context, take func(Entry) error) error {
	// Only a failure of the store is tried again, never one of take.
	var failure error
	err := retryThroughElection(ctx, func() error {
		err := r.cursor.CatchUp(ctx, func(m bus.Message) error {
			failure = r.pass(m, take)
			return failure
		})
		if failure != nil {
			return nil
		}
		return err
	})

	if failure != nil {
		return failure
	}
	return err
}

// deduplicator remembers which sequence numbers of each source have been read.
type deduplicator struct {
	sources map[source]*seqSet
	swept   time.Time
	// now moves with the stamps of the messages, the last of which was stamp.
	now, stamp time.Time
}

// advance moves now on by an hour at most, so a leader whose clock is wrong makes the reader forget nothing.
func (f *deduplicator) advance(stamp time.Time) {
	if f.stamp.IsZero() {
		f.now, f.stamp = cmp.Or(f.swept, stamp), stamp
	}

	step := min(max(stamp.Sub(f.stamp), 0), time.Hour)
	f.now, f.stamp = f.now.Add(step), stamp
}

type source struct{ agent, instance string }

// seqSet holds sorted, separate spans. A source counts up, so they are few.
type seqSet struct {
	spans []span
	heard time.Time
}

type span struct{ first, last uint64 }

// maxSpans bounds what a source that skips numbers can make a reader remember.
const maxSpans = 1024

// newEntries returns the entries of a message that have not been read before.
func (f *deduplicator) newEntries(m bus.Message) []Entry {
	if f.sources == nil {
		f.sources = map[source]*seqSet{}
	}

	f.advance(m.Time)
	if f.now.Sub(f.swept) > time.Hour {
		f.swept = f.now
		for key, seen := range f.sources {
			if f.now.Sub(seen.heard) > forgetSourcesAfter {
				delete(f.sources, key)
			}
		}
	}

	return slices.DeleteFunc(unpack(m), func(e Entry) bool {
		if e.Instance == "" {
			return false
		}

		// A controller numbers its entries in one series, whichever agents they are about.
		key := source{e.Agent, e.Instance}
		if strings.HasPrefix(e.Instance, ownPrefix) {
			key.agent = ""
		}

		seen := f.sources[key]
		if seen == nil {
			seen = &seqSet{}
			f.sources[key] = seen
		}

		seen.heard = f.now
		return !seen.add(e.Seq)
	})
}

// add reports whether n is new.
func (s *seqSet) add(n uint64) bool {
	i, found := slices.BinarySearchFunc(s.spans, n, func(in span, n uint64) int {
		switch {
		case in.last < n:
			return -1
		case in.first > n:
			return 1
		}
		return 0
	})
	if found {
		return false
	}

	// n may close the gap to the span before it, the one after it, or both.
	joined, from, to := span{n, n}, i, i
	if i > 0 && s.spans[i-1].last+1 == n {
		joined.first, from = s.spans[i-1].first, i-1
	}
	if i < len(s.spans) && s.spans[i].first-1 == n {
		joined.last, to = s.spans[i].last, i+1
	}

	s.spans = slices.Replace(s.spans, from, to, joined)
	if len(s.spans) > maxSpans {
		s.spans = slices.Delete(s.spans, 0, 1)
	}
	return true
}
