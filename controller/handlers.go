package controller

import (
	"context"
	"errors"

	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/internal/admin"
	"github.com/brinemesh/brine/internal/trees"
	"github.com/brinemesh/brine/jobs"
	"github.com/brinemesh/brine/targeting"
)

// This file is the whole of what a controller can be asked, but for the
// read-only endpoints in package api. Who may ask is decided by the account that
// a request arrives in: an accepted agent in serveAgents, an admin in serveAdmins.

func (c *controller) serveAgents(ctx context.Context) error {
	return errors.Join(
		bus.OpHeartbeat.Overhear(ctx, c.hub, c.fleet.Hear),
		bus.OpHeartbeat.Serve(ctx, c.hub, c.pulse),
		bus.OpHello.Serve(ctx, c.hub, c.hello),
		bus.OpDeliver.Serve(ctx, c.hub, c.intake.Deliver),
		bus.OpJobChunk.Serve(ctx, c.hub, c.dispatch.Chunk),
		trees.OpManifest.Serve(ctx, c.hub, c.content.Manifest),
		trees.OpContent.Serve(ctx, c.hub, c.content.File),
		trees.OpPillar.Serve(ctx, c.hub, c.content.Pillar),
		trees.OpMinePut.Serve(ctx, c.hub, c.content.Mine.Put),
		trees.OpMineGet.Serve(ctx, c.hub, c.content.Mine.Get),
	)
}

func (c *controller) serveAdmins(ctx context.Context) error {
	return errors.Join(
		forAdmins(ctx, c, jobs.OpNewID, c.newID),
		forAdmins(ctx, c, jobs.OpSubmit, withoutReply(c.dispatch.Submit)),
		forAdmins(ctx, c, jobs.OpResolve, c.resolve),
		forAdmins(ctx, c, jobs.OpActivity, c.activity),
		forAdmins(ctx, c, jobs.OpList, c.listJobs),
		forAdmins(ctx, c, jobs.OpLocate, c.locate),
		forAdmins(ctx, c, jobs.OpCancel, withoutReply(c.dispatch.Cancel)),
		forAdmins(ctx, c, jobs.OpPause, withoutReply(c.dispatch.Pause)),
		forAdmins(ctx, c, jobs.OpResume, withoutReply(c.dispatch.Resume)),
		forAdmins(ctx, c, admin.OpListKeys, c.listKeys),
		forAdmins(ctx, c, admin.OpChangeKeys, c.keys.Change),
		forAdmins(ctx, c, admin.OpCreateToken, c.createToken),
		forAdmins(ctx, c, admin.OpRevokeToken, withoutReply(c.keys.RevokeToken)),
		forAdmins(ctx, c, admin.OpListRunners, c.listRunners),
		forAdmins(ctx, c, admin.OpForget, withoutReply(c.forgetController)),
		// A controller without a quorum can still say so.
		admin.OpStatus.Serve(ctx, c.control, c.statusForAdmin),
	)
}

// forAdmins is the gate of every admin's request.
func forAdmins[Request, Reply any](ctx context.Context, c *controller, op bus.ControlOp[Request, Reply], handler func(context.Context, Request) (Reply, error)) error {
	return op.Serve(ctx, c.control, func(ctx context.Context, request Request) (reply Reply, err error) {
		if err := c.inService(); err != nil {
			return reply, err
		}
		ctx, cancel := context.WithTimeout(ctx, bus.BlobTimeout)
		defer cancel()
		return handler(ctx, request)
	})
}

func withoutReply[Request any](handler func(context.Context, Request) error) func(context.Context, Request) (struct{}, error) {
	return func(ctx context.Context, request Request) (struct{}, error) { return struct{}{}, handler(ctx, request) }
}

func (c *controller) pulse(_ context.Context, agent string, beat bus.Heartbeat) (bus.Pulse, error) {
	return bus.Pulse{Stranger: c.fleet.IsStranger(agent, beat.Instance), Digest: c.welcome.Load().Digest}, nil
}

func (c *controller) hello(ctx context.Context, agent string, hello bus.Hello) (bus.Welcome, error) {
	return *c.welcome.Load(), c.fleet.Hello(ctx, agent, hello)
}

func (c *controller) newID(context.Context, struct{}) (jobs.ID, error) { return jobs.NewID(), nil }

func (c *controller) resolve(ctx context.Context, target targeting.Target) ([]string, error) {
	matched, _, err := c.fleet.Resolve(ctx, target)
	return matched, err
}

func (c *controller) activity(_ context.Context, query jobs.ActivityQuery) ([]jobs.Activity, error) {
	activities := make([]jobs.Activity, len(query.Agents))
	for i, agent := range query.Agents {
		activities[i] = c.fleet.Activity(agent, query.ID)
	}
	return activities, nil
}

func (c *controller) listJobs(ctx context.Context, filter jobs.Filter) ([]jobs.Summary, error) {
	return c.index.List(ctx, filter, c.work)
}

func (c *controller) locate(ctx context.Context, id jobs.ID) (jobs.Location, error) {
	row, err := c.index.Find(ctx, id)
	return row.Location, err
}

func (c *controller) listKeys(ctx context.Context, _ struct{}) (admin.KeyList, error) {
	keys, err := c.keys.List(ctx)
	return admin.KeyList{Keys: keys, Pins: c.node.Pins()}, err
}

func (c *controller) createToken(ctx context.Context, request admin.TokenRequest) (admin.Enrolment, error) {
	expires, err := c.keys.CreateToken(ctx, request)
	return admin.Enrolment{Addresses: c.welcome.Load().Addresses, Pins: c.node.Pins(), Expires: expires}, err
}

func (c *controller) listRunners(context.Context, struct{}) (map[string]string, error) {
	docs, registry := map[string]string{}, c.dispatch.Runners.Functions
	for _, name := range registry.Names() {
		if function, err := registry.Lookup(name); err == nil {
			docs[name] = function.Doc
		}
	}
	return docs, nil
}
