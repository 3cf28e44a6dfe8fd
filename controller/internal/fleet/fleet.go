// Package fleet knows the accepted agents: their grains, which are up, and what they are working on.
//
// Which instance takes an agent's jobs is decided in the brine_agents bucket.
// Whether it is up, each controller judges for itself from the heartbeats and
// disconnects that all of them hear, so that a reconnect writes nothing.
//
// Reads are answered from memory, and may lag the bucket: call [Fleet.Sync] first where that matters.
package fleet

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/controller/internal/announce"
	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/controller/internal/keys"
	"github.com/brinemesh/brine/controller/internal/site"
	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/targeting"
)

const (
	// heartbeatTimeout is how long an agent stays up without a heartbeat.
	heartbeatTimeout = 3*bus.IdleHeartbeat + 5*time.Second
	// workingFor is how long a heartbeat counts as proof that the jobs it names are running.
	workingFor = 4 * bus.BusyHeartbeat
	// maxNamedJobs bounds what a controller keeps of one heartbeat.
	maxNamedJobs = 4096
)

// Record is what brine_agents holds for an id.
type Record struct {
	Instance string `json:"instance,omitempty"`
	Up       bool   `json:"up"`
	// Since is when Up or Instance last changed.
	Since        time.Time       `json:"since,omitzero"`
	Version      string          `json:"version,omitempty"`
	Address      string          `json:"address,omitempty"`
	Saltenv      string          `json:"saltenv,omitempty"`
	Pillarenv    string          `json:"pillarenv,omitempty"`
	GrainsDigest string          `json:"grains_digest,omitempty"`
	Grains       *targeting.Data `json:"grains,omitempty"`
	Holder       site.Holder     `json:"holder,omitzero"`
	Claimants    Claimants       `json:"rivals,omitzero"`
	Approval     Approval        `json:"approval,omitzero"`
	// Site is the id of the syndic behind which the agent is, if any.
	Site string `json:"site,omitempty"`

	// A syndic's own record has only these: the meshes of its site, whether it is
	// refused for making a loop, and the ids that it claims and others hold, sorted.
	Meshes    []string `json:"meshes,omitempty"`
	Looped    bool     `json:"looped,omitempty"`
	Contested []string `json:"contested,omitempty"`
}

// Options configure a Fleet.
type Options struct {
	Settings *config.Controller
	Store    *bus.Store
	Hub      *bus.AgentHub
	Keys     *keys.Keys
	Events   *announce.Announcer
	Log      zerolog.Logger

	// Pillars returns the pillars of those agents whose pillar is sound.
	Pillars func(ctx context.Context, ids []string) (map[string]*targeting.Data, error)
	// CheckNodegroups, if set, fails for a target whose nodegroups differ between the controllers.
	CheckNodegroups func(ctx context.Context, target targeting.Target) error
}

// Fleet is safe for concurrent use.
type Fleet struct {
	Options

	bucket *bus.Bucket[Record]
	mirror *bus.Mirror[Record]
	clones daemon.Notice

	mu     sync.RWMutex
	agents map[string]*agent
	// sites holds the agents whose records name each syndic.
	sites map[string]map[string]*agent
	// listening is when this controller last began to hear everything.
	listening time.Time
}

type agent struct {
	record   Record
	recorded time.Time
	beat     bus.Heartbeat
	heard    time.Time
	// gone says that the beat's connection has ended. closed is the last connection to end, since the news of that may
	// overtake its last heartbeat.
	gone   bool
	closed bus.Connection
	// claimants holds when each instance other than the one on record was last heard.
	claimants map[string]time.Time
}

