package fleet

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/controller/internal/site"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/targeting"
)

const (
	// maxContested bounds the contested ids that are kept and reported for one site.
	maxContested = 100
	// writesAtOnce bounds the records that are being written for one request.
	writesAtOnce = 32
)

// isOwn reports whether an id is that of an agent whose key this mesh has accepted.
func (f *Fleet) isOwn(id string) bool { return !site.Is(id) && f.Keys.Accepted(id) }

// isSite reports whether an id is that of a syndic that may act here.
func (f *Fleet) isSite(id string) bool {
	return f.Settings.OrderMasters && site.Is(id) && f.Keys.Accepted(id)
}

// SiteOf returns the id of the syndic behind which an agent is, or nothing.
func (f *Fleet) SiteOf(id string) string { return f.siteIn(id, f.Record(id)) }

func (f *Fleet) siteIn(id string, record Record) string {
	if !f.isSite(record.Site) || f.Keys.Accepted(id) {
		return ""
	}
	return record.Site
}

// knows reports whether an id is an agent's, here or in a site.
func (f *Fleet) knows(id string) bool { return f.isOwn(id) || f.SiteOf(id) != "" }

// MayClaim reports whether an id is a site's already, or nobody's.
func (f *Fleet) MayClaim(syndic, id string) bool { return f.mayClaim(syndic, id, f.Record(id)) }

func (f *Fleet) mayClaim(syndic, id string, record Record) bool {
	holder := f.siteIn(id, record)
	return holder == syndic || holder == "" && !f.Keys.Accepted(id) && !site.Is(id) && bus.CheckAgentID(id) == nil
}

