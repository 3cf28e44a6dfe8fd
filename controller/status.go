package controller

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/brinemesh/brine/controller/internal/access"
	"github.com/brinemesh/brine/controller/internal/node"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

// maxLag is how many writes a replica may be behind and still count as current.
const maxLag = 100

func (c *controller) statusOfMesh(ctx context.Context, p *access.Principal, _ struct{}) (admin.Status, error) {
	return access.ShownStatus(p.Asker(), c.status(ctx)), nil
}

func (c *controller) status(ctx context.Context) admin.Status {
	status := admin.Status{
		From: c.node.Name, Controllers: c.leases.Members(), KeysPending: c.keys.Pending(), Problems: []string{},
	}
	status.HistoryBytes, status.HistoryLimit = c.diskQuota.Used()
	status.Problems = append(status.Problems, c.storeProblems()...)
	if err := c.inService(); err != nil {
		status.Problems = append(status.Problems, err.Error())
		return status
	}

	up, down := c.fleet.UpAndDown()
	status.AgentsUp, status.AgentsDown = len(up), len(down)
	status.Notices = slices.Concat(c.keys.Notices(), c.clockNotices(), c.saltNotices(up))

	status.Problems = append(status.Problems, c.memberProblems(status.Controllers)...)
	c.addTreesTo(ctx, &status)
	c.addSitesTo(ctx, &status)
	status.Problems = append(status.Problems, c.fleet.Clones()...)
	status.Problems = append(status.Problems, c.content.Approvals.Problems()...)

	status.Streams = c.streamStatuses(ctx)
	status.Problems = append(status.Problems, c.streamProblems(ctx, status.Streams, status.Controllers)...)
	return status
}

// memberProblems says which controllers are down, missing or surplus, and what each reports of itself.
func (c *controller) memberProblems(members []bus.Member) (problems []string) {
	for _, member := range members {
		if !member.Alive {
			problems = append(problems, "controller "+member.Name+" is down")
			continue
		}
		for _, problem := range member.Problems {
			problems = append(problems, "controller "+member.Name+": "+problem)
		}
	}

	running, named := countMembers(members)
	switch {
	case c.node.Mode != node.Clustered:
	case len(members) < named:
		problems = append(problems, fmt.Sprintf("only %d of %d controllers have joined", len(members), named))
	case running > named:
		problems = append(problems, fmt.Sprintf(
			"%d controllers are running, and cluster_peers names %d: stop the one that is replaced", running, named))
	}
	return problems
}

// streamStatuses asks about all streams at once, since each that has no leader takes a timeout.
func (c *controller) streamStatuses(ctx context.Context) []admin.StreamStatus {
	streams := c.control.Store.Streams()
	statuses := make([]admin.StreamStatus, len(streams))

	var asking sync.WaitGroup
	for i, stream := range streams {
		asking.Go(func() { statuses[i] = c.streamStatus(ctx, stream) })
	}
	asking.Wait()
	return statuses
}

func (c *controller) streamProblems(
	ctx context.Context, streams []admin.StreamStatus, members []bus.Member,
) (problems []string) {
	var short []string
	for _, stream := range streams {
		if stream.Leader == "" {
			problems = append(problems, "stream "+stream.Name+" has no leader")
		} else if stream.Current < stream.Replicas {
			short = append(short, stream.Name)
		}
	}
	if len(short) == 0 {
		return problems
	}

	// One controller that is down affects every stream, so they share a line.
	problems = append(problems,
		fmt.Sprintf("%d streams, such as %s, have a replica that is offline or behind", len(short), short[0]))
	for _, name := range c.withoutReplica(ctx, members) {
		problems = append(problems, "controller "+name+" holds no replica yet: if it was forgotten, empty its data_dir")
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
			heardLately := replica.Active > 0 && replica.Active < 2*bus.StoreTimeout
			if !replica.Offline && replica.Lag < maxLag && heardLately {
				status.Current++
			}
		}
	}
	return status
}
