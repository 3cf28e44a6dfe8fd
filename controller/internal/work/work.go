// Package work is the one mechanism for work that a controller owns.
//
// A piece of work is a record in brine_work for as long as it is unfinished. Its
// owner commits each decision by revision before acting on it, so an owner that
// has been deposed can only repeat what its successor knows of. Work whose
// owner's lease has run out is adopted, and a Handler cannot tell that from a
// first start: it always begins from what is stored.
//
// Each piece of work runs in a goroutine of its own, and at most once at a time on one controller.
package work

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

// adoptEvery is how often a controller looks for work without a living owner.
const adoptEvery = 500 * time.Millisecond

// Kind selects the Handler of a piece of work.
type Kind string

// Record is what brine_work holds. Its key is a job id, and history is never trimmed past that job.
type Record struct {
	Kind    Kind      `json:"kind"`
	Owner   string    `json:"owner"`
	Created time.Time `json:"created"`
	// Claimed is drawn anew for each claim, so that an owner can tell its own writes.
	Claimed string `json:"claimed,omitempty"`
	// Paused work is nobody's until it is resumed.
	Paused bool `json:"paused,omitempty"`
	// Restored work came from a backup, and may have gone further than State says.
	Restored bool `json:"restored,omitempty"`
	// State is the Handler's.
	State json.RawMessage `json:"state,omitempty"`
}

// Paused returns a stored record with Paused and Restored set, and all else kept.
func Paused(stored []byte) ([]byte, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(stored, &fields); err != nil || fields == nil {
		return nil, fmt.Errorf("a record of unfinished work cannot be read: %w", err)
	}
	fields["paused"], fields["restored"] = json.RawMessage("true"), json.RawMessage("true")
	return json.Marshal(fields)
}

// Handler does a piece of work, and returns nil once it is finished for good.
// After an error the work is taken up again, here or elsewhere. ctx ends with the lease.
type Handler func(ctx context.Context, claim *Claim) error

// Claim is the ownership of one piece of work. It is for one goroutine.
type Claim struct {
	bucket *bus.Bucket[Record]
	stored bus.Record[Record]
	term   uint64
}

// Term is greater for each later claim of the same work.
func (c *Claim) Term() uint64 { return c.term }

// HasState reports whether anything has been committed.
func (c *Claim) HasState() bool { return c.stored.Value.State != nil }

// ID returns the work's key.
func (c *Claim) ID() string { return c.stored.Key }

// Created returns when the work was first claimed, by anyone.
func (c *Claim) Created() time.Time { return c.stored.Value.Created }

// Restored reports whether the work came from a backup, which lacks whatever was committed later.
func (c *Claim) Restored() bool { return c.stored.Value.Restored }

// State returns what was last committed, or the zero State.
func State[State any](c *Claim) (state State, err error) {
	if raw := c.stored.Value.State; raw != nil {
		err = json.Unmarshal(raw, &state)
	}
	return state, err
}

// Commit stores a decision. Act on it only if there is no error: the work may have a new owner.
func Commit[State any](ctx context.Context, c *Claim, state State) (err error) {
	c.stored.Value.State, err = json.Marshal(state)
	if err == nil {
		c.stored, err = c.bucket.Put(ctx, c.stored)
	}
	return err
}

// CommitWithRetry is Commit, repeated through an election. It fails if the work has a new owner, or ctx ends.
func CommitWithRetry[State any](ctx context.Context, c *Claim, state State) error {
	for {
		err := Commit(ctx, c, state)
		switch bus.CodeOf(err) {
		case "", bus.Refused:
			return err
		case bus.Conflict:
			stored, unread := c.bucket.Get(ctx, c.ID())
			if unread == nil && stored.Value.Claimed != c.stored.Value.Claimed {
				return err
			}
			if unread == nil {
				c.stored = stored // it was an earlier attempt, whose answer got lost
			}
		}

		if !retry.Pause(ctx, 100*time.Millisecond) {
			return context.Cause(ctx)
		}
	}
}

// Manager runs the work that one controller owns. It is safe for concurrent use.
type Manager struct {
	bucket   *bus.Bucket[Record]
	name     string
	leases   *bus.Leases
	log      zerolog.Logger
	handlers map[Kind]Handler
	notice   daemon.Notice

	mu sync.Mutex
	// term is nil between terms.
	term context.Context
	// held has the work that is being claimed or run. Its channel closes once the claim is won.
	held    map[string]chan struct{}
	running sync.WaitGroup
}

// NewManager returns the manager of the named controller.
func NewManager(store *bus.Store, name string, leases *bus.Leases, log zerolog.Logger) *Manager {
	return &Manager{
		bucket: bus.OpenBucket[Record](store, bus.Work), name: name, leases: leases, log: log,
		handlers: map[Kind]Handler{}, held: map[string]chan struct{}{},
	}
}

// Handle sets the handler of a kind. Call it before the first term.
func (m *Manager) Handle(kind Kind, handler Handler) { m.handlers[kind] = handler }

