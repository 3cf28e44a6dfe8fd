package orchestrate

import (
	"context"

	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/sls/state"
)

// checkRevocation refuses a step once the orchestration's user is removed, or has lost its grant.
// While the store cannot say, the step waits.
func (r *run) checkRevocation() error {
	for {
		reason, err := r.orchestrator.Dispatch.Gate.Revoked(r.Term, r.Job)
		switch {
		case err == nil && reason == "":
			return nil
		case err == nil:
			return state.Refusal("This step is cancelled: " + reason + ".")
		case !retry.Pause(r.Term, retryEvery):
			return context.Cause(r.Term)
		}
	}
}