// New returns the fleet of a mesh. It is empty until it runs.
func New(options Options) *Fleet {
	f := &Fleet{
		Options: options, bucket: bus.OpenBucket[Record](options.Store, bus.Agents), agents: map[string]*agent{},
		sites: map[string]map[string]*agent{},
	}

	// Most agents have much the same grains, so those share their memory.
	var grains value.Pool
	f.mirror = f.bucket.Mirror(func(stored bus.Record[Record], err error) {
		if err != nil {
			f.Log.Error().Err(err).Msg("an agent's record cannot be read")
		}

		stored.Value.Grains = (*targeting.Data)(grains.Share((*value.Dict)(stored.Value.Grains)))
		stored.Value.Approval.Grains = (*targeting.Data)(grains.Share((*value.Dict)(stored.Value.Approval.Grains)))
		f.change(stored.Key, func(a *agent) {
			f.moveLocked(stored.Key, a, stored.Value.Site)
			a.record, a.recorded = stored.Value, time.Now()
		})
	})

	return f
}

// Run follows the bucket until ctx ends.
func (f *Fleet) Run(ctx context.Context) error { return f.mirror.Run(ctx) }

// BeginTerm catches up, and gives every agent on record time to be heard:
// what was heard before the controller lost touch says nothing now.
func (f *Fleet) BeginTerm(ctx context.Context) error {
	if err := f.Sync(ctx); err != nil {
		return err
	}

	f.mu.Lock()
	defer f.mu.Unlock()

	f.listening = time.Now()
	for _, a := range f.agents {
		a.beat, a.gone = bus.Heartbeat{}, false
	}
	return nil
}

func (f *Fleet) change(id string, edit func(*agent)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.agents[id] == nil {
		f.agents[id] = &agent{}
	}
	edit(f.agents[id])
}

// OwnSize returns how many agents are known, up or down, that are behind no syndic.
func (f *Fleet) OwnSize() int {
	f.mu.RLock()
	defer f.mu.RUnlock()
	size := len(f.agents)
	for _, behind := range f.sites {
		size -= len(behind)
	}
	return size
}

// view returns a copy, whose slices and grains are never changed.
func (f *Fleet) view(id string) (a agent, listening time.Time) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if known := f.agents[id]; known != nil {
		a = *known
	}
	return a, f.listening
}

func (a *agent) hasHeartbeat() bool {
	return a.beat.Instance != "" && (a.beat.Instance == a.record.Instance || a.record.Site != "")
}

func (a *agent) disconnected(conn bus.Connection) {
	a.closed, a.gone = conn, a.gone || a.beat.Connection == conn
}

// RecordHeartbeat takes note of a heartbeat.
func (f *Fleet) RecordHeartbeat(id string, beat bus.Heartbeat) {
	if len(beat.Running) > maxNamedJobs {
		beat.Running = slices.Clone(beat.Running[:maxNamedJobs])
	}

	f.change(id, func(a *agent) {
		if beat.Instance != a.record.Instance && a.record.Instance != "" && len(beat.Instance) <= maxLabel {
			a.noteClaimant(beat.Instance)
		}

		// A clone's heartbeats do not replace those of the instance that is on record.
		if beat.Instance == a.record.Instance || !a.hasHeartbeat() || a.gone || time.Since(a.heard) > heartbeatTimeout {
			a.beat, a.heard, a.gone = beat, time.Now(), beat.Connection == a.closed
		}
	})
}

// Disconnected takes note of the end of a connection.
func (f *Fleet) Disconnected(id string, conn bus.Connection) {
	if f.Keys.Accepted(id) {
		f.change(id, func(a *agent) {
			a.disconnected(conn)
			for _, behind := range f.sites[id] {
				behind.disconnected(conn)
			}
		})
	}
}

// NeedsHello reports whether an instance must say hello before it gets jobs.
func (f *Fleet) NeedsHello(id, instance string) bool {
	a, _ := f.view(id)
	return !a.record.Up || a.record.Instance != instance
}

// Presence is what a controller knows of an agent right now.
type Presence struct {
	Up bool
	// Leaving says that it is up only to finish its jobs.
	Leaving    bool
	Instance   string
	Connection bus.Connection
	// Site is the syndic through which it is reached, if any. Instance, Connection and the clock are then that one's.
	Site string
	// Holder is the agent's own process, disk and key.
	Holder site.Holder
	// Heard is when its last heartbeat came, or zero if this controller has had none.
	Heard time.Time
	beat  bus.Heartbeat
}

