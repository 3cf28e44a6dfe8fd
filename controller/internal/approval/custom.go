package approval

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/brinemesh/brine/controller/internal/fleet"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/pillar"
	"github.com/brinemesh/brine/targeting"
)

// A new agent gets the code of custom grains only after its first report. So the grains that this code adds in
// the first job that syncs it count as part of that report. That happens once for a key.

// codeTimeout keeps a slow tree from holding up a hello.
const codeTimeout = time.Second

// syncsCode reports whether a function of the state module copies custom code before it runs.
func syncsCode(fun string, args *value.Dict) bool {
	switch fun {
	case "state.highstate", "state.top":
		return true
	case "state.apply", "state.test", "state.sls":
		return !value.Truth(args.At("mods")) || value.Truth(args.At("sync_mods"))
	}
	return false
}

// expectCustomGrains must be called before an agent's first report. It stores nothing on a site without such code.
func (a *Approvals) expectCustomGrains(ctx context.Context, id string) {
	reading, cancel := context.WithTimeout(ctx, codeTimeout)
	defer cancel()
	if code, err := a.customCode(reading, id); err == nil && len(code) == 0 {
		return
	}

	err := a.fleet.ChangeApproval(ctx, id, func(r *fleet.Record) bool {
		r.Approval.Unsynced = true
		return r.ApprovedGrains() == nil
	})
	if err != nil {
		a.fleet.Log.Warn().Err(err).Str("agent", id).Msg("the agent's first custom grains will need approval")
	}
}

// customCode returns the text of all files in _grains.
func (a *Approvals) customCode(ctx context.Context, id string) (code []byte, err error) {
	env, err := a.stateEnv(ctx, id, pillar.ClaimedGrains(id, nil), function.PillarOptions{})
	if err != nil {
		return nil, err
	}
	tree, err := env.Files.Snapshot(ctx)
	if err != nil {
		return nil, err
	}

	for _, saltenv := range tree.EnvNames() {
		for _, file := range tree.Env(saltenv).FilesUnder("_grains") {
			text, err := tree.ReadFile(ctx, saltenv, file.Path)
			if err != nil {
				return nil, err
			}
			code = append(code, text...)
		}
	}
	return code, nil
}

// newCustomGrains returns the names of the claimed grains that the agent has not had, and that the code has in quotes.
func (a *Approvals) newCustomGrains(ctx context.Context, id string, approved, claimed *value.Dict) []string {
	names := slices.DeleteFunc(a.unapproved(approved, claimed), approved.Has)
	if len(names) == 0 {
		return nil
	}

	// A state tree that cannot be read is no reason to refuse a pillar.
	code, err := a.customCode(ctx, id)
	if err != nil {
		a.fleet.Log.Warn().Err(err).Str("agent", id).Msg("cannot tell which of the agent's grains are custom ones")
	}
	return slices.DeleteFunc(names, func(name string) bool {
		return !bytes.Contains(code, []byte(`'`+name+`'`)) && !bytes.Contains(code, []byte(`"`+name+`"`))
	})
}

// acceptCustomGrains is for an agent whose record says that it is unsynced.
func (a *Approvals) acceptCustomGrains(ctx context.Context, id string, record fleet.Record, claimed *value.Dict) error {
	orders, err := a.grainJobsFor(ctx, id)
	if err != nil {
		return err
	}
	first := record.Approval.FirstSync
	at := slices.IndexFunc(orders, func(o *grainJob) bool { return o.syncs && (first == "" || first == o.job.ID) })
	syncing := at >= 0
	names := a.newCustomGrains(ctx, id, record.ApprovedGrains(), claimed)

	// Until the grains show, there is nothing to store but the start and the end of that job.
	if len(names) == 0 && syncing == (first != "") {
		return nil
	}
	return a.fleet.ChangeApproval(ctx, id, func(r *fleet.Record) bool {
		if !r.Approval.Unsynced || r.Approval.FirstSync != first && !syncing {
			return false
		}
		if syncing && len(names) == 0 {
			r.Approval.FirstSync = orders[at].job.ID
			return true
		}

		if syncing {
			approved := r.ApprovedGrains().Copy()
			copyGrains(approved, claimed, slices.DeleteFunc(slices.Clone(names), approved.Has))
			r.Approval.Grains = (*targeting.Data)(approved)
		}
		r.Approval.Unsynced, r.Approval.FirstSync = false, ""
		return true
	})
}
