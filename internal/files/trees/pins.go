package trees

import (
	"context"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const (
	// Grace is how long a version stays for the runs that agents start by themselves, which have no pin.
	// It also ends an agent's reach into a pillar that a later version has taken away from it.
	Grace = time.Hour
	// maxUnpinned bounds the versions that stay for that alone.
	maxUnpinned = 32

	pinPrefix = "pin-"
)

// Pin is the record that fixes a job's version, and keeps that from being removed.
type Pin struct {
	// IDs holds the version. An orchestration that updates the trees adds further ones, and the last counts.
	IDs []string `json:"ids"`
	// Recorded says that the last is in the job's history.
	Recorded bool `json:"recorded,omitempty"`
	// Outdated says that the job has changed the trees since, and is to take the current version
	// when it next needs one.
	Outdated bool `json:"outdated,omitempty"`
}

// Version returns the version that counts, or nothing if the job has none yet.
func (p Pin) Version() string {
	if len(p.IDs) == 0 {
		return ""
	}
	return p.IDs[len(p.IDs)-1]
}

// Pins is the pins in a store.
type Pins struct{ bucket *bus.Bucket[Pin] }

// OpenPins returns the pins in a store. It makes no request.
func OpenPins(store *bus.Store) Pins { return Pins{bus.OpenBucket[Pin](store, bus.Files)} }

// Get returns a job's pin, or the zero Pin.
func (p Pins) Get(ctx context.Context, id jobs.ID) (Pin, error) {
	stored, err := p.bucket.Get(ctx, pinPrefix+string(id))
	return stored.Value, err
}

// Change stores what edit makes of a job's pin, unless it returns false, and returns the pin as it then is.
func (p Pins) Change(ctx context.Context, id jobs.ID, edit func(*Pin) bool) (Pin, error) {
	stored, err := p.bucket.Change(ctx, pinPrefix+string(id), edit)
	return stored.Value, err
}

// Delete removes a job's pin.
func (p Pins) Delete(ctx context.Context, id jobs.ID) error {
	return p.bucket.Delete(ctx, pinPrefix+string(id))
}

// All returns every job's pin.
func (p Pins) All(ctx context.Context) (map[jobs.ID]Pin, error) {
	records, unreadable, err := p.bucket.List(ctx)
	if err != nil {
		return nil, err
	}

	// A pin that cannot be read may name any version, so none could be removed safely.
	for _, key := range unreadable {
		if strings.HasPrefix(key, pinPrefix) {
			return nil, bus.Errorf(bus.Refused, "the record %s of %s cannot be read", key, bus.Files)
		}
	}

	pins := map[jobs.ID]Pin{}
	for key, record := range records {
		if id, isPin := strings.CutPrefix(key, pinPrefix); isPin {
			pins[jobs.ID(id)] = record.Value
		}
	}
	return pins, nil
}

// InUse returns the versions that some pin names.
func (p Pins) InUse(ctx context.Context) (map[string]bool, error) {
	pins, err := p.All(ctx)
	used := map[string]bool{}
	for _, pin := range pins {
		for _, id := range pin.IDs {
			used[id] = true
		}
	}
	return used, err
}
