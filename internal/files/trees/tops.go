package trees

import (
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// OpTops asks what master_tops gives the sender: lists of SLS names by environment.
const OpTops bus.BulkOp[TopsRequest, jobs.Value] = "tops"

// TopsRequest describes the agent that asks.
type TopsRequest struct {
	Version   string     `json:"version,omitempty"`
	Reader    Reader     `json:"reader,omitzero"`
	Grains    jobs.Value `json:"grains"`
	Saltenv   string     `json:"saltenv,omitempty"`
	Pillarenv string     `json:"pillarenv,omitempty"`
}
