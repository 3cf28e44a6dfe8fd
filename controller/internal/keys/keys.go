// Package keys decides which agents belong to the mesh.
//
// Decisions are made on the bucket, by revision. A mirror of it answers the
// common question, whether an id is accepted, without a request.
package keys

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/brinemesh/brine/controller/internal/announce"
	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/controller/internal/site"
	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

// record is what brine_keys holds for an id. A deleted key keeps its record,
// so that every mirror sees the deletion.
type record struct {
	State   admin.KeyState `json:"state"`
	Key     string         `json:"key"`
	Changed time.Time      `json:"changed"`
	// Denied is the latest other key that has claimed the id.
	Denied string `json:"denied,omitempty"`
}

// Options configure Keys.
type Options struct {
	Settings *config.Controller
	Store    *bus.Store
	System   bus.System
	Events   *announce.Announcer
	Log      zerolog.Logger
	// Forget drops what the mesh holds about an agent whose key is no longer accepted.
	Forget func(ctx context.Context, id string) error
	// SiteOf returns the syndic whose site has an agent with this id, if any.
	SiteOf func(id string) string
}

// Keys is safe for concurrent use.
type Keys struct {
	Options
	bucket *bus.Bucket[record]
	tokens *bus.Bucket[token]
	mirror *bus.Mirror[record]
	// repeats paces the events about keys that are refused again and again.
	repeats *rate.Limiter
	notice  daemon.Notice
	revoked chan struct{}

	mu      sync.RWMutex
	records map[string]record
	pending int
	// accepted is sorted, and nil after a change.
	accepted []string
	// revokedAt holds the ids whose connections are being swept.
	revokedAt map[string]time.Time
}

// New returns the keys of a mesh. They are empty until it runs.
func New(options Options) *Keys {
	k := &Keys{
		Options: options, bucket: bus.OpenBucket[record](options.Store, bus.Keys),
		tokens:  bus.OpenBucket[token](options.Store, bus.Tokens),
		repeats: rate.NewLimiter(5, 50), revoked: make(chan struct{}, 1),
		records: map[string]record{}, revokedAt: map[string]time.Time{},
	}
	k.mirror = k.bucket.Mirror(k.apply)
	return k
}

// Run follows the bucket until ctx ends.
func (k *Keys) Run(ctx context.Context) error { return k.mirror.Run(ctx) }

// Sync returns once every change made before the call shows here.
func (k *Keys) Sync(ctx context.Context) error { return k.mirror.Sync(ctx) }

func (k *Keys) apply(stored bus.Record[record], err error) {
	if err != nil {
		k.Log.Error().Err(err).Msg("a key cannot be read, and counts as not accepted")
	}

	k.mu.Lock()
	defer k.mu.Unlock()

	old, now := k.records[stored.Key], stored.Value
	k.records[stored.Key] = now
	if (old.State == admin.Accepted) != (now.State == admin.Accepted) {
		k.accepted = nil
	}
	if old.State == admin.Pending {
		k.pending--
	}
	if now.State == admin.Pending {
		k.pending++
	}

	if old.State == admin.Accepted && (now.State != admin.Accepted || now.Key != old.Key) {
		k.revokedAt[stored.Key] = time.Now()
		select {
		case k.revoked <- struct{}{}:
		default:
		}
	}
}

func (k *Keys) lookup(id string) record {
	k.mu.RLock()
	defer k.mu.RUnlock()
	return k.records[id]
}

// Accepted reports whether an id has an accepted key.
func (k *Keys) Accepted(id string) bool { return k.lookup(id).State == admin.Accepted }

// AcceptedIDs returns the ids with an accepted key, sorted.
func (k *Keys) AcceptedIDs() []string {
	k.mu.Lock()
	defer k.mu.Unlock()

	if k.accepted == nil {
		for id, r := range k.records {
			if r.State == admin.Accepted {
				k.accepted = append(k.accepted, id)
			}
		}
		slices.Sort(k.accepted)
	}
	return append([]string{}, k.accepted...)
}

// Pending returns how many keys wait for acceptance.
func (k *Keys) Pending() int {
	k.mu.RLock()
	defer k.mu.RUnlock()
	return k.pending
}

// List returns every key, by id.
func (k *Keys) List(ctx context.Context) ([]admin.Key, error) {
	if err := k.Sync(ctx); err != nil {
		return nil, err
	}

	k.mu.RLock()
	defer k.mu.RUnlock()

	var keys []admin.Key
	for _, id := range slices.Sorted(maps.Keys(k.records)) {
		r := k.records[id]
		if r.State != admin.Deleted && r.State != "" {
			keys = append(keys, admin.Key{ID: id, State: r.State, Public: r.Key})
		}
		if r.Denied != "" {
			keys = append(keys, admin.Key{ID: id, State: admin.Denied, Public: r.Denied})
		}
	}
	return keys, nil
}

