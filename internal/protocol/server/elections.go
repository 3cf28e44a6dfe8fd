package server

import (
	"time"
	_ "unsafe" // for go:linkname
)

// Each stream elects its own leader, and a new job needs five of them. With
// nats-server's 4 to 9 s, one split vote keeps jobs waiting for over 10 s. It has
// no option for these times, only the variables that its own tests set.
var (
	//go:linkname minElectionTimeout github.com/nats-io/nats-server/v2/server.minElectionTimeout
	minElectionTimeout time.Duration
	//go:linkname maxElectionTimeout github.com/nats-io/nats-server/v2/server.maxElectionTimeout
	maxElectionTimeout time.Duration
	//go:linkname heartbeatInterval github.com/nats-io/nats-server/v2/server.hbInterval
	heartbeatInterval time.Duration
)

// raftTimes are how often a leader speaks, and how long a silence starts an election.
type raftTimes struct{ heartbeat, shortest, longest time.Duration }

// stockTimes has a zero for any variable that nats-server no longer has. A test looks for that.
var stockTimes raftTimes

func init() {
	stockTimes = raftTimes{heartbeatInterval, minElectionTimeout, maxElectionTimeout}
	heartbeatInterval, minElectionTimeout, maxElectionTimeout = 500*time.Millisecond, 2*time.Second, 4*time.Second
}
