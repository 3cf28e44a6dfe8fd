package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/controller/internal/site"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/sls/topfile"
	"github.com/brinemesh/brine/targeting"
)

// Sync returns once every key and grain that was stored before the call shows here.
func (f *Fleet) Sync(ctx context.Context) error {
	keysSynced := make(chan error, 1)
	go func() { keysSynced <- f.Keys.Sync(ctx) }()
	return cmp.Or(f.mirror.Sync(ctx), <-keysSynced)
}

// Resolution is what a target selects. Each list is sorted.
type Resolution struct {
	// Matched are accepted agents. Unknown are the ids that the target lists, and that are no accepted agent's.
	Matched, Unknown []string
	// Undecided are the agents for which the answer needs a pillar that does not compile.
	Undecided []string
}

// maxNamedUndecided bounds the agents that an error names.
const maxNamedUndecided = 10

// Incomplete returns an error that names the undecided agents, if there are any.
func (r Resolution) Incomplete() error {
	if len(r.Undecided) == 0 {
		return nil
	}

	named := strings.Join(r.Undecided[:min(len(r.Undecided), maxNamedUndecided)], ", ")
	if more := len(r.Undecided) - maxNamedUndecided; more > 0 {
		named += fmt.Sprintf(" and %d more", more)
	}

	return bus.Errorf(bus.Refused, "the target cannot be matched, since the pillar of %s does not compile; "+
		"the runner pillar.show_pillar says why", named)
}

// Resolve is ResolveForJob for a caller that has no way to report an undecided agent, and fails if there is one.
func (f *Fleet) Resolve(ctx context.Context, target targeting.Target) (matched, unknown []string, err error) {
	found, err := f.ResolveForJob(ctx, target)
	err = cmp.Or(err, found.Incomplete())
	if err != nil {
		return nil, nil, err
	}
	return found.Matched, found.Unknown, nil
}

// ResolveForJob matches a target against the agents of this mesh and of its sites.
func (f *Fleet) ResolveForJob(ctx context.Context, target targeting.Target) (Resolution, error) {
	return f.resolveHere(ctx, target, f.IDs)
}

// ResolveOwn matches only those agents of this mesh for which wanted is true, so it depends on no site.
// It fails if one of them is undecided.
func (f *Fleet) ResolveOwn(
	ctx context.Context, target targeting.Target, wanted func(id string) bool,
) ([]string, error) {
	unwanted := func(id string) bool { return !f.isOwn(id) || !wanted(id) }
	found, err := f.resolveHere(ctx, target, func() []string { return slices.DeleteFunc(f.Keys.AcceptedIDs(), unwanted) })
	err = cmp.Or(err, found.Incomplete())
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(found.Matched, unwanted), nil
}

// undecidedPrefix, which no id can hold, comes before the id of an undecided agent in a site's answer.
const undecidedPrefix = "/"

// ResolveForAbove answers a higher mesh, whose nodegroups count.
func (f *Fleet) ResolveForAbove(ctx context.Context, query site.Query) ([]string, error) {
	found, err := f.resolve(ctx, query, f.IDs)
	answer := found.Matched
	for _, id := range found.Undecided {
		answer = append(answer, undecidedPrefix+id)
	}
	return answer, err
}

// resolveHere goes by this mesh's nodegroups.
func (f *Fleet) resolveHere(
	ctx context.Context, target targeting.Target, candidates func() []string,
) (Resolution, error) {
	if f.CheckNodegroups != nil {
		if err := f.CheckNodegroups(ctx, target); err != nil {
			return Resolution{}, err
		}
	}
	return f.resolve(ctx, site.Query{Target: target, Nodegroups: topfile.Nodegroups(f.Settings.Nodegroups)}, candidates)
}

