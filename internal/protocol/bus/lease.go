package bus

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/host/retry"
)

// A holder stops acting once its lease's validity has passed since its last renewal began. The others take it for dead
// only after more of their own rounds without a renewal than fit in that time. No clocks are compared.
const (
	leaseRenewal = time.Second
	leaseRetry   = leaseRenewal / 5
	// A lease outlasts an election, which takes longer among stock NATS servers.
	embeddedValidity = 8 * time.Second
	externalValidity = 11 * time.Second
)

// ErrLeaseLost is the cause with which a term ends when its lease could not be renewed.
var ErrLeaseLost = errors.New("this controller has lost its quorum")

// Lease is what a controller says of itself.
type Lease struct {
	Addresses []string  `json:"addresses,omitempty"`
	Version   string    `json:"version"`
	Renewed   time.Time `json:"renewed"`
	// Started is when its process began to serve.
	Started time.Time `json:"started,omitzero"`
	// Size is how many servers its settings name.
	Size int `json:"size,omitempty"`
	// Released is set by a controller that has stopped, so that nobody waits for it.
	Released bool `json:"released,omitempty"`
	// HasTrees says in which trees it has files of its own, which the others may miss while it is down.
	HasTrees TreeSet `json:"own_trees,omitzero"`
	// Follows names the followers of the ledger that its settings give it, such as the reactor.
	Follows []string `json:"follows,omitempty"`
	// BesideSalt says that Salt's master runs from its settings, so no controller starts work by itself.
	BesideSalt bool `json:"beside_salt,omitempty"`
	// Problems holds what is wrong with it, for `brine status`.
	Problems []string `json:"problems,omitempty"`
}

// TreeSet is the state tree, the pillar tree, both or neither.
type TreeSet struct {
	States bool `json:"states,omitempty"`
	Pillar bool `json:"pillar,omitempty"`
}

// Any reports whether the set is not empty.
func (s TreeSet) Any() bool { return s.States || s.Pillar }

// Member is a controller as another one sees it.
type Member struct {
	Name string `json:"name"`
	Lease
	Alive bool `json:"alive"`
}

// Leases holds one controller's lease and watches the others'.
type Leases struct {
	bucket   *Bucket[Lease]
	name     string
	describe func() Lease
	validity time.Duration

	mu      sync.Mutex
	members map[string]*watchedLease
}

type watchedLease struct {
	Record[Lease]
	missedRounds int
}

// NewLeases returns the leases as the named controller sees them. describe is called at each renewal.
func NewLeases(store *Store, name string, external bool, describe func() Lease) *Leases {
	l := &Leases{bucket: OpenBucket[Lease](store, leases), name: name, describe: describe, validity: embeddedValidity}
	if external {
		l.validity = externalValidity
	}
	return l
}

// Hold keeps the lease until ctx ends. Each time that it gains the lease it
// calls term, whose context ends with the lease, and waits for it to return.
// If term returns sooner, with an error, so does Hold.
func (l *Leases) Hold(ctx context.Context, term func(context.Context) error) error {
	defer l.release(ctx)

	for ctx.Err() == nil {
		l.mu.Lock()
		l.members = nil
		l.mu.Unlock()

		// A term starts by adopting work, so it must know who is alive.
		began := time.Now()
		if l.renew(ctx) != nil || l.observe(ctx) != nil {
			retry.Pause(ctx, leaseRetry)
			continue
		}

		if err := l.serveTerm(ctx, began, term); err != nil {
			return err
		}
	}
	return nil
}

func (l *Leases) serveTerm(ctx context.Context, renewed time.Time, term func(context.Context) error) error {
	ctx, end := context.WithCancelCause(ctx)
	expiry := time.AfterFunc(time.Until(renewed.Add(l.validity)), func() { end(ErrLeaseLost) })
	defer expiry.Stop()

	var renewing sync.WaitGroup
	renewing.Go(func() {
		for wait := leaseRenewal; retry.Pause(ctx, wait); {
			// The validity counts from before the write, since the others may have seen it from then on.
			began := time.Now()
			if l.renew(ctx) != nil {
				wait = leaseRetry
				continue
			}

			expiry.Reset(time.Until(began.Add(l.validity)))
			wait = leaseRenewal
			_ = l.observe(ctx) // the others stay as they were last seen
		}
	})

	err := term(ctx)
	if ctx.Err() != nil {
		err = nil // the term only ended with its lease
	}

	end(nil)
	renewing.Wait()
	return err
}

