package controller

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/controller/internal/access"
	"github.com/brinemesh/brine/controller/internal/node"
	"github.com/brinemesh/brine/internal/admin"
)

// maxLag is how many writes a replica may be behind and still count as current.
const maxLag = 100

func (c *controller) statusOfMesh(ctx context.Context, _ struct{}) (admin.Status, error) {
	return c.status(ctx), nil
}

func (c *controller) status(ctx context.Context) admin.Status {
	status := admin.Status{From: c.node.Name, Controllers: c.leases.Members(), KeysPending: c.keys.Pending(), Problems: []string{}}
	status.HistoryBytes, status.HistoryLimit = c.room.Used()
	if err := c.inService(); err != nil {
		status.Problems = append(status.Problems, err.Error())
		return status
	}
	up, down := c.fleet.Census()
	status.AgentsUp, status.AgentsDown = len(up), len(down)
	for _, member := range status.Controllers {
		if !member.Alive {
			status.Problems = append(status.Problems, "controller "+member.Name+" is down")
			continue
		}
		for _, problem := range member.Problems {
			status.Problems = append(status.Problems, "controller "+member.Name+": "+problem)
		}
	}
	switch running, named := headcount(status.Controllers); {
	case c.node.Mode != node.Clustered:
	case len(status.Controllers) < named:
		status.Problems = append(status.Problems, fmt.Sprintf("only %d of %d controllers have joined", len(status.Controllers), named))
	case running > named:
		status.Problems = append(status.Problems, fmt.Sprintf("%d controllers are running, and cluster_peers names %d: stop the one that is replaced", running, named))
	}
	c.addTreesTo(ctx, &status)
	c.addSitesTo(ctx, &status)
	streams := c.control.Store.Streams()
	status.Streams = make([]admin.StreamStatus, len(streams))
	var asking sync.WaitGroup
	for i, stream := range streams {
		asking.Go(func() { status.Streams[i] = c.streamStatus(ctx, stream) })
	}
	asking.Wait()
	var short []string
	for _, stream := range status.Streams {
		if stream.Leader == "" {
			status.Problems = append(status.Problems, "stream "+stream.Name+" has no leader")
		} else if stream.Current < stream.Replicas {
			short = append(short, stream.Name)
		}
	}
	if len(short) > 0 {
		status.Problems = append(status.Problems, fmt.Sprintf("%d streams, such as %s, have a replica that is offline or behind", len(short), short[0]))
		status.Problems = append(status.Problems, c.withoutReplica(ctx, status.Controllers)...)
	}
	return status
}

// withoutReplica names the controllers that run and that JetStream does not count, as one does that was forgotten.
func (c *controller) withoutReplica(ctx context.Context, members []bus.Member) (problems []string) {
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
			problems = append(problems, "controller "+member.Name+" holds no replica yet: if it was forgotten, empty its data_dir")
		}
	}
	return problems
}

func (c *controller) streamStatus(ctx context.Context, stream *bus.Stream) admin.StreamStatus {
	status := admin.StreamStatus{Name: stream.Name(), Replicas: c.node.Replicas}
	info, err := stream.Info(ctx)
	if err != nil {
		return status
	}
	status.Replicas = max(status.Replicas, info.Config.Replicas)
	status.Leader, status.Current, status.Bytes = c.node.Store.ConnectedServerName(), 1, info.State.Bytes
	if info.Cluster != nil && c.node.Size > 1 {
		status.Leader = info.Cluster.Leader
		for _, replica := range info.Cluster.Replicas {
			status.Lag = max(status.Lag, replica.Lag)
			if !replica.Offline && replica.Lag < maxLag && replica.Active > 0 && replica.Active < 2*bus.StoreTimeout {
				status.Current++
			}
		}
	}
	return status
}

func (c *controller) forgetController(ctx context.Context, _ *access.Principal, name string) error {
	members := c.leases.Members()
	i := slices.IndexFunc(members, func(member bus.Member) bool { return member.Name == name })
	switch {
	case i < 0:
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

// headcount returns how many controllers run, and the most that any of them expects.
func headcount(members []bus.Member) (running, named int) {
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
	if running, named := headcount(members); c.node.Mode == node.External || running < named || !c.leases.Steward() {
		return nil
	}
	for _, member := range members {
		if member.Alive {
			continue
		}
		if err := c.forgetController(ctx, access.TheAdmin(), member.Name); err != nil {
			return err
		}
		c.log.Info().Msgf("controller %s has been replaced, and is forgotten", member.Name)
	}
	return nil
}
