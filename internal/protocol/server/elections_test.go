package server

import (
	"testing"
	"time"
)

func TestElectionTimesReachTheServer(t *testing.T) {
	if want := (raftTimes{time.Second, 4 * time.Second, 9 * time.Second}); stockTimes != want {
		t.Errorf("nats-server's Raft times are %v, not %v: see whether its raft.go has renamed or changed them",
			stockTimes, want)
	}
}
