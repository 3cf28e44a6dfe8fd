// Package admin holds the requests with which the command line manages a mesh.
// Those about jobs are in package jobs.
package admin

import (
	"time"

	"github.com/brinemesh/brine/internal/protocol/bus"
)

// The requests.
const (
	OpListKeys    bus.ControlOp[struct{}, KeyList]       = "keys.list"
	OpChangeKeys  bus.ControlOp[KeyChange, []string]     = "keys.change"
	OpCreateToken bus.ControlOp[TokenRequest, Enrolment] = "tokens.create"
	OpRevokeToken bus.ControlOp[Action, struct{}]        = "tokens.revoke"
	OpStatus      bus.ControlOp[struct{}, Status]        = "status"
	OpForget      bus.ControlOp[Action, struct{}]        = "controllers.forget"
	// OpListRunners returns each runner's documentation by its name.
	OpListRunners bus.ControlOp[struct{}, map[string]string] = "runners.list"
)

// EventRunner never ends, so the command line runs it and not a controller.
const EventRunner = "state.event"

// KeyState is where an agent's key stands.
type KeyState string

// The states of a key. Denied is a second key for an id that has one.
const (
	Pending  KeyState = "pending"
	Accepted KeyState = "accepted"
	Rejected KeyState = "rejected"
	Denied   KeyState = "denied"
	Deleted  KeyState = "deleted"
)

// Key is one public key of an agent.
type Key struct {
	ID     string   `json:"id"`
	State  KeyState `json:"state"`
	Public string   `json:"public"`
}

// KeyList holds every agent's key, and the fingerprints of the mesh's CA keys.
type KeyList struct {
	Keys []Key    `json:"keys"`
	Pins []string `json:"pins"`
}

// MaxKeysPerChange keeps one request quick.
const MaxKeysPerChange = 256

// KeyChange moves keys to a state. It names each by its public half, so that
// what an operator has seen is what is changed. The reply has, for each key,
// why it was not changed, or an empty text.
type KeyChange struct {
	Keys []Key    `json:"keys"`
	To   KeyState `json:"to"`
	User string   `json:"user"`
}

// TokenRequest registers the secret of a join token.
type TokenRequest struct {
	Secret string        `json:"secret"`
	TTL    time.Duration `json:"ttl"`
	// IDs is a glob that limits the ids that may enrol. Empty means any.
	IDs  string `json:"ids,omitempty"`
	User string `json:"user"`
}

// Enrolment is the rest of a join token.
type Enrolment struct {
	Addresses []string  `json:"addresses"`
	Pins      []string  `json:"pins"`
	Expires   time.Time `json:"expires"`
}

// Status is the health of a mesh. It is degraded if there are Problems.
type Status struct {
	// From is the controller that answered.
	From        string         `json:"from"`
	Controllers []bus.Member   `json:"controllers"`
	Streams     []StreamStatus `json:"streams"`
	// HistoryBytes counts against HistoryLimit.
	HistoryBytes uint64 `json:"history_bytes"`
	HistoryLimit uint64 `json:"history_limit"`
	AgentsUp     int    `json:"agents_up"`
	AgentsDown   int    `json:"agents_down"`
	KeysPending  int    `json:"keys_pending"`
	// Sites are the meshes directly beneath this one. Their agents count above too.
	Sites []SiteStatus `json:"sites,omitempty"`
	// Published is the version of the trees that every controller serves, or empty if each serves its own.
	Published string   `json:"published,omitempty"`
	Problems  []string `json:"problems"`
	// Notices ask for a look, and leave the mesh healthy.
	Notices []string `json:"notices,omitempty"`
}

// SiteStatus is the state of one syndic's link.
type SiteStatus struct {
	Name       string `json:"name"`
	Up         bool   `json:"up"`
	AgentsUp   int    `json:"agents_up"`
	AgentsDown int    `json:"agents_down"`
}

// StreamStatus is the health of one stream or bucket.
type StreamStatus struct {
	Name   string `json:"name"`
	Leader string `json:"leader"`
	// Current counts the Replicas that are online and caught up, the leader too.
	Replicas int    `json:"replicas"`
	Current  int    `json:"current"`
	Bytes    uint64 `json:"bytes"`
	// Lag is how many writes the slowest replica is behind.
	Lag uint64 `json:"lag"`
}
