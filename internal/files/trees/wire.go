// Package trees carries state and pillar trees across the bus: what agents ask
// of them, and the versions that `brine files push` publishes.
//
// A version is a [Listing]: the manifests of both trees, named by their content. It comes from one of two places.
// [Published] holds the versions that were pushed to the store, and [Snapshots] those of a controller's own disk.
// Either gives a [Tree] to read from. A job's [Pin] fixes its version, and keeps that from being removed.
package trees

import (
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/targeting"
)

// What agents ask for. Each is safe to repeat.
const (
	OpManifest bus.BulkOp[ManifestRequest, Versioned] = "files-manifest"
	OpContent  bus.BulkOp[ContentRequest, []byte]     = "files-content"
	OpPillar   bus.BulkOp[PillarRequest, Versioned]   = "pillar"
	OpMinePut  bus.BulkOp[MineChange, struct{}]       = "mine-put"
	OpMineGet  bus.BulkOp[MineQuery, jobs.Value]      = "mine-get"
)

// Unpublished stands for the trees on a controller's disk as they are at the moment. No job is given it.
const Unpublished = "local"

// Versioned is an answer, and the version of the trees that it comes from.
// A job names that version in its later requests, and so never mixes two.
type Versioned struct {
	Version string `json:"version"`
	Data    []byte `json:"data,omitempty"`
	// Secrets are the values in a pillar that gpg or a secret store gave.
	Secrets [][]byte `json:"secrets,omitempty"`
	// Ticket, if not empty, lets the agent ask for the version for a while after it has been superseded.
	Ticket string `json:"ticket,omitempty"`
}

// Reader says on whose behalf an agent asks. It is zero from an agent that cannot say.
type Reader struct {
	// Job is the job or run that asks, and Ticket the last that it was given.
	Job    jobs.ID `json:"job,omitempty"`
	Ticket string  `json:"ticket,omitempty"`
	// Alone says that the request belongs to no job, so that no other has to fit it.
	Alone bool `json:"alone,omitempty"`
}

// ManifestRequest asks for the encoded manifest of the state tree. The answer has no data if Held is still it.
type ManifestRequest struct {
	Version string `json:"version,omitempty"`
	Held    string `json:"held,omitempty"`
	Reader  Reader `json:"reader,omitzero"`
}

// ContentRequest asks for a part of a file of the state tree.
type ContentRequest struct {
	Hash   string `json:"hash"`
	Offset int64  `json:"offset"`
	Limit  int    `json:"limit"`
}

// PillarRequest asks for the sender's own pillar.
type PillarRequest struct {
	Version   string     `json:"version,omitempty"`
	Reader    Reader     `json:"reader,omitzero"`
	Grains    jobs.Value `json:"grains"`
	Saltenv   string     `json:"saltenv,omitempty"`
	Pillarenv string     `json:"pillarenv,omitempty"`
	Override  jobs.Value `json:"override,omitempty"`
	// Nonce is the same in each repeat of one request, which joins the compilation that the first began.
	Nonce string `json:"nonce,omitempty"`
}

// MineEntry is what one function returned.
type MineEntry struct {
	Data jobs.Value `json:"data"`
	// Allow selects the agents that may read it. Nil means all.
	Allow *targeting.Target `json:"allow,omitempty"`
}

// MineChange changes the sender's own entries.
type MineChange struct {
	Put     map[string]MineEntry `json:"put,omitempty"`
	Delete  []string             `json:"delete,omitempty"`
	Replace bool                 `json:"replace,omitempty"`
}

// MineQuery asks for the named entries of the agents that a target selects.
type MineQuery struct {
	Target targeting.Target `json:"target"`
	Names  []string         `json:"names"`
}
