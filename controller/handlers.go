package controller

import (
	"context"
	"errors"

	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/internal/trees"
)

// serveAgents is the whole of what an accepted agent can ask of a controller.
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

func (c *controller) pulse(_ context.Context, agent string, beat bus.Heartbeat) (bus.Pulse, error) {
	return bus.Pulse{Stranger: c.fleet.IsStranger(agent, beat.Instance), Digest: c.welcome.Load().Digest}, nil
}

func (c *controller) hello(ctx context.Context, agent string, hello bus.Hello) (bus.Welcome, error) {
	return *c.welcome.Load(), c.fleet.Hello(ctx, agent, hello)
}
