// Package site is what a syndic says to the mesh above it, and to the controllers of its own.
//
// A syndic only relays. It connects above as an agent does, under a name that
// no agent can have, and sends the heartbeats of its site's agents. The owner of
// a job above sends each of them its orders as it would any agent's, and the
// site passes these on under the same jid. So the agent's own journal keeps a
// job from starting twice, and only the agent says that it never ran.
package site

import (
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/targeting"
)

const (
	// Instance is where a syndic listens, whichever of its site's processes has the link.
	Instance = "site"
	// MaxAgents bounds the agents of one site, and MaxMeshes its meshes. Both count the sites beneath it.
	MaxAgents = 20_000
	MaxMeshes = 4096
	// PageBytes is how much of a list goes into one message, give or take an item.
	PageBytes = 200 << 10
)

// Is reports whether an id is a syndic's.
func Is(id string) bool { return strings.HasPrefix(id, bus.SyndicPrefix) }

// Name returns a site's name, given its syndic's id.
func Name(id string) string { return strings.TrimPrefix(id, bus.SyndicPrefix) }

// What a syndic asks of the mesh above.
const (
	// OpJoin comes first, and again whenever the roster changes.
	OpJoin bus.BulkOp[Roster, bus.Welcome] = "site-join"
	// OpBeat is heard by every controller, and answered by one.
	OpBeat  bus.AgentOp[Beat, BeatReply]    = "site-beat"
	OpEnrol bus.BulkOp[[]Profile, struct{}] = "site-enrol"
	OpShare bus.BulkOp[jobs.ID, Share]      = "site-share"
	// OpDeliver stores records in order, and has no verdict for those after the first that must wait.
	OpDeliver bus.AgentOp[bus.Delivery, []bus.Verdict] = "site-deliver"
	// OpEnded returns those of some jobs for which no more orders will come.
	OpEnded bus.AgentOp[[]jobs.ID, []jobs.ID] = "site-ended"
)

// What the mesh above asks of a syndic.
const (
	OpOrder bus.InstanceOp[Order, struct{}] = "site-order"
	OpMatch bus.InstanceOp[Query, []string] = "site-match"
)

// What a syndic asks of its own controllers, as their admin.
const (
	// OpSurvey returns the agents that come after an id.
	OpSurvey bus.ControlOp[string, Survey] = "site.survey"
	// OpProfiles returns as many of these agents as fit a page, in order.
	OpProfiles bus.ControlOp[[]string, []Profile] = "site.profiles"
	// OpRelay fails with bus.NotFound if it needs the Share, and bus.Conflict if the jid is that of another job.
	OpRelay   bus.ControlOp[Relay, struct{}] = "site.relay"
	OpResolve bus.ControlOp[Query, []string] = "site.resolve"
)

// Roster says what a site consists of.
type Roster struct {
	// Meshes holds the id of its own mesh, and of each beneath it.
	Meshes []string `json:"meshes"`
	Agents []string `json:"agents"`
}

// Member is one agent's heartbeat, as its site has heard it.
type Member struct {
	ID string `json:"id"`
	// Digest changes when its Profile does.
	Digest  string   `json:"digest,omitempty"`
	Up      bool     `json:"up,omitempty"`
	Leaving bool     `json:"leaving,omitempty"`
	Running []string `json:"running,omitempty"`
	Unsent  []string `json:"unsent,omitempty"`
}

// Weight is a little more than the member takes when encoded.
func (m Member) Weight() int {
	weight := 64 + len(m.ID) + len(m.Digest)
	for _, jids := range [][]string{m.Running, m.Unsent} {
		for _, jid := range jids {
			weight += 2 + len(jid)
		}
	}
	return weight
}

// Survey is one page of a site's agents, sorted.
type Survey struct {
	Meshes  []string `json:"meshes"`
	Members []Member `json:"members"`
	More    bool     `json:"more,omitempty"`
}

// Beat carries the heartbeats that are due. It is sent even if none is.
type Beat struct {
	// Instance is random for each link, and deadlines are given on its Clock.
	Instance   string         `json:"instance"`
	Clock      time.Duration  `json:"clock"`
	Connection bus.Connection `json:"connection"`
	Members    []Member       `json:"members,omitempty"`
}

// BeatReply answers a Beat.
type BeatReply struct {
	// Rejoin asks for the Roster, and Unenrolled for these agents' profiles.
	Rejoin     bool     `json:"rejoin,omitempty"`
	Unenrolled []string `json:"strangers,omitempty"`
	// Digest is that of the current bus.Welcome.
	Digest string `json:"digest"`
}

// Holder is what holds an agent's id: a process, on a disk, with a key.
type Holder struct {
	// Instance is the agent's own, also behind a syndic. It is empty behind a site of the first release.
	Instance string `json:"instance,omitempty"`
	Boot     string `json:"boot,omitempty"`
	// Disk changes whenever the id passes to an instance whose journal may lack a job that the last one took.
	Disk int `json:"disk,omitempty"`
	// Key is a digest of the accepted key. It is on record only for an agent behind a syndic.
	Key uint64 `json:"key,omitempty"`
	// Copy says that the disk is known to be a clone's.
	Copy bool `json:"copy,omitempty"`
	// Reports says that the agent gives its lineage, and announces restarts. The first release does neither.
	Reports bool `json:"reports,omitempty"`
}

// Profile is what an agent said of itself to its site.
type Profile struct {
	ID      string `json:"id"`
	Digest  string `json:"digest,omitempty"`
	Up      bool   `json:"up,omitempty"`
	Version string `json:"version,omitempty"`
	Address string `json:"address,omitempty"`
	Grains  []byte `json:"grains,omitempty"`
	Holder  Holder `json:"holder,omitzero"`
}

// Order is a bus.Order, without its job, for one agent of a site.
type Order struct {
	Agent string `json:"agent"`
	// Instance is that of the Beat on whose clock the deadline is.
	Instance string    `json:"instance"`
	Order    bus.Order `json:"order"`
	// Disk, if not nil, is the only one that may get the order.
	Disk *int `json:"disk,omitempty"`
}

// Share is a job as one site is told of it: its Targets are that site's only.
type Share struct {
	Job jobs.Job `json:"job"`
	// TakeFor is how much longer any agent may take it. It means nothing for a batch.
	TakeFor time.Duration `json:"take_for"`
}

// Relay passes the orders about one job on to the agents.
type Relay struct {
	JID    jobs.ID   `json:"jid"`
	Share  *Share    `json:"share,omitempty"`
	Orders []Relayed `json:"orders"`
}

// Relayed is an Order whose times are on the site's own clock.
type Relayed struct {
	Agent  string     `json:"agent"`
	Action bus.Action `json:"action"`
	// Deadline is the last moment to take the job.
	Deadline time.Time `json:"deadline"`
	// Disk is that of the Order.
	Disk *int `json:"disk,omitempty"`
}

// Query asks which agents of a site a target matches, with the pillars that the site gives them.
type Query struct {
	Target     targeting.Target     `json:"target"`
	Nodegroups targeting.Nodegroups `json:"nodegroups,omitempty"`
}
