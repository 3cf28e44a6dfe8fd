package fleet

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/internal/topfile"
	"github.com/brinemesh/brine/targeting"
)

// Sync returns once every key and grain that was stored before the call shows here.
func (f *Fleet) Sync(ctx context.Context) error {
	keysSynced := make(chan error, 1)
	go func() { keysSynced <- f.Keys.Sync(ctx) }()
	return cmp.Or(f.mirror.Sync(ctx), <-keysSynced)
}

// Resolve returns the accepted agents that a target matches, and the ids that
// it lists and that are no accepted agent's. Both are sorted.
func (f *Fleet) Resolve(ctx context.Context, target targeting.Target) (matched, unknown []string, err error) {
	matcher, err := targeting.Parse(target, topfile.Nodegroups(f.Settings.Nodegroups))
	if err != nil {
		return nil, nil, bus.Errorf(bus.Refused, "%v", err)
	}
	if err := f.Sync(ctx); err != nil {
		return nil, nil, err
	}
	if ids, exact := matcher.Exact(); exact {
		matched = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !f.Keys.Accepted(id) })
	} else if matched, err = f.match(ctx, matcher); err != nil {
		return nil, nil, err
	}
	unknown = slices.DeleteFunc(slices.Clone(matcher.Named()), f.Keys.Accepted)
	slices.Sort(matched)
	slices.Sort(unknown)
	matched = slices.Compact(matched)
	// A key that is deleted between the two looks would be in both lists.
	return matched, without(unknown, matched), nil
}

func (f *Fleet) match(ctx context.Context, matcher *targeting.Matcher) (matched []string, err error) {
	ids := f.Keys.AcceptedIDs()
	var pillars map[string]*targeting.Data
	if matcher.UsesPillar() {
		if pillars, err = f.Pillars(ctx, ids); err != nil {
			return nil, err
		}
		// Nothing is known of a broken pillar, not even what it lacks.
		ids = slices.Collect(maps.Keys(pillars))
	}
	for _, id := range ids {
		candidate := targeting.Agent{ID: id, Pillar: pillars[id]}
		if matcher.UsesGrains() {
			candidate.Grains = f.Record(id).Grains
		}
		if hit, err := matcher.Match(candidate); err != nil {
			return nil, bus.Errorf(bus.Refused, "%v", err)
		} else if hit {
			matched = append(matched, id)
		}
	}
	return matched, nil
}

// Census returns the accepted agents that are up and those that are down, sorted.
func (f *Fleet) Census() (up, down []string) {
	ids := f.Keys.AcceptedIDs()
	slices.Sort(ids)
	for _, id := range ids {
		if f.Presence(id).Up {
			up = append(up, id)
		} else {
			down = append(down, id)
		}
	}
	return up, down
}
