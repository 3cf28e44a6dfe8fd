package controller

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/brinemesh/brine/internal/files/trees"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

// serveAgents registers every request that an accepted agent can make of a controller.
func (c *controller) serveAgents(ctx context.Context) error {
	return errors.Join(
		bus.OpHeartbeat.Observe(ctx, c.hub, c.fleet.RecordHeartbeat),
		bus.OpHeartbeat.Serve(ctx, c.hub, c.answerHeartbeat),
		bus.OpHello.Serve(ctx, c.hub, c.hello),
		bus.OpDeliver.Serve(ctx, c.hub, c.intake.Deliver),
		bus.OpJobChunk.Serve(ctx, c.hub, c.dispatch.Chunk),
		trees.OpManifest.Serve(ctx, c.hub, c.content.Manifest),
		trees.OpContent.Serve(ctx, c.hub, c.content.File),
		trees.OpPillar.Serve(ctx, c.hub, c.content.ServePillar),
		trees.OpTops.Serve(ctx, c.hub, c.content.Tops),
		trees.OpMinePut.Serve(ctx, c.hub, c.content.Mine.Put),
		trees.OpMineGet.Serve(ctx, c.hub, c.readMine),
	)
}

func (c *controller) answerHeartbeat(_ context.Context, agent string, beat bus.Heartbeat) (bus.HeartbeatReply, error) {
	return bus.HeartbeatReply{
		NeedsHello: c.fleet.NeedsHello(agent, beat.Instance), Digest: c.welcome.Load().Digest, Spread: c.spread(),
	}, nil
}

// admissionCost is a generous figure for the time that one core takes to let an agent in.
const admissionCost = 4 * time.Millisecond

// spread is the time over which agents should spread their reconnects. If a fleet connected all at once, most
// handshakes would time out and be made again. The upper bound keeps an agent from counting as lost for that wait
// alone.
func (c *controller) spread() time.Duration {
	cores := runtime.GOMAXPROCS(0) * c.node.Size
	return min(admissionCost*time.Duration(c.fleet.OwnSize())/time.Duration(cores), c.settings.LostAfter/2)
}

func (c *controller) hello(ctx context.Context, agent string, hello bus.Hello) (bus.Welcome, error) {
	c.content.Approvals.NoteHello(ctx, agent, hello)
	return *c.welcome.Load(), c.fleet.Hello(ctx, agent, hello)
}