var actions = map[admin.KeyState]string{admin.Accepted: "accept", admin.Rejected: "reject", admin.Deleted: "delete"}

// Change carries out an admin's decision, and returns for each key why it could not, or an empty text.
func (k *Keys) Change(ctx context.Context, change admin.KeyChange) ([]string, error) {
	if actions[change.To] == "" || len(change.Keys) > admin.MaxKeysPerChange {
		return nil, bus.Errorf(bus.Refused, "up to %d keys at once can be accepted, rejected or deleted",
			admin.MaxKeysPerChange)
	}

	refusals := make([]string, len(change.Keys))
	claims := map[string]int{}
	for _, key := range change.Keys {
		claims[key.ID]++
	}

	var group errgroup.Group
	group.SetLimit(32)
	for i, key := range change.Keys {
		group.Go(func() (err error) {
			refusals[i], err = k.changeOne(ctx, key, change, claims[key.ID] > 1)
			return err
		})
	}
	return refusals, cmp.Or(group.Wait(), k.Sync(ctx))
}

// changeOne moves one key of a change, or says why not. contested says that the change names two keys for its id.
func (k *Keys) changeOne(
	ctx context.Context, key admin.Key, change admin.KeyChange, contested bool,
) (refusal string, err error) {
	if syndic := k.SiteOf(key.ID); syndic != "" && change.To == admin.Accepted {
		return "site " + site.Name(syndic) + " has an agent with this id", nil
	}
	if contested && change.To == admin.Accepted {
		return "two keys claim this id; if its agent logs this one, run `" + key.AcceptCommand() + "`", nil
	}

	var moveErr error
	changed := false
	stored, err := k.bucket.Change(ctx, key.ID, func(r *record) bool {
		before := *r
		moveErr = r.move(key, change.To)
		changed = *r != before
		return changed
	})
	if moveErr != nil {
		return moveErr.Error(), err
	}
	if err != nil {
		return "", err
	}

	if changed {
		k.Events.Fire("salt/key", value.NewDict().Set("result", value.True).Set("act", value.Str(actions[change.To])).
			Set("id", value.Str(key.ID)).Set("user", value.Str(change.User)))
	}

	// What the mesh holds about the id belongs to the old key.
	replaced := key.State == admin.Denied && change.To == admin.Accepted
	if stored.Value.State != admin.Accepted || replaced {
		return "", k.Forget(ctx, key.ID)
	}
	return "", nil
}

// move puts a key in a state. It is safe to repeat.
func (r *record) move(key admin.Key, to admin.KeyState) error {
	switch {
	case key.Public == "":
		return errors.New("no key was named")
	case to != admin.Deleted && r.hasLeft(key, to):
		return errors.New("it is no longer " + string(key.State))
	case key.Public == r.Key:
		if r.State != to {
			r.State, r.Changed = to, clock.Now().UTC()
		}
	case key.Public == r.Denied && to == admin.Deleted:
		r.Denied = ""
	case key.Public == r.Denied && to == admin.Rejected && r.State == admin.Accepted:
		return errors.New("another key is accepted for this id; delete the denied one instead")
	case key.Public == r.Denied:
		*r = record{State: to, Key: key.Public, Changed: clock.Now().UTC()}
	case to != admin.Deleted:
		return errors.New("its key has changed since it was listed")
	}

	return nil
}

// hasLeft reports whether a key is neither in the state in which the request saw it, nor in the one that it is to get.
// Grants were checked against the first.
func (r *record) hasLeft(key admin.Key, to admin.KeyState) bool {
	state := key.State
	switch key.Public {
	case r.Key:
		state = r.State
	case r.Denied:
		state = admin.Denied
	}
	return key.State != "" && state != key.State && state != to
}

// maxNotices keeps the status short, however many keys are denied.
const maxNotices = 10

// Notices tell of the denied keys. Anyone who reaches a controller can cause one, so they are no problem of the mesh's.
func (k *Keys) Notices() []string {
	k.mu.RLock()
	var denied []admin.Key
	for id, r := range k.records {
		if r.Denied != "" {
			denied = append(denied, admin.Key{ID: id, State: admin.Denied, Public: r.Denied})
		}
	}
	k.mu.RUnlock()
	admin.SortKeys(denied)

	var notices []string
	for _, key := range denied[:min(len(denied), maxNotices)] {
		notices = append(notices, key.DeniedAdvice())
	}
	if more := len(denied) - maxNotices; more > 0 {
		notices = append(notices, fmt.Sprintf("%d more keys are denied: see `brine key -l denied`", more))
	}
	return notices
}
