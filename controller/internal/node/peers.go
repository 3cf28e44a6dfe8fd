package node

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/host/retry"
)

const inspectPeersEvery = 2 * time.Second

// WatchPeers finds out, until ctx ends, which of the peers that have not joined have another secret.
func (n *Node) WatchPeers(ctx context.Context) {
	if n.Mode != Clustered {
		return
	}

	for retry.Pause(ctx, inspectPeersEvery) {
		known, found := n.PeerProblems(), []string(nil)
		for _, route := range n.routes {
			if n.embedded.AllPeersJoined() || !n.embedded.HasOtherSecret(ctx, route) {
				continue
			}

			problem := fmt.Sprintf("the peer at %s has another cluster_secret, so neither lets the other in. "+
				"`brine controller secret --current` prints each one's. Where it is wrong, set "+
				"`cluster_secret: [RIGHT, WRONG]` and restart; drop the wrong one at the next restart", route)
			if !slices.Contains(known, problem) {
				n.log.Error().Msg(problem)
			}
			found = append(found, problem)
		}
		n.peerProblems.Store(&found)
	}
}

// PeerProblems returns what WatchPeers last found.
func (n *Node) PeerProblems() []string {
	if problems := n.peerProblems.Load(); problems != nil {
		return *problems
	}
	return nil
}
