package fuzz

import (
	"slices"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/targeting"
)

// syndicID is that of a site whose one agent is senderID.
const syndicID = bus.SyndicPrefix + "far"

// The types of a syndic's requests are internal to the controller, so these spell them out.
type (
	roster struct {
		Meshes []string `json:"meshes"`
		Agents []string `json:"agents"`
	}
	member struct {
		ID      string    `json:"id"`
		Digest  string    `json:"digest"`
		Up      bool      `json:"up"`
		Running []jobs.ID `json:"running"`
		Grains  []byte    `json:"grains,omitempty"`
	}
	beat struct {
		Instance string   `json:"instance"`
		Clock    int      `json:"clock"`
		Members  []member `json:"members"`
	}
)

const (
	opJoin  bus.BulkOp[roster, body]   = "site-join"
	opEnrol bus.BulkOp[[]member, body] = "site-enrol"
)

func join(f *testing.F, link *bus.AgentLink) {
	_, err := opJoin.Call(f.Context(), link, mesh.WaitLimit, roster{Meshes: []string{"far"}, Agents: []string{senderID}})
	must(f, err)
	_, err = opEnrol.Call(f.Context(), link, mesh.WaitLimit, []member{{ID: senderID, Digest: "0", Up: true}})
	must(f, err)
}

func FuzzSiteJoin(f *testing.F) {
	fuzzBulk(f, syndicID, opJoin, roster{Meshes: []string{"far", "farther"}, Agents: []string{senderID, "alice", "new"}})
}

func FuzzSiteBeat(f *testing.F) {
	members := []member{{ID: senderID, Digest: "1", Up: true, Running: []jobs.ID{ownJob, othersJob}}, {ID: "alice"}}
	fuzzRequest(f, syndicID, bus.AgentOp[beat, body]("site-beat"), beat{Instance: instance, Clock: 1, Members: members})
}

func FuzzSiteEnrol(f *testing.F) {
	fuzzBulk(f, syndicID, opEnrol, []member{{ID: senderID, Digest: "1", Up: true, Grains: someGrains(f)}, {ID: "alice"}})
}

func FuzzSiteShare(f *testing.F) {
	fuzzBulk(f, syndicID, bus.BulkOp[jobs.ID, body]("site-share"), ownJob, othersJob)
}

func FuzzSiteEnded(f *testing.F) {
	fuzzRequest(f, syndicID, bus.AgentOp[[]jobs.ID, body]("site-ended"), []jobs.ID{ownJob, othersJob})
}

func FuzzSiteDelivery(f *testing.F) {
	fuzzDelivery(f, syndicID, "site-deliver", someRecords(f, senderID))
}

// FuzzSiteMatch replies with any bytes when the site is asked which of its agents match a pillar target.
func FuzzSiteMatch(f *testing.F) {
	s := newSender(f, syndicID)
	answer := s.answerWithBytes(f, "site-match")
	resolve := func(t testing.TB, data []byte) ([]string, error) {
		answer.Store(&data)
		return jobs.OpResolve.Call(t.Context(), s.admin, targeting.Target{Type: targeting.Compound, Expr: "I@role:web"})
	}

	seed := bus.Encode(map[string][]string{"result": {senderID, "alice", "nobody"}})
	if matched, err := resolve(f, seed); !slices.Contains(matched, senderID) {
		f.Fatalf("the site's answer is not heard: %q, %v", matched, err)
	}

	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		matched, _ := resolve(t, data)
		if slices.ContainsFunc(matched, func(id string) bool { return id != senderID }) {
			t.Fatalf("the site has made a target of %q", matched)
		}
	})
}
