package controller

import (
	"context"
	"slices"
	"strings"

	"github.com/brinemesh/brine/controller/internal/access"
	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/targeting"
)

// This file has the handlers of those routes that need more than one call into another package.

func (c *controller) newID(context.Context, *access.Principal, struct{}) (jobs.ID, error) {
	return clock.NewID(), nil
}

func (c *controller) resolve(ctx context.Context, p *access.Principal, target targeting.Target) ([]string, error) {
	if err := c.gate.CheckTarget(p.Asker(), target); err != nil {
		return nil, err
	}
	matched, _, err := c.fleet.Resolve(ctx, target)
	return p.Reachable(matched), err
}

func (c *controller) activity(
	ctx context.Context, p *access.Principal, query jobs.ActivityQuery,
) ([]jobs.Activity, error) {
	if reader := p.Asker(); reader != nil && len(query.Agents) > 0 {
		job, err := c.ledger.Job(ctx, query.ID)
		if err != nil {
			return nil, err
		}

		foreign := func(agent string) bool {
			_, targeted := slices.BinarySearch(job.Targets, agent)
			return !targeted
		}
		if access.ScopeOf(reader, job) == access.Nothing || slices.ContainsFunc(query.Agents, foreign) {
			return nil, access.Deny("job %s is not %s's, or not for those agents", query.ID, p.Name)
		}
	}

	activities := make([]jobs.Activity, len(query.Agents))
	for i, agent := range query.Agents {
		activities[i] = c.fleet.Activity(agent, query.ID)
	}
	return activities, nil
}

func (c *controller) listJobs(ctx context.Context, p *access.Principal, filter jobs.Filter) ([]jobs.Summary, error) {
	summaries, err := c.index.List(ctx, filter, c.work, access.Lister(p.Asker()))
	return access.ShownSummaries(p.Asker(), summaries), err
}

func (c *controller) locate(ctx context.Context, p *access.Principal, id jobs.ID) (jobs.Location, error) {
	row, err := c.index.FindShown(ctx, id, access.Lister(p.Asker()))
	return row.Location, err
}

func (c *controller) intervention(
	act func(context.Context, jobs.Intervention) error,
) handler[jobs.Intervention, struct{}] {
	return withoutReply(func(ctx context.Context, p *access.Principal, asked jobs.Intervention) error {
		if err := c.gate.MayIntervene(ctx, p, asked.ID); err != nil {
			return err
		}
		asked.User = p.RecordedName(asked.User)
		return act(ctx, asked)
	})
}

func (c *controller) listRunners(context.Context, struct{}) (map[string]string, error) {
	docs, registry := map[string]string{}, c.envs.runners.Functions
	for _, name := range registry.Names() {
		if function, err := registry.Lookup(name); err == nil {
			docs[name] = function.Help()
		}
	}
	return docs, nil
}

func (c *controller) listKeys(ctx context.Context, _ struct{}) (admin.KeyList, error) {
	keys, err := c.keys.List(ctx)
	return admin.KeyList{Keys: keys, Pins: c.node.Pins()}, err
}

func (c *controller) changeKeys(ctx context.Context, p *access.Principal, change admin.KeyChange) ([]string, error) {
	if err := p.MayChangeKeys(change); err != nil {
		return nil, err
	}
	change.User = p.RecordedName(change.User)
	return c.keys.Change(ctx, change)
}

func (c *controller) createToken(
	ctx context.Context, p *access.Principal, request admin.TokenRequest,
) (admin.Enrolment, error) {
	request.User = p.RecordedName(request.User)
	expires, err := c.keys.CreateToken(ctx, request, p.ID)
	return admin.Enrolment{Addresses: c.welcome.Load().Addresses, Pins: c.node.Pins(), Expires: expires}, err
}

func (c *controller) revokeToken(ctx context.Context, p *access.Principal, act admin.Action) error {
	return c.keys.RevokeToken(ctx, act.On, p.RecordedName(act.By))
}

func (c *controller) forgetOnRequest(ctx context.Context, p *access.Principal, act admin.Action) error {
	if err := c.forgetController(ctx, p, act.On); err != nil {
		return err
	}
	data := value.NewDict().Set("name", value.Str(act.On)).Set("user", value.Str(p.RecordedName(act.By)))
	c.events.Record(ctx, "brine/controller/forget", data)
	return nil
}

func (c *controller) describeMesh(context.Context, *access.Principal, struct{}) (bus.Credentials, error) {
	return c.node.PublicCredentials(c.welcome.Load().Addresses), nil
}

func (c *controller) addUser(ctx context.Context, p *access.Principal, user admin.User) (bus.Credentials, error) {
	user.By = p.RecordedName(user.By)
	credentials, _ := c.describeMesh(ctx, p, struct{}{})
	credentials.User, credentials.Admin = user.Name, user.Role == admin.RoleAdmin
	return credentials, c.gate.AddUser(ctx, user)
}

func (c *controller) listUsers(ctx context.Context, _ *access.Principal, _ struct{}) ([]admin.User, error) {
	return c.gate.Users(ctx)
}

func (c *controller) removeUser(
	ctx context.Context, p *access.Principal, removal admin.Removal,
) (admin.Removed, error) {
	removal.By = p.RecordedName(removal.By)
	return c.gate.RemoveUser(ctx, removal, c.keys.RevokeTokensOf)
}

func (c *controller) confirmUsers(ctx context.Context, p *access.Principal, confirmation admin.Confirmation) error {
	confirmation.By = p.RecordedName(confirmation.By)
	return c.gate.ConfirmUsers(ctx, confirmation)
}

func showSession(_ context.Context, p *access.Principal, _ struct{}) (admin.Session, error) {
	return p.Session()
}

func (c *controller) logout(ctx context.Context, p *access.Principal, _ struct{}) error {
	return c.gate.Logout(ctx, p)
}

func (c *controller) hook(ctx context.Context, p *access.Principal, hook admin.Hook) error {
	if hook.Tag != admin.HookPrefix && !strings.HasPrefix(hook.Tag, admin.HookPrefix+"/") {
		return access.Deny("the tag of a hook starts with %s", admin.HookPrefix)
	}

	data, unreadable := value.DecodeCBORDict(hook.Data)
	for _, err := range []error{jobs.CheckTag(hook.Tag), jobs.CheckInstance(hook.Nonce), unreadable} {
		if err != nil {
			return bus.Errorf(bus.Refused, "%v", err)
		}
	}

	// A reaction must be able to tell who sent it, and must not take it for an agent's.
	data = data.Copy().Set("user", value.Str(p.Name))
	data.Delete(value.Str("id"))
	encoded, err := value.EncodeCBOR(data)
	if err != nil || len(encoded) > jobs.MaxEvent {
		return bus.Errorf(bus.Refused, "the event is over the limit of %d MiB", jobs.MaxEvent>>20)
	}
	if err := c.diskQuota.Check(); err != nil {
		return err
	}

	// With the nonce as its source, a hook that is sent twice is read once.
	event := jobs.Entry{Kind: jobs.KindEvent, Tag: hook.Tag, Data: encoded, Instance: hook.Nonce, Seq: 1}
	return c.ledger.Append(ctx, []jobs.Entry{event})
}