func (l *Leases) write(ctx context.Context, released bool) error {
	_, err := l.bucket.Change(ctx, l.name, func(lease *Lease) bool {
		*lease = l.describe()
		lease.Renewed, lease.Released = time.Now().UTC(), released
		return true
	})
	return err
}

func (l *Leases) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseRenewal)
	defer cancel()
	_ = l.write(ctx, true) // otherwise the lease runs out
}

func (l *Leases) renew(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*StoreTimeout)
	defer cancel()
	return l.write(ctx, false)
}

// observe counts one round against each lease that has not been renewed since the last.
func (l *Leases) observe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, StoreTimeout)
	defer cancel()

	records, _, err := l.bucket.List(ctx)
	if err != nil {
		return err
	}

	l.mu.Lock()
	defer l.mu.Unlock()

	members := map[string]*watchedLease{}
	for name, record := range records {
		members[name] = &watchedLease{Record: record}
		if known := l.members[name]; known != nil && known.Revision == record.Revision {
			members[name].missedRounds = known.missedRounds + 1
		}
	}

	l.members = members
	return nil
}

// Discover adds to Members the controllers that have joined since the last renewal, and reports whether there are any.
func (l *Leases) Discover(ctx context.Context) (found bool) {
	ctx, cancel := context.WithTimeout(ctx, StoreTimeout)
	defer cancel()
	records, _, err := l.bucket.List(ctx)

	l.mu.Lock()
	defer l.mu.Unlock()

	if err != nil || l.members == nil {
		return false
	}

	for name, record := range records {
		if l.members[name] == nil {
			l.members[name], found = &watchedLease{Record: record}, true
		}
	}
	return found
}

// Members returns the controllers by name, as of the last renewal.
func (l *Leases) Members() []Member {
	l.mu.Lock()
	defer l.mu.Unlock()

	var members []Member
	for _, name := range slices.Sorted(maps.Keys(l.members)) {
		watched := l.members[name]
		members = append(members, Member{name, watched.Value, l.holds(watched)})
	}
	return members
}

func (l *Leases) holds(watched *watchedLease) bool {
	return !watched.Value.Released && watched.missedRounds <= int(l.validity/leaseRenewal)
}

// IsGone reports whether the named controller has surely stopped acting. Unlike Alive it asks
// the store, since a controller may have started, or come back, after the last renewal here.
func (l *Leases) IsGone(ctx context.Context, name string) bool {
	var seen uint64
	var alive bool
	l.mu.Lock()
	if watched := l.members[name]; watched != nil {
		seen, alive = watched.Revision, l.holds(watched)
	}
	l.mu.Unlock()

	if alive {
		return false
	}

	current, err := l.bucket.Get(ctx, name)
	if err != nil {
		return CodeOf(err) == Refused // a lease that cannot be read is no member's
	}
	return len(current.raw) == 0 || current.Value.Released || current.Revision <= seen
}

// Alive reports whether the named controller may still be acting.
func (l *Leases) Alive(name string) bool {
	return slices.ContainsFunc(l.Members(), func(m Member) bool { return m.Name == name && m.Alive })
}

// IsLeader reports whether the mesh's tasks fall to this controller: they go to
// the first one alive. Two may think so for a moment, so tasks must be safe to repeat.
func (l *Leases) IsLeader() bool {
	members := l.Members()
	first := slices.IndexFunc(members, func(m Member) bool { return m.Alive })
	return first >= 0 && members[first].Name == l.name
}

// Has asks the store whether a controller has a lease. Members learns of a new one only at the next renewal.
func (l *Leases) Has(ctx context.Context, name string) (bool, error) {
	record, err := l.bucket.Get(ctx, name)
	return record.Revision > 0, err
}

// Stored asks the store for every lease.
func (l *Leases) Stored(ctx context.Context) (all []Lease, err error) {
	records, unreadable, err := l.bucket.List(ctx)
	if err == nil && len(unreadable) > 0 {
		err = Errorf(Refused, "the lease of %s cannot be read", unreadable[0])
	}
	for _, record := range records {
		all = append(all, record.Value)
	}
	return all, err
}

// Forget removes a controller from the list of members.
func (l *Leases) Forget(ctx context.Context, name string) error {
	return l.bucket.Delete(ctx, name)
}
