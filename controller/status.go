package controller

import (
	"context"
	"fmt"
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
	status := admin.Status{From: c.node.Name, Controllers: c.leases.Members(), KeysPending: c.keys.Pending(), Problems: []string{}}
	status.HistoryBytes, status.HistoryLimit = c.diskQuota.Used()
	status.Problems = append(status.Problems, c.storeProblems()...)
	if err := c.inService(); err != nil {
		status.Problems = append(status.Problems, err.Error())
		return status
	}
	status.Notices = append(c.keys.Notices(), c.clockNotices()...)
	up, down := c.fleet.UpAndDown()
	status.Notices = append(status.Notices, c.saltNotices(up)...)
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
	status.Problems = append(status.Problems, c.fleet.Clones()...)
	status.Problems = append(status.Problems, c.content.Approvals.Problems()...)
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
		for _, name := range c.withoutReplica(ctx, status.Controllers) {
			status.Problems = append(status.Problems, "controller "+name+" holds no replica yet: if it was forgotten, empty its data_dir")
		}
	}
	return status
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
