package runners

import (
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/controller/internal/approval"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/targeting"
)

// approvalsAtOnce bounds the records that one approval writes at a time.
const approvalsAtOnce = 32

func (r *Runners) approvalRunners() []function.Function {
	return []function.Function{
		{
			Name: "pillar.waiting", ReadOnly: true, Run: function.Plain(r.listWaiting),
			Doc: "Show the agents whose changed grains wait for approval, and what those would bring them.",
		},
		{
			Name: "pillar.approve", Run: function.With(r.approveOrFail),
			Doc: "Approve the changed grains that agents wait with, and refresh their pillars.",
		},
	}
}

type approveArgs struct {
	targetArgs
	Code     string `arg:"code=None" doc:"approve only the change that an error or pillar.waiting named by this code"`
	Reported bool   `arg:"reported=False" doc:"also approve the changes that have brought nothing so far"`
}

// approveOrFail makes an error the exit status also under salt-run, which otherwise exits 0 as in Salt.
func (r *Runners) approveOrFail(c *function.Call, a approveArgs) (value.Value, error) {
	result, err := r.approve(c, a)
	if err == nil || c.Ctx.Err() != nil {
		return result, err
	}

	c.Retcode = function.RetcodeFailed
	return value.NewDict().Set("outputter", value.Str("nested")).Set("data", value.Str(err.Error())).
		Set("retcode", value.Int(c.Retcode)), nil
}

func (r *Runners) listWaiting(c *function.Call) (value.Value, error) {
	if err := r.Fleet.Sync(c.Ctx); err != nil {
		return nil, err
	}

	shown := value.NewDict()
	for _, id := range r.Fleet.AwaitingApproval() {
		record := r.Fleet.Record(id)
		waiting := record.Approval.Waiting
		if waiting == nil {
			continue
		}

		grains := value.NewDict()
		for _, name := range waiting.Names {
			grains.Set(name, value.NewDict().
				Set("old", value.Clone(record.ApprovedGrains().At(name))).
				Set("new", value.Clone((*value.Dict)(waiting.Values).At(name))))
		}
		shown.Set(id, value.NewDict().Set("grains", grains).Set("brings", value.StrList(waiting.Brings)).
			Set("approve", value.Str(approval.Command(id, *waiting))))
	}
	return shown, nil
}

func (r *Runners) approve(c *function.Call, a approveArgs) (value.Value, error) {
	choice := approval.Choice{Code: a.Code, Reported: a.Reported}
	if choice.Code != "" && choice.Reported {
		return nil, function.BadArgument("code names one change, and reported=True approves all: give one of them")
	}
	ids, err := r.resolve(c, a.targetArgs)
	if err != nil {
		return nil, err
	}

	changes := make([]*value.Dict, len(ids))
	var writes errgroup.Group
	writes.SetLimit(approvalsAtOnce)
	for i, id := range ids {
		writes.Go(func() error {
			approved, err := r.Content.Approvals.Approve(c.Ctx, id, choice)
			if err != nil || approved.Len() == 0 {
				return err
			}
			changes[i] = value.Clone(approved)
			r.Fleet.Events.Record(c.Ctx, "brine/agent/"+id+"/grains/approved", value.NewDict().Set("id", value.Str(id)).
				Set("grains", value.NewList(approved.Keys()...)).Set("user", c.Job.Description.At("user")))
			return nil
		})
	}
	if err := writes.Wait(); err != nil {
		return nil, err
	}

	shown, changed := value.NewDict(), []string{}
	for i, id := range ids {
		if changes[i] != nil {
			shown.Set(id, changes[i])
			changed = append(changed, id)
		}
	}
	if len(changed) == 0 && (!choice.Reported || len(ids) == 0) {
		return nil, errors.New("no agent of this mesh that the target matches waits with that change: " +
			"see `brine run pillar.waiting`, on the site's own controller for an agent behind a syndic")
	}
	return shown, r.refreshPillars(c, changed)
}

// refreshPillars replaces the refusal that agents hold as their pillar. One that is away stays as it is.
func (r *Runners) refreshPillars(c *function.Call, ids []string) error {
	if len(ids) == 0 {
		return nil
	}

	results, err := r.ask(c, targeting.Target{Type: targeting.List, IDs: ids}, "saltutil.refresh_pillar")
	if err != nil {
		return fmt.Errorf("the grains are approved, but saltutil.refresh_pillar could not be sent: %w", err)
	}

	for _, result := range results {
		if !result.Succeeded() {
			c.Env.Log.Warn().Str("agent", result.Agent).
				Msg("its grains are approved, but it has not refreshed the pillar that it holds")
		}
	}
	return nil
}
