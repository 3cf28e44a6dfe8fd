package access

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const (
	// maxAncestors is well over the depth to which runners may start each other.
	maxAncestors = 64
	// maxGranted bounds the jobs that are remembered as granted.
	maxGranted = 4096
)

// Revoked says why a job may not start on any more agents: its user, or that of the orchestration behind it, was
// removed or has lost the grant. It returns an empty text if the job may go on.
//
// The end of a login, and the expiry of a credential, revoke nothing: jobs are meant to outlast their clients.
func (g *Gate) Revoked(ctx context.Context, job *jobs.Job) (reason string, err error) {
	asked, err := g.askedJob(ctx, job)
	if asked == nil {
		return "", err
	}

	current, exists, err := g.recordOf(ctx, asked.Asker)
	if err != nil {
		return "", err
	}
	if !exists || !current.holder().submitted(asked.Asker.Key, asked.Created) {
		return asked.User + " was removed", nil
	}

	// Without a key, the job also lacks the groups on which a login's grants may rest.
	if asked.Asker.Key == "" && current.Eauth != "" || g.granted.has(asked.ID) {
		return "", nil
	}
	if err := g.checkGrants(current, asked); err != nil {
		return fmt.Sprintf("the grants of %s no longer allow it", asked.User), nil //nolint:nilerr // that is the answer
	}
	g.granted.add(asked.ID)
	return "", nil
}

// askedJob returns the job that a user submitted, which may be an ancestor of this one. It is nil for the admin's.
func (g *Gate) askedJob(ctx context.Context, job *jobs.Job) (*jobs.Job, error) {
	for range maxAncestors {
		switch {
		case job.FromAbove: // its user is one of the mesh above, which decides
			return nil, nil //nolint:nilnil // nil is the admin's
		case job.Asker != nil:
			return job, nil
		case job.Parent.Check() != nil:
			return nil, nil //nolint:nilnil // nil is the admin's
		}

		parent, err := g.Ledger.JobForCertain(ctx, job.Parent)
		if bus.CodeOf(err) == bus.NotFound {
			break // it has ended, and left the history
		}
		if err != nil {
			return nil, err
		}
		job = parent
	}

	return nil, nil //nolint:nilnil // nil is the admin's
}

// checkGrants says why the user could not submit the job's calls to its targets now.
func (g *Gate) checkGrants(user record, job *jobs.Job) error {
	p, err := g.principal("", user)
	if err != nil {
		return err
	}

	approval, err := g.approveCalls(p, &job.Request)
	if err != nil {
		return err
	}

	agents := slices.DeleteFunc(slices.Clone(job.Targets), func(agent string) bool { return !job.IsFor(agent) })
	return approval.check(agents)
}

// jobSet remembers the jobs whose grants have been checked, which spares each slot of a batch a walk over all its
// targets. One holder's grants change only with the settings, and so with a restart. It is safe for concurrent use.
type jobSet struct {
	mu  sync.Mutex
	ids map[jobs.ID]bool
}

func (s *jobSet) has(id jobs.ID) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ids[id]
}

func (s *jobSet) add(id jobs.ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ids == nil || len(s.ids) >= maxGranted {
		s.ids = map[jobs.ID]bool{}
	}
	s.ids[id] = true
}