// Begin lets the manager own work until term ends. The function that it returns
// adopts work for that long, and then waits for the handlers.
func (m *Manager) Begin(term context.Context) (run func()) {
	m.setTerm(term)
	return func() {
		m.adopt(term)
		for retry.Pause(term, adoptEvery) {
			m.adopt(term)
		}

		m.setTerm(nil) //nolint:staticcheck // nil is "no term"
		m.running.Wait()
	}
}

func (m *Manager) setTerm(term context.Context) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.term = term
}

func (m *Manager) adopt(ctx context.Context) {
	records, err := m.Unfinished(ctx)
	if err != nil {
		return // an error is not absence, and says nothing of who is alive
	}

	for _, id := range slices.Sorted(maps.Keys(records)) {
		stored := records[id]
		owner := stored.Value.Owner
		if stored.Value.Paused || m.handlers[stored.Value.Kind] == nil {
			continue
		}
		if owner != m.name && !m.leases.IsGone(ctx, owner) {
			continue
		}

		_ = m.own(id, func() (bus.Record[Record], error) { // a failed claim is tried again, or lost to another
			stored.Value.Owner, stored.Value.Claimed = m.name, rand.Text()
			claimed, err := m.bucket.Put(ctx, stored)
			if err == nil && owner != m.name {
				m.log.Info().Str("kind", string(stored.Value.Kind)).Str("jid", id).Str("from", owner).Msg("adopted work")
			}
			return claimed, err
		})
	}
}

// Unfinished returns the records of all unfinished work that this build can read.
func (m *Manager) Unfinished(ctx context.Context) (map[string]bus.Record[Record], error) {
	records, unreadable, err := m.bucket.List(ctx)
	for _, id := range unreadable {
		// It is a newer controller's to run, and nobody's to trim.
		records[id] = bus.Record[Record]{Key: id}
	}
	return records, err
}

// Start creates a piece of work, or takes it from whoever has it, and runs its handler.
func (m *Manager) Start(ctx context.Context, kind Kind, id string) error {
	return m.own(id, func() (bus.Record[Record], error) {
		record := Record{Kind: kind, Owner: m.name, Claimed: rand.Text(), Created: clock.Now().UTC()}
		created, err := m.bucket.Put(ctx, bus.Record[Record]{Key: id, Value: record})
		if bus.CodeOf(err) == bus.Conflict {
			return m.takeOver(ctx, id)
		}
		return created, err
	})
}

// Resume takes a piece of work from whoever has it, paused or not. It fails with bus.NotFound if it is finished.
func (m *Manager) Resume(ctx context.Context, id string) error {
	return m.own(id, func() (bus.Record[Record], error) { return m.takeOver(ctx, id) })
}

func (m *Manager) takeOver(ctx context.Context, id string) (bus.Record[Record], error) {
	stored, err := m.bucket.Change(ctx, id, func(r *Record) bool {
		r.Owner, r.Claimed, r.Paused = m.name, rand.Text(), false
		return m.handlers[r.Kind] != nil
	})

	switch {
	case err == nil && stored.Revision == 0:
		err = bus.Errorf(bus.NotFound, "%s has finished", id)
	case err == nil && m.handlers[stored.Value.Kind] == nil:
		err = &bus.UnsupportedError{Needs: []string{fmt.Sprintf("work of kind %q", stored.Value.Kind)}}
	}
	return stored, err
}

// IsPaused reports whether a piece of work waits to be resumed.
func (m *Manager) IsPaused(ctx context.Context, id string) (bool, error) {
	stored, err := m.bucket.Get(ctx, id)
	return stored.Value.Paused, err
}

// own runs the work that claim wins, unless it is running here already.
func (m *Manager) own(id string, claim func() (bus.Record[Record], error)) error {
	m.mu.Lock()
	term := m.term
	if term == nil || term.Err() != nil {
		m.mu.Unlock()
		return bus.Errorf(bus.Unavailable, "%v", bus.ErrLeaseLost)
	}
	if other, held := m.held[id]; held {
		m.mu.Unlock()
		select {
		case <-other:
			return nil
		default:
			return bus.Errorf(bus.Unavailable, "%s is being claimed", id)
		}
	}

	won := make(chan struct{})
	m.held[id] = won
	m.running.Add(1)
	m.mu.Unlock()

	release := func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.held, id)
		m.running.Done()
	}

	stored, err := claim()
	if err != nil {
		release()
		return err
	}

	close(won)
	go func() {
		defer release()
		m.run(term, &Claim{m.bucket, stored, stored.Revision})
	}()
	return nil
}

func (m *Manager) run(ctx context.Context, claim *Claim) {
	kind := claim.stored.Value.Kind
	err := m.handlers[kind](ctx, claim)
	if err == nil {
		err = m.bucket.Remove(ctx, claim.stored)
	}
	if err != nil && ctx.Err() == nil && m.notice.Fresh(err.Error()) {
		m.log.Warn().Err(err).Str("kind", string(kind)).Str("jid", claim.ID()).
			Msg("work is interrupted, and will be taken up again")
	}
}
