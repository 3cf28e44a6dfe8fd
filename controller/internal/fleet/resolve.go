package fleet

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/controller/internal/site"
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
	return f.resolve(ctx, site.Query{Target: target, Nodegroups: topfile.Nodegroups(f.Settings.Nodegroups)}, f.IDs)
}

// ResolveOwn matches only the agents of this mesh, so it depends on no site.
func (f *Fleet) ResolveOwn(ctx context.Context, target targeting.Target) ([]string, error) {
	own := func() []string { return slices.DeleteFunc(f.Keys.AcceptedIDs(), site.Is) }
	matched, _, err := f.resolve(ctx, site.Query{Target: target, Nodegroups: topfile.Nodegroups(f.Settings.Nodegroups)}, own)
	return slices.DeleteFunc(matched, func(id string) bool { return !f.isOwn(id) }), err
}

// ResolveForAbove answers a higher mesh, whose nodegroups count.
func (f *Fleet) ResolveForAbove(ctx context.Context, query site.Query) ([]string, error) {
	matched, _, err := f.resolve(ctx, query, f.IDs)
	return matched, err
}

func (f *Fleet) resolve(ctx context.Context, query site.Query, candidates func() []string) (matched, unknown []string, err error) {
	matcher, err := targeting.Parse(query.Target, query.Nodegroups)
	if err != nil {
		return nil, nil, bus.Errorf(bus.Refused, "%v", err)
	}
	if err := f.Sync(ctx); err != nil {
		return nil, nil, err
	}
	if ids, exact := matcher.Exact(); exact {
		matched = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !f.knows(id) })
	} else if matched, err = f.match(ctx, query, matcher, candidates()); err != nil {
		return nil, nil, err
	}
	unknown = slices.DeleteFunc(slices.Clone(matcher.Named()), f.knows)
	slices.Sort(matched)
	slices.Sort(unknown)
	matched = slices.Compact(matched)
	// A key that is deleted between the two looks would be in both lists.
	return matched, without(unknown, matched), nil
}

func (f *Fleet) match(ctx context.Context, query site.Query, matcher *targeting.Matcher, ids []string) (matched []string, err error) {
	var pillars map[string]*targeting.Data
	if matcher.UsesPillar() {
		if matched, err = f.askSites(ctx, query, ids); err != nil {
			return nil, err
		}
		if pillars, err = f.Pillars(ctx, slices.DeleteFunc(ids, func(id string) bool { return !f.isOwn(id) })); err != nil {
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

// matchPatience is how long a site may take to compile its agents' pillars.
const matchPatience = time.Minute

// askSites lets the sites of some agents match a pillar target, since only a site has its agents' pillars.
func (f *Fleet) askSites(ctx context.Context, query site.Query, ids []string) ([]string, error) {
	var syndics []string
	for _, id := range ids {
		if syndic := f.SiteOf(id); syndic != "" && !slices.Contains(syndics, syndic) {
			syndics = append(syndics, syndic)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, matchPatience)
	defer cancel()
	matched := make([][]string, len(syndics))
	asking, ctx := errgroup.WithContext(ctx)
	for i, syndic := range syndics {
		asking.Go(func() error {
			claimed, err := site.OpMatch.Call(ctx, f.Hub, syndic, site.Instance, query)
			if err != nil {
				return bus.Errorf(bus.Refused, "only site %s can match its agents by pillar, and it has not (%v): target by id or grain", site.Name(syndic), err)
			}
			matched[i] = slices.DeleteFunc(claimed, func(id string) bool { return f.SiteOf(id) != syndic })
			return nil
		})
	}
	err := asking.Wait()
	return slices.Concat(matched...), err
}

// Census returns the accepted agents that are up and those that are down, sorted.
func (f *Fleet) Census() (up, down []string) {
	ids := f.IDs()
	up = ids[:0]
	for _, id := range ids {
		if f.Presence(id).Up {
			up = append(up, id)
		} else {
			down = append(down, id)
		}
	}
	return up, down
}
