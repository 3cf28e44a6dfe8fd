package agent

import (
	"context"
	"time"

	"github.com/brinemesh/brine/internal/host/retry"
)

// idlePoll is how often an agent that is to retire looks at its jobs.
const idlePoll = 100 * time.Millisecond

// retiring reports whether the agent has been asked to retire.
func (d *service) retiring() bool {
	select {
	case <-d.retire:
		return true
	default:
		return false
	}
}

// awaitRetirement returns once the agent has been asked to retire and runs no job, or ctx has ended.
// Until then it takes jobs as usual, so that the one that it waits for can still be killed.
func (d *service) awaitRetirement(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-d.retire:
	}

	if ctx.Err() == nil {
		d.log.Warn().Msg("the agent stops as soon as it runs no job")
	}

	for retry.Pause(ctx, idlePoll) {
		if unfinished, _ := d.runner.State(); len(unfinished) == 0 {
			return
		}
	}
}