func (f *Fleet) resolve(
	ctx context.Context, query site.Query, candidates func() []string,
) (found Resolution, err error) {
	matcher, err := targeting.Parse(query.Target, query.Nodegroups)
	if err != nil {
		return Resolution{}, bus.Errorf(bus.Refused, "%v", err)
	}
	if err := f.Sync(ctx); err != nil {
		return Resolution{}, err
	}

	if ids, exact := matcher.Exact(); exact {
		found.Matched = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !f.knows(id) })
	} else {
		found, err = f.match(ctx, query, matcher, candidates())
		if err != nil {
			return Resolution{}, err
		}
	}

	sorted := func(ids []string) []string {
		slices.Sort(ids)
		return slices.Compact(ids)
	}
	found.Matched = sorted(found.Matched)
	found.Undecided = without(sorted(found.Undecided), found.Matched)
	// A key that is deleted between the two looks would be in both lists.
	found.Unknown = without(sorted(slices.DeleteFunc(matcher.Named(), f.knows)), found.Matched)
	return found, nil
}

func (f *Fleet) match(
	ctx context.Context, query site.Query, matcher *targeting.Matcher, ids []string,
) (found Resolution, err error) {
	candidate := func(id string, pillar *targeting.Data) targeting.Agent {
		if !matcher.UsesGrains() {
			return targeting.Agent{ID: id, Pillar: pillar}
		}
		return targeting.Agent{ID: id, Pillar: pillar, Grains: f.Record(id).Grains}
	}

	// A pillar is compiled only where the id and the grains leave the answer open.
	var open []string
	for _, id := range ids {
		hit, decided, err := matcher.MatchWithoutPillar(candidate(id, nil))
		switch {
		case err != nil:
			return Resolution{}, bus.Errorf(bus.Refused, "%v", err)
		case !decided:
			open = append(open, id)
		case hit:
			found.Matched = append(found.Matched, id)
		}
	}
	if len(open) == 0 {
		return found, nil
	}

	answers, err := f.askSites(ctx, query, open)
	if err != nil {
		return Resolution{}, err
	}
	for _, answer := range answers {
		if id, undecided := strings.CutPrefix(answer, undecidedPrefix); undecided {
			found.Undecided = append(found.Undecided, id)
		} else {
			found.Matched = append(found.Matched, id)
		}
	}

	open = slices.DeleteFunc(open, func(id string) bool { return !f.isOwn(id) })
	pillars, err := f.Pillars(ctx, open)
	if err != nil {
		return Resolution{}, err
	}
	for _, id := range open {
		// Nothing is known of a broken pillar, not even what it lacks.
		pillar, sound := pillars[id]
		if !sound {
			found.Undecided = append(found.Undecided, id)
			continue
		}

		hit, err := matcher.Match(candidate(id, pillar))
		if err != nil {
			return Resolution{}, bus.Errorf(bus.Refused, "%v", err)
		}
		if hit {
			found.Matched = append(found.Matched, id)
		}
	}
	return found, nil
}

// matchTimeout is how long a site may take to compile its agents' pillars.
const matchTimeout = time.Minute

// askSites lets the sites of some agents match a pillar target, since only a site has its agents' pillars.
// It returns their answers, as ResolveForAbove gives them.
func (f *Fleet) askSites(ctx context.Context, query site.Query, ids []string) ([]string, error) {
	var syndics []string
	for _, id := range ids {
		if syndic := f.SiteOf(id); syndic != "" && !slices.Contains(syndics, syndic) {
			syndics = append(syndics, syndic)
		}
	}

	ctx, cancel := context.WithTimeout(ctx, matchTimeout)
	defer cancel()

	answers := make([][]string, len(syndics))
	asking, ctx := errgroup.WithContext(ctx)
	for i, syndic := range syndics {
		asking.Go(func() error {
			claimed, err := site.OpMatch.Call(ctx, f.Hub, syndic, site.Instance, query)
			if err != nil {
				return bus.Errorf(bus.Refused,
					"only site %s can match its agents by pillar, and it has not (%v): target by id or grain", site.Name(syndic), err)
			}

			// A site answers only for its own agents.
			answers[i] = slices.DeleteFunc(claimed, func(answer string) bool {
				return f.SiteOf(strings.TrimPrefix(answer, undecidedPrefix)) != syndic
			})
			return nil
		})
	}

	err := asking.Wait()
	return slices.Concat(answers...), err
}

// UpAndDown returns the accepted agents that are up and those that are down, sorted.
func (f *Fleet) UpAndDown() (up, down []string) {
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
