package controller

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/brinemesh/brine/controller/internal/access"
	"github.com/brinemesh/brine/controller/internal/node"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

// placeEvery is how long a controller may hold no replica before JetStream is asked to place them again.
const placeEvery = 10 * time.Second

func (c *controller) forgetController(ctx context.Context, _ *access.Principal, name string) error {
	members := c.leases.Members()
	i := slices.IndexFunc(members, func(member bus.Member) bool { return member.Name == name })
	switch {
	case i < 0:
		// One that joined after the last renewal is in the store, and not yet among the members.
		if joined, err := c.leases.Has(ctx, name); joined || err != nil {
			return bus.Errorf(bus.Unavailable, "it is not yet known here whether controller %s is running", name)
		}
		return bus.Errorf(bus.NotFound, "no controller is named %q: see `brine status`", name)
	case members[i].Alive:
		return bus.Errorf(bus.Refused, "controller %s is running: stop it first", name)
	case c.node.Mode == node.Clustered:
		if err := c.system.RemoveServer(ctx, name); err != nil {
			return err
		}
	}

	return c.leases.Forget(ctx, name)
}

// countMembers returns how many controllers run, and the most that any of them expects.
func countMembers(members []bus.Member) (running, named int) {
	for _, member := range members {
		if member.Alive {
			running, named = running+1, max(named, member.Size)
		}
	}
	return running, named
}

// forgetReplaced forgets the dead controllers once as many run as the settings
// name. Each then has a replacement, which gets no replicas while it is a member.
func (c *controller) forgetReplaced(ctx context.Context) error {
	members := c.leases.Members()
	running, named := countMembers(members)
	if c.node.Mode == node.External || running < named || !c.leases.IsLeader() {
		return nil
	}

	for _, member := range members {
		if member.Alive {
			continue
		}
		if err := c.forgetController(ctx, access.AdminPrincipal(), member.Name); err != nil {
			return err
		}
		c.log.Info().Str("controller", member.Name).Msg("a controller has been replaced, and is forgotten")
	}
	return nil
}

// withoutReplica names the controllers that run but hold no replica, as happens to one that was forgotten.
func (c *controller) withoutReplica(ctx context.Context, members []bus.Member) (names []string) {
	if c.node.Mode != node.Clustered {
		return nil
	}

	info, err := c.control.Store.Log.Info(ctx)
	if err != nil || info.Cluster == nil || len(info.Cluster.Replicas)+1 >= info.Config.Replicas {
		return nil
	}

	for _, member := range members {
		holds := func(replica *jetstream.PeerInfo) bool { return replica.Name == member.Name }
		if member.Alive && member.Name != info.Cluster.Leader && !slices.ContainsFunc(info.Cluster.Replicas, holds) {
			names = append(names, member.Name)
		}
	}
	return names
}

// placeReplicas returns a task. JetStream places replicas only when its members or its
// leader change, so a newcomer that it passed over then would stay without any.
func (c *controller) placeReplicas() func(context.Context) error {
	var waiting, asked string
	return func(ctx context.Context) error {
		before := waiting
		waiting = ""
		if c.leases.IsLeader() {
			waiting = strings.Join(c.withoutReplica(ctx, c.leases.Members()), ", ")
		}

		// Only a controller that waits in two rounds in a row has been passed over.
		if waiting == "" || waiting != before {
			return nil
		}
		if waiting != asked {
			c.log.Warn().Str("controller", waiting).
				Msg("a controller holds no replica, so JetStream is asked to place them again")
		}

		asked, waiting = waiting, ""
		return c.system.ElectLeader(ctx)
	}
}
