package node

import (
	"context"
	"time"

	"github.com/brinemesh/brine/internal/host/retry"
)

const (
	followEvery = 250 * time.Millisecond
	// serverTrial is how long a controller without a quorum stays on one external server.
	serverTrial = 3 * time.Second
)

// FollowQuorum keeps a controller on an external server that has a quorum, until ctx ends.
//
// A server that is cut off from its peers still serves its clients, so they never leave by themselves. And the lease
// proves a quorum only for the server that the store's connection is on: on any other, the controller might hear no
// agents.
func (n *Node) FollowQuorum(ctx context.Context, cutOff func() bool) {
	if n.Mode != External || len(n.Local) < 2 {
		return
	}

	for moved := time.Now(); retry.Pause(ctx, followEvery); {
		server := n.Store.ConnectedServerId()
		switch {
		case server == "":
			moved = time.Now()
		case cutOff() && time.Since(moved) > serverTrial:
			moved = time.Now()
			_ = n.Store.ForceReconnect() // it goes to the next address, and fails only once closed
		default:
			for _, account := range n.accounts() {
				if other := (*account.conn).ConnectedServerId(); other != "" && other != server {
					_ = (*account.conn).ForceReconnect()
				}
			}
		}
	}
}
