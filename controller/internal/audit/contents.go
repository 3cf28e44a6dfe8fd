package audit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

const (
	// A read goes to any replica, so it is repeated until each has answered.
	// With this many tries for each, one that runs is hardly ever missed.
	triesForEachReplica = 20
	// settleTime lets a deletion reach every replica.
	settleTime = 500 * time.Millisecond
	// laggingChecks is how often a replica must be seen behind to be left out.
	laggingChecks = 5
)

var (
	errReplicaSilent = errors.New("a replica does not answer")
	errReplicaBehind = errors.New("a replica is behind")
)

// missingRecords holds, for each server whose replica is damaged, the first record that it cannot read and another can.
type missingRecords map[string]uint64

// batchByServer has the sequences that each server gave for the same read.
type batchByServer map[string][]uint64

// upToDate returns the replicas that Raft takes to have every write: it will never send them what they lack.
func upToDate(all []bus.Replica) []bus.Replica {
	leader, _ := leaderOf(all)
	return slices.DeleteFunc(slices.Clone(all), func(replica bus.Replica) bool {
		return replica.Server != leader.Server && !slices.Contains(leader.Followers, replica.Server)
	})
}

// currentReplicas names the servers that are up to date with a stream, and returns a sequence that all have reached.
// It looks again while one that answers is behind, as every replica of a busy stream is now and then.
func (a *Auditor) currentReplicas(ctx context.Context, stream string) (names []string, reached uint64, err error) {
	var current []bus.Replica
	for look := 1; ; look++ {
		// Asking for no more than are known spares each stream the wait for others.
		servers, err := a.servers.System.Servers(ctx, int(a.serversSeen.Load()))
		if err != nil {
			return nil, 0, err
		}

		all := replicasOf(stream, servers)
		current = upToDate(all)
		if len(current) == len(all) || look == laggingChecks {
			break
		}
		retry.Pause(ctx, confirmPause)
	}

	reached = math.MaxUint64
	for _, replica := range current {
		names = append(names, replica.Server)
		reached = min(reached, replica.Last)
	}
	return names, reached, nil
}

// compareContents reads all of a stream from each external server. It is sure only if none was left out.
func (a *Auditor) compareContents(ctx context.Context, stream *bus.Stream) (sure bool, err error) {
	servers, reached, err := a.currentReplicas(ctx, stream.Name())
	if err != nil || len(servers) < 2 {
		return false, err
	}

	found := missingRecords{}
	for after := uint64(0); after < reached && len(servers) > 1; {
		batches, err := readFromEach(ctx, stream, servers, after)
		if err != nil {
			return false, err
		}

		var suspects missingRecords
		suspects, after = compareBatches(batches, reached)
		for server, seq := range suspects {
			if _, known := found[server]; known {
				continue
			}

			confirmed, err := a.confirmMissing(ctx, stream, server, seq)
			switch {
			case errors.Is(err, errReplicaBehind):
				// It is neither cleared nor accused, but left out.
				servers = slices.DeleteFunc(servers, func(name string) bool { return name == server })
			case err != nil:
				return false, err
			case confirmed:
				found[server] = seq
				a.noteMissing(stream.Name(), []string{server}, found) // the rest of a large stream takes long
			}
		}
	}

	if len(servers) < 2 {
		return false, nil
	}

	sure = len(servers) >= a.servers.Replicas
	if sure {
		// Any other server that was a suspect has been replaced.
		servers = append(servers, a.suspectServers(stream.Name())...)
	}
	a.noteMissing(stream.Name(), servers, found)
	return sure, nil
}

// readFromEach returns the sequences of the next records that each of the servers can read.
func readFromEach(ctx context.Context, stream *bus.Stream, servers []string, after uint64) (batchByServer, error) {
	batches := batchByServer{}
	for range triesForEachReplica * len(servers) {
		server, seqs, err := stream.ReadReplica(ctx, after)
		if err != nil {
			return nil, err
		}

		if slices.Contains(servers, server) {
			batches[server] = seqs
		}
		if len(batches) == len(servers) {
			return batches, nil
		}
	}

	return nil, errReplicaSilent
}

// compareBatches goes as far as the shortest batch that has anything, since a batch may end anywhere.
// A server stops at a record that is corrupt, so it has nothing for the read that begins there.
func compareBatches(batches batchByServer, reached uint64) (suspects missingRecords, compared uint64) {
	compared = reached
	for _, seqs := range batches {
		if len(seqs) > 0 {
			compared = min(compared, seqs[len(seqs)-1])
		}
	}

	suspects = missingRecords{}
	everyRecord := slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(batches))...)))
	for server, seqs := range batches {
		for _, seq := range everyRecord {
			if _, has := slices.BinarySearch(seqs, seq); !has && seq <= compared {
				suspects[server] = seq
				break
			}
		}
	}
	return suspects, compared
}

// confirmMissing tells a record that a server has lost from one that was being deleted or replaced.
// It returns errReplicaBehind if the server has fallen too far behind to tell.
func (a *Auditor) confirmMissing(ctx context.Context, stream *bus.Stream, suspect string, seq uint64) (bool, error) {
	for range confirmations {
		retry.Pause(ctx, settleTime)
		servers, reached, err := a.currentReplicas(ctx, stream.Name())
		if err != nil {
			return false, err
		}
		if reached < seq || len(servers) < 2 || !slices.Contains(servers, suspect) {
			return false, errReplicaBehind
		}

		batches, err := readFromEach(ctx, stream, servers, seq-1)
		if err != nil {
			return false, err
		}
		if suspects, _ := compareBatches(batches, seq); suspects[suspect] != seq {
			return false, nil
		}
	}

	return true, nil
}

// noteMissing replaces what was known of the servers that have been compared.
func (a *Auditor) noteMissing(stream string, compared []string, found missingRecords) {
	for _, server := range compared {
		key, text := suspectKey{stream: stream, unreadableOn: server}, ""
		if seq, damaged := found[server]; damaged {
			text = a.describeReplica(stream, server, fmt.Sprintf("its record %d is corrupt or missing", seq))
		}
		a.setSuspect(key, text)
	}
}

// suspectServers returns those whose replica is known to have a record that they cannot read.
func (a *Auditor) suspectServers(stream string) (servers []string) {
	a.mu.Lock()
	defer a.mu.Unlock()

	for key := range a.suspects {
		if key.stream == stream && key.unreadableOn != "" {
			servers = append(servers, key.unreadableOn)
		}
	}
	return servers
}
