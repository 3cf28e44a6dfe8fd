package fleet

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/controller/internal/site"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

// Survey returns a page of this mesh's agents, for its own syndic.
func (f *Fleet) Survey(ctx context.Context, after string) (survey site.Survey, err error) {
	if len(f.Settings.SyndicMasters) == 0 {
		// Its lease would not keep the syndic's cursor.
		return survey, bus.Errorf(bus.Refused,
			"a controller of this site runs without syndic_master: set it on each, and restart them")
	}
	if after == "" {
		own, err := f.Store.MeshID(ctx)
		if err == nil {
			err = f.Sync(ctx)
		}
		if err != nil {
			return survey, err
		}

		survey.Meshes = []string{own}
		for _, syndic := range f.syndics() {
			survey.Meshes = append(survey.Meshes, f.Record(syndic).Meshes...)
		}
	}

	weight := 0
	for _, id := range f.IDs() {
		if id <= after {
			continue
		}
		survey.More = weight > site.PageBytes
		if survey.More {
			break
		}

		presence := f.Presence(id)
		member := site.Member{ID: id, Digest: f.digestOf(id, f.Record(id)), Up: presence.Up, Leaving: presence.Leaving}
		if presence.Up && time.Since(presence.Heard) < workingFor {
			member.Running, member.Unsent = jidsIn(presence.beat.Running), jidsIn(presence.beat.Unsent)
		}
		survey.Members, weight = append(survey.Members, member), weight+member.Weight()
	}

	return survey, nil
}

// digestOf changes with an agent's grains, and with what holds its id.
func (f *Fleet) digestOf(id string, record Record) string {
	key, _ := f.KeyOf(id)
	sum := sha256.Sum256(fmt.Append(nil, record.GrainsDigest, record.holder(), key))
	return hex.EncodeToString(sum[:16])
}

// jidsIn keeps what one agent names from outgrowing its site's messages.
func jidsIn(names []string) []string {
	const jidLength = 20
	return slices.DeleteFunc(boundedJobs(names), func(name string) bool { return len(name) != jidLength })
}

// Profiles returns as many of some agents as fit a page.
func (f *Fleet) Profiles(_ context.Context, ids []string) (profiles []site.Profile, err error) {
	weight := 0
	for _, id := range ids {
		record := f.Record(id)
		profile := site.Profile{
			ID: id, Digest: f.digestOf(id, record), Up: f.Presence(id).Up, Version: record.Version, Address: record.Address,
		}
		profile.Holder = record.holder()
		profile.Holder.Key, _ = f.KeyOf(id)
		if record.Grains != nil {
			profile.Grains, err = value.EncodeCBOR((*value.Dict)(record.Grains))
			if err != nil {
				return nil, err
			}
		}

		profiles = append(profiles, profile)
		weight += 7*maxLabel + len(id) + len(profile.Grains) // a bound on the labels, and the rest as it is
		if weight > site.PageBytes {
			break
		}
	}

	return profiles, nil
}

// Sites returns the state of the sites beneath this mesh, and what is wrong with them.
func (f *Fleet) Sites() (sites []admin.SiteStatus, problems []string) {
	for _, syndic := range f.syndics() {
		record := f.Record(syndic)
		status := admin.SiteStatus{Name: site.Name(syndic), Up: f.IsLinked(syndic) && f.HasJoined(syndic)}
		for _, id := range f.agentsOf(syndic) {
			if f.Presence(id).Up {
				status.AgentsUp++
			} else {
				status.AgentsDown++
			}
		}

		sites = append(sites, status)
		if record.Looped {
			problems = append(problems, fmt.Sprintf("site %s is refused, since it would make a loop", status.Name))
		} else if !status.Up {
			problems = append(problems, fmt.Sprintf("site %s is not connected", status.Name))
		}

		taken := slices.DeleteFunc(slices.Clone(record.Contested), func(id string) bool { return f.MayClaim(syndic, id) })
		if len(taken) > 0 {
			problems = append(problems,
				fmt.Sprintf("site %s has agents whose ids are taken: %s", status.Name, strings.Join(taken, ", ")))
		}
	}

	return sites, problems
}
