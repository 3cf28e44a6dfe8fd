package admin

import "github.com/brinemesh/brine/internal/protocol/bus"

// OpAcceptLoss takes a damaged store as it is. The request names the user who decides that.
const OpAcceptLoss bus.ControlOp[string, AcceptedLoss] = "store.accept_loss"

// AcceptedLoss says what was accepted, and what it took to make that safe.
type AcceptedLoss struct {
	Damage []bus.Damage `json:"damage"`
	// Steps are sentences for the operator.
	Steps []string `json:"steps"`
}