// Presence returns the presence of an agent. One whose key is not accepted is not up.
func (f *Fleet) Presence(id string) Presence {
	a, listening := f.view(id)
	p := Presence{Instance: a.record.Instance, Site: f.siteIn(id, a.record), Holder: a.record.holder()}

	// The record is believed until there has been time to hear the agent. After that only heartbeats count.
	p.Up = a.record.Up && (time.Since(listening) < heartbeatTimeout || time.Since(a.recorded) < heartbeatTimeout)
	if a.hasHeartbeat() {
		p.Instance = a.beat.Instance
		p.Heard, p.beat, p.Leaving, p.Connection = a.heard, a.beat, a.beat.Leaving, a.beat.Connection
		p.Up = !a.gone && (p.Up || time.Since(a.heard) < heartbeatTimeout)
	}

	p.Up = p.Up && (p.Site != "" || f.isOwn(id))
	return p
}

// holder fills in what a record of the first release lacks.
func (r Record) holder() site.Holder {
	if r.Site == "" {
		r.Holder.Instance = r.Instance
	}
	return r.Holder
}

// KeyOf returns a digest of an agent's key, which is 0 if its site does not tell. accepted is false if it has no key.
func (f *Fleet) KeyOf(id string) (digest uint64, accepted bool) {
	if f.SiteOf(id) != "" {
		return f.Record(id).Holder.Key, true
	}

	digest = f.Keys.Digest(id)
	return digest, digest != 0
}

// WasUpWithin reports whether an agent that takes no jobs now has gone, or is going, within that time.
func (f *Fleet) WasUpWithin(id string, recently time.Duration) bool {
	record := f.Record(id)
	return record.Up || record.Instance != "" && clock.Now().Sub(record.Since).Abs() < recently
}

// TakesJobs reports whether a new job would be run.
func (p Presence) TakesJobs() bool { return p.Up && !p.Leaving }

// Clock returns the agent's monotonic clock, or a little less. It needs a heartbeat.
func (p Presence) Clock() time.Duration { return p.beat.Clock + time.Since(p.Heard) }

// Runs reports whether the last heartbeat named a job as running or waiting.
func (p Presence) Runs(id jobs.ID) bool { return slices.Contains(p.beat.Running, string(id)) }

// HasUnsent reports whether the last heartbeat said that a job's return is on its way.
func (p Presence) HasUnsent(id jobs.ID) bool { return slices.Contains(p.beat.Unsent, string(id)) }

// Activity returns what an agent's heartbeats say of a job.
func (f *Fleet) Activity(agent string, id jobs.ID) jobs.Activity {
	switch p := f.Presence(agent); {
	case !p.Up:
		return jobs.Offline
	case (p.Runs(id) || p.HasUnsent(id)) && time.Since(p.Heard) < workingFor:
		return jobs.Working
	}
	return jobs.Silent
}

// Record returns what is on record for an agent. Do not change its grains.
func (f *Fleet) Record(id string) Record {
	a, _ := f.view(id)
	return a.record
}

// Forget drops the record that goes with a key: an agent's, or a syndic's with those of its site.
func (f *Fleet) Forget(ctx context.Context, id string) error {
	_, err := f.bucket.Change(ctx, id, func(r *Record) bool {
		known := r.Instance != "" && r.Site == "" || len(r.Meshes) > 0 || r.Looped || r.Approval.Grains != nil

		// What was sent under the old key goes to no later one.
		next := r.Claimants.Disks + 1
		*r = Record{Holder: site.Holder{Disk: next}, Claimants: Claimants{Disks: next}}
		return known
	})
	if err == nil && site.Is(id) {
		err = f.keepOnly(ctx, id, nil)
	}
	return err
}