// IDs returns every agent that the fleet knows, sorted.
func (f *Fleet) IDs() []string {
	ids := slices.DeleteFunc(f.Keys.AcceptedIDs(), site.Is)
	for _, syndic := range f.syndics() {
		ids = append(ids, f.agentsOf(syndic)...)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// syndics returns the ids of the syndics that may act here, sorted.
func (f *Fleet) syndics() []string {
	if !f.Settings.OrderMasters {
		return nil
	}
	return slices.Sorted(slices.Values(slices.DeleteFunc(f.Keys.AcceptedIDs(), func(id string) bool {
		return !site.Is(id)
	})))
}

func (f *Fleet) agentsOf(syndic string) []string {
	return slices.DeleteFunc(f.recordedIn(syndic), f.Keys.Accepted)
}

func (f *Fleet) recordedIn(syndic string) (ids []string) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	for id := range f.sites[syndic] {
		ids = append(ids, id)
	}
	return ids
}

// SizeOf returns how many agents are on record for a site.
func (f *Fleet) SizeOf(syndic string) int {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return len(f.sites[syndic])
}

// moveLocked keeps the index of sites in step with an agent's record.
func (f *Fleet) moveLocked(id string, a *agent, to string) {
	if from := a.record.Site; from != to {
		delete(f.sites[from], id)
		if from != "" {
			a.beat = bus.Heartbeat{} // it came from that syndic
		}
		if to != "" && f.sites[to] == nil {
			f.sites[to] = map[string]*agent{}
		}
		if to != "" {
			f.sites[to][id] = a
		}
	}
}

// Join takes a site's roster, unless it would make a loop, and drops the agents that have left it.
func (f *Fleet) Join(ctx context.Context, syndic string, roster site.Roster) error {
	isTooLong := func(id string) bool { return len(id) > maxLabel }
	switch {
	case !f.Settings.OrderMasters:
		return bus.Errorf(bus.Refused, "the higher controller takes no syndics: set order_masters there")
	case len(roster.Agents) > site.MaxAgents:
		return bus.Errorf(bus.Refused, "the site has %d agents, over the limit of %d", len(roster.Agents), site.MaxAgents)
	case len(roster.Meshes) == 0 || len(roster.Meshes) > site.MaxMeshes || slices.ContainsFunc(roster.Meshes, isTooLong):
		return bus.Errorf(bus.Refused, "a site has 1 to %d meshes, with ids of up to %d bytes", site.MaxMeshes, maxLabel)
	}

	own, err := f.Store.MeshID(ctx)
	if err != nil {
		return err
	}

	looped := slices.Contains(roster.Meshes, own)
	if looped {
		roster = site.Roster{}
	}

	slices.Sort(roster.Agents)
	began := false
	_, err = f.bucket.Change(ctx, syndic, func(r *Record) bool {
		began = looped && !r.Looped

		// An id stays contested only while the site still has it.
		contested := without(r.Contested, without(r.Contested, roster.Agents))
		changed := r.Looped != looped || !slices.Equal(r.Meshes, roster.Meshes) || len(contested) != len(r.Contested)
		r.Looped, r.Meshes, r.Contested = looped, roster.Meshes, contested
		return changed
	})
	if err == nil {
		err = f.keepOnly(ctx, syndic, roster.Agents)
	}
	if err != nil || !looped {
		return err
	}
	if began {
		f.Log.Warn().Str("site", site.Name(syndic)).
			Msg("a site is refused: this mesh is a part of it, which would make a loop")
		f.Events.Fire("brine/site/"+site.Name(syndic)+"/loop", value.NewDict().Set("site", value.Str(site.Name(syndic))))
	}
	return bus.Errorf(bus.Refused, "this would make a loop: syndic_master names this mesh, "+
		"or one that is beneath it. If that has changed, delete its syndic's key")
}

// keepOnly drops a site's agents, except those in kept, which is sorted.
func (f *Fleet) keepOnly(ctx context.Context, syndic string, kept []string) error {
	if err := f.mirror.Sync(ctx); err != nil {
		return err
	}

	var writes errgroup.Group
	writes.SetLimit(writesAtOnce)
	for _, id := range without(f.recordedIn(syndic), kept) {
		writes.Go(func() error {
			_, err := f.bucket.Change(ctx, id, func(r *Record) bool {
				held := r.Site == syndic
				*r = Record{}
				return held
			})
			return err
		})
	}

	if err := writes.Wait(); err != nil {
		return err
	}
	return f.mirror.Sync(ctx)
}

// IsLinked reports whether a syndic's heartbeats arrive.
func (f *Fleet) IsLinked(syndic string) bool {
	link, _ := f.view(syndic)
	return !link.gone && time.Since(link.heard) < heartbeatTimeout
}

// HasJoined reports whether a site's roster has been taken.
func (f *Fleet) HasJoined(syndic string) bool { return len(f.Record(syndic).Meshes) > 0 }

// Enrol puts a site's agents on record, except those whose ids are taken.
func (f *Fleet) Enrol(ctx context.Context, syndic string, profiles []site.Profile) error {
	if err := f.Sync(ctx); err != nil {
		return err
	}

	size := f.SizeOf(syndic)
	for _, profile := range profiles {
		if f.Record(profile.ID).Site != syndic {
			size++
		}
	}

	if !f.HasJoined(syndic) || size > site.MaxAgents {
		return bus.Errorf(bus.Refused, "a site must join first, and has at most %d agents", site.MaxAgents)
	}

	var writes errgroup.Group
	writes.SetLimit(writesAtOnce)
	for _, profile := range profiles {
		if f.MayClaim(syndic, profile.ID) {
			writes.Go(func() error { return f.enrol(ctx, syndic, profile) })
		}
	}

	if err := writes.Wait(); err != nil {
		return err
	}
	return f.mirror.Sync(ctx)
}

func (f *Fleet) enrol(ctx context.Context, syndic string, profile site.Profile) error {
	longest := max(len(profile.Digest), len(profile.Version), len(profile.Address),
		len(profile.Holder.Instance), len(profile.Holder.Boot))
	if longest > maxLabel {
		return bus.Errorf(bus.Refused, "a label of agent %s is over the limit of %d bytes", profile.ID, maxLabel)
	}

	next := Record{
		Site: syndic, Instance: site.Instance, Up: profile.Up, Version: profile.Version, Address: profile.Address,
		GrainsDigest: profile.Digest,
	}
	next.Holder = profile.Holder
	if grains, err := value.DecodeCBORDict(profile.Grains); err == nil && len(profile.Grains) <= maxGrains {
		next.Grains = (*targeting.Data)(grains)
	} else if len(profile.Grains) > 0 {
		// One agent must not keep its whole site out.
		f.Log.Warn().Str("agent", profile.ID).Str("site", site.Name(syndic)).Int("limit_bytes", maxGrains).
			Msg("an agent's grains are unreadable or over the limit, so no target sees them")
	}

	_, err := f.bucket.Change(ctx, profile.ID, func(r *Record) bool {
		free := f.mayClaim(syndic, profile.ID, *r)
		// One that is down when it is first heard of has not only just gone.
		next.Since = r.Since
		if r.Up != next.Up {
			next.Since = clock.Now().UTC()
		}
		*r = next
		return free
	})
	return err
}

// RecordSiteBeat takes note of the heartbeats that a syndic passes on.
func (f *Fleet) RecordSiteBeat(syndic string, beat site.Beat) {
	if jobs.CheckInstance(beat.Instance) != nil {
		return
	}

	now := time.Now()
	own := bus.Heartbeat{Instance: beat.Instance, Connection: beat.Connection, Clock: beat.Clock}
	f.change(syndic, func(link *agent) {
		link.beat, link.heard, link.gone = own, now, beat.Connection == link.closed
		for _, member := range beat.Members {
			if a := f.sites[syndic][member.ID]; a != nil {
				a.beat, a.heard, a.gone = own, now, link.gone || !member.Up
				a.beat.Leaving, a.beat.Running, a.beat.Unsent = member.Leaving, boundedJobs(
					member.Running), boundedJobs(member.Unsent)
			}
		}
	})
}

func boundedJobs(jids []string) []string { return slices.Clone(jids[:min(len(jids), maxNamedJobs)]) }

// Unenrolled returns those of a site's agents that must be enrolled, and reports any whose ids are taken.
func (f *Fleet) Unenrolled(ctx context.Context, syndic string, members []site.Member) (unenrolled []string, err error) {
	var taken []string
	for _, member := range members {
		switch record := f.Record(member.ID); {
		case !f.mayClaim(syndic, member.ID, record):
			if f.knows(member.ID) {
				taken = append(taken, member.ID)
			}
		case record.Site != syndic, record.GrainsDigest != member.Digest, member.Up && !record.Up:
			unenrolled = append(unenrolled, member.ID)
		}
	}

	if reported := f.Record(syndic).Contested; len(reported) < maxContested && len(without(taken, reported)) > 0 {
		err = f.recordContested(ctx, syndic, taken)
	}
	return unenrolled, err
}

func (f *Fleet) recordContested(ctx context.Context, syndic string, taken []string) error {
	var fresh []string
	_, err := f.bucket.Change(ctx, syndic, func(r *Record) bool {
		fresh = without(taken, r.Contested)
		fresh = fresh[:min(len(fresh), max(maxContested-len(r.Contested), 0))]
		r.Contested = slices.Sorted(slices.Values(append(r.Contested, fresh...)))
		return len(fresh) > 0
	})
	if err != nil || len(fresh) == 0 {
		return err
	}

	name := site.Name(syndic)
	f.Log.Warn().Str("site", name).Strs("agents", fresh).
		Msg("a site has agents whose ids are taken, and which cannot be reached from here")
	f.Events.Fire("brine/site/"+name+"/contested",
		value.NewDict().Set("site", value.Str(name)).Set("ids", value.StrList(fresh)))
	return nil
}
