package bus

import (
	"context"
	"crypto/rand"
	"slices"
	"time"
)

// findingsKey is the only key of the damage bucket.
const findingsKey = "findings"

// Damage is a loss of something that the store had acknowledged.
type Damage struct {
	Stream string    `json:"stream"`
	What   string    `json:"what"`
	Found  time.Time `json:"found"`
	// Emptied says that every controller has set its copy aside, so that the stream has begun again.
	Emptied bool `json:"emptied,omitempty"`
}

func (d Damage) String() string { return "stream " + d.Stream + " is damaged: " + d.What }

// Findings is what the controllers have found out about their store.
type Findings struct {
	// Epoch is new after each restore and each accepted loss. What was acknowledged before it no longer counts.
	Epoch string `json:"epoch,omitempty"`
	// Damage has at most one entry for a stream.
	Damage []Damage `json:"damage,omitempty"`
}

// Add keeps the first finding about each stream, and reports whether any was new.
func (f *Findings) Add(found ...Damage) (added bool) {
	for _, damage := range found {
		if !slices.ContainsFunc(f.Damage, func(known Damage) bool { return known.Stream == damage.Stream }) {
			f.Damage = append(f.Damage, damage)
			added = true
		}
	}
	return added
}

// Findings applies edit to the record in which the controllers share what they find, and returns the result.
func (s *Store) Findings(ctx context.Context, edit func(*Findings) (changed bool)) (Findings, error) {
	record, err := OpenBucket[Findings](s, damage).Change(ctx, findingsKey, edit)
	return record.Value, err
}

// Damage returns the losses that are known, and that nobody has accepted.
func (s *Store) Damage(ctx context.Context) ([]Damage, error) {
	findings, err := s.Findings(ctx, func(*Findings) bool { return false })
	if IsMissing(err) {
		return nil, nil // the controllers are of a version that does not check
	}
	return findings.Damage, err
}

// ReportDamage puts losses on record, for every controller to act on.
func (s *Store) ReportDamage(ctx context.Context, found ...Damage) error {
	_, err := s.Findings(ctx, func(findings *Findings) bool { return findings.Add(found...) })
	return err
}

// ResetChecks makes every controller take the store as it is now, and drop what it has found.
func (s *Store) ResetChecks(ctx context.Context) error {
	_, err := s.Findings(ctx, func(findings *Findings) bool {
		*findings = Findings{Epoch: rand.Text()}
		return true
	})
	if IsMissing(err) {
		return nil
	}
	return err
}
