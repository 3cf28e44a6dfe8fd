package versions

import (
	"context"
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const (
	// heartbeatTimeout is how long an agent may take to say which jobs it runs.
	heartbeatTimeout = 5 * time.Second
	heartbeatPoll    = 5 * time.Millisecond
)

// inferVersion is pinnedFor for an agent that does not say which job asks. Its heartbeat says which it runs.
func (v *Versions) inferVersion(ctx context.Context, agent, named string) (string, error) {
	held, err := v.heldJobsFor(ctx, agent)
	if err != nil || len(held) == 0 {
		return "", err
	}
	if id, err := v.evidentVersion(ctx, held, named); id != "" || err != nil {
		return id, err
	}

	running, err := v.runningOn(ctx, agent, held)
	if err != nil {
		return "", err
	}

	var ids []string
	for _, job := range running {
		id, err := v.sharedVersionOf(ctx, job)
		if err != nil {
			return "", err
		}
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}

	switch {
	case slices.Contains(ids, named):
		return named, nil
	case named != "" || len(ids) == 0:
		return "", nil
	case len(ids) > 1:
		return "", bus.Errorf(bus.Refused, "this agent has jobs on %d versions of the trees, "+
			"and is too old to say which one asks: run the job again when the others have ended, "+
			"or upgrade the agent", len(ids))
	}
	return ids[0], nil
}

// evidentVersion returns the version if it does not matter which job asks, which spares a fleet its heartbeats.
func (v *Versions) evidentVersion(ctx context.Context, held []*jobs.Job, named string) (string, error) {
	if named != "" {
		if slices.ContainsFunc(held, func(job *jobs.Job) bool { return job.Trees == named }) {
			return named, nil
		}
		return "", nil
	}

	published, err := v.Published(ctx)
	if err != nil || slices.ContainsFunc(held, func(job *jobs.Job) bool { return job.Trees != published }) {
		return "", err
	}
	return published, nil
}

// runningOn returns those of some jobs that an agent runs.
func (v *Versions) runningOn(ctx context.Context, agent string, held []*jobs.Job) ([]*jobs.Job, error) {
	// The first heartbeat to arrive may have left before the job began.
	for range 2 {
		if err := v.awaitHeartbeat(ctx, agent); err != nil {
			return nil, err
		}
	}

	presence := v.Fleet.Presence(agent)
	return slices.DeleteFunc(held, func(job *jobs.Job) bool { return !presence.Runs(job.ID) }), nil
}

// heldJobsFor returns the unfinished jobs for an agent that are held to a version.
func (v *Versions) heldJobsFor(ctx context.Context, agent string) ([]*jobs.Job, error) {
	unfinished, _, err := v.work.List(ctx)
	if err != nil {
		return nil, err
	}

	var held []*jobs.Job
	for id := range unfinished {
		job, err := v.Ledger.Job(ctx, jobs.ID(id))
		if code := bus.CodeOf(err); code == bus.NotFound || code == bus.Refused {
			continue
		}
		if err != nil {
			return nil, err
		}

		versioned := job.Trees != "" || job.Batch != nil || job.Parent != "" || job.FromAbove || SureToRead(job)
		if versioned && job.IsFor(agent) {
			held = append(held, job)
		}
	}
	return held, nil
}

// awaitHeartbeat returns at once if the agent's daemon is not up, since only `brine call` can then be asking.
func (v *Versions) awaitHeartbeat(ctx context.Context, agent string) error {
	asked, presence := time.Now(), v.Fleet.Presence(agent)
	if !presence.Up {
		return nil
	}
	if err := bus.OpOrder.Send(v.Fleet.Hub, agent, presence.Instance, bus.Order{Action: bus.Report}); err != nil {
		return err
	}

	for !v.Fleet.Presence(agent).Heard.After(asked) {
		if time.Since(asked) > heartbeatTimeout || !retry.Pause(ctx, heartbeatPoll) {
			return bus.Errorf(bus.Unavailable, "the agent has not said which jobs it runs")
		}
	}
	return nil
}
