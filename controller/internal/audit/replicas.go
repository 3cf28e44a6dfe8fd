package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/protocol/bus"
)

// roundsToRepair is for how many rounds replicas must differ in just the same way. One that is merely slow moves on.
const roundsToRepair = 3

type suspectKey struct {
	stream string
	// unreadableOn is the server that cannot read a record. It is empty where the replicas differ in their counts.
	unreadableOn string
}

// setSuspect clears a suspect if text is empty.
func (a *Auditor) setSuspect(key suspectKey, text string) {
	a.mu.Lock()
	defer a.mu.Unlock()

	_, known := a.suspects[key]
	switch {
	case text != "":
		if !known {
			a.log.Error().Msg(text)
		}
		a.suspects[key] = text
	case known:
		delete(a.suspects, key)
		// The controller's own copy of the keys may have come from the damaged replica.
		a.mustReopen = a.mustReopen || a.serving && key.stream == bus.Keys.Stream()
	}
}

func (a *Auditor) askServers(ctx context.Context) ([]bus.ServerState, error) {
	if a.files == nil {
		return a.servers.System.Servers(ctx, 0) // there may be more than bus_urls names
	}
	return a.servers.System.Servers(ctx, a.servers.Size)
}

// replicasOf returns a stream's replicas, by server.
func replicasOf(stream string, servers []bus.ServerState) (replicas []bus.Replica) {
	for _, server := range servers {
		if replica, holds := server.Replicas[stream]; holds {
			replicas = append(replicas, replica)
		}
	}

	slices.SortFunc(replicas, func(a, b bus.Replica) int { return cmp.Compare(a.Server, b.Server) })
	return replicas
}

func leaderOf(replicas []bus.Replica) (leader bus.Replica, exists bool) {
	i := slices.IndexFunc(replicas, func(replica bus.Replica) bool { return replica.Leads })
	if i < 0 {
		return leader, false
	}
	return replicas[i], true
}

// comparison follows the replicas from one round to the next. It is for one goroutine.
type comparison struct {
	*Auditor
	previous map[string][]bus.Replica
	// differing counts the rounds in a row in which a stream's replicas have differed in the same way.
	differing map[string]int
	// ids has each server's ID, by its name.
	ids map[string]string
}

func (a *Auditor) newComparison() *comparison {
	return &comparison{
		Auditor: a, previous: map[string][]bus.Replica{}, differing: map[string]int{}, ids: map[string]string{},
	}
}

func (c *comparison) round(ctx context.Context) error {
	servers, err := c.askServers(ctx)
	if err != nil {
		return err
	}

	for _, server := range servers {
		if known, seen := c.ids[server.Name]; seen && known != server.ID {
			c.noteRestart()
		}
		c.ids[server.Name] = server.ID
	}
	c.serversSeen.Store(int64(len(c.ids)))

	var failures []error
	for _, stream := range c.store.Streams() {
		failures = append(failures, c.compare(ctx, stream, replicasOf(stream.Name(), servers)))
	}
	return errors.Join(failures...)
}

func (c *comparison) compare(ctx context.Context, stream *bus.Stream, all []bus.Replica) error {
	name := stream.Name()
	now := upToDate(all)
	before := c.previous[name]
	c.previous[name] = now
	c.noteRepaired(name, all, before)

	// A damaged replica must not lead, since reads go to the leader.
	leader, _ := leaderOf(now)
	if suspects := c.suspectServers(name); slices.Contains(suspects, leader.Server) {
		for _, follower := range leader.Followers {
			if !slices.Contains(suspects, follower) {
				return stream.HandOver(ctx, follower)
			}
		}
	}

	odd, best := outliers(name, before, now)
	if len(odd) == 0 {
		c.differing[name] = 0
		// A change of leader is no proof that the replicas agree.
		if len(now) == len(all) && sameServers(before, now) {
			c.setSuspect(suspectKey{stream: name}, "")
		}
		return nil
	}

	c.differing[name]++
	if c.differing[name] < roundsToRepair {
		return nil
	}
	what := fmt.Sprintf("it has %d records up to number %d in %d bytes, and %s has %d up to %d in %d",
		odd[0].Count, odd[0].Last, odd[0].Bytes, best.Server, best.Count, best.Last, best.Bytes)
	c.setSuspect(suspectKey{stream: name}, c.describeReplica(name, odd[0].Server, what))

	switch {
	case slices.ContainsFunc(odd, func(replica bus.Replica) bool { return replica.Leads }):
		return stream.HandOver(ctx, best.Server)
	case odd[0].Server != c.servers.Own || len(now) < c.servers.Replicas:
		// One is mended at a time, and only while the rest can do without it.
		return nil
	}
	if err := c.files.MarkDamaged(name, "its replica of "+name+" differs: "+what); err != nil {
		return err
	}
	return ErrReopen
}

func (a *Auditor) describeReplica(stream, server, what string) string {
	advice := "It is copied again once every controller runs"
	if a.files == nil {
		advice = "Stop that server, move its store aside, and start it again while the others run"
	}
	return fmt.Sprintf("the replica of stream %s on %s is damaged: %s. %s", stream, server, what, advice)
}

// noteRepaired ends the repair of a stream once this controller has what the others had a round ago.
func (c *comparison) noteRepaired(stream string, now, before []bus.Replica) {
	i := slices.IndexFunc(now, func(replica bus.Replica) bool { return replica.Server == c.servers.Own })
	behind := i >= 0 && now[i].Last < highestLast(before)
	stillToJoin := i < 0 && len(now) < c.servers.Replicas
	if len(before) == 0 || behind || stillToJoin {
		return
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if _, repairing := c.repairing[stream]; repairing {
		delete(c.repairing, stream)
		c.log.Warn().Str("stream", stream).Msg("this controller's copy of a stream is mended")
	}
}

func highestLast(replicas []bus.Replica) (last uint64) {
	for _, replica := range replicas {
		last = max(last, replica.Last)
	}
	return last
}

func sameServers(a, b []bus.Replica) bool {
	return slices.EqualFunc(a, b, func(x, y bus.Replica) bool { return x.Server == y.Server })
}

// outliers returns the replicas that differ from the best, if two rounds agree on that.
func outliers(stream string, before, now []bus.Replica) (odd []bus.Replica, best bus.Replica) {
	if len(now) < 2 || !sameServers(before, now) {
		return nil, best
	}

	// The replicas of a stream that is being written are never seen at the same point. But where writes
	// replace nothing, the number of sequences that have no record stays the same.
	isBucket := strings.HasPrefix(stream, bus.BucketName("").Stream())
	atRest := slices.EqualFunc(before, now, func(x, y bus.Replica) bool { return x.ReplicaState == y.ReplicaState })
	keepPace := slices.EqualFunc(before, now, func(x, y bus.Replica) bool {
		return x.Last-x.Count == y.Last-y.Count && y.Last >= highestLast(before)
	})
	if !atRest && (isBucket || !keepPace) {
		return nil, best
	}

	replicas := slices.Clone(now)
	if !atRest {
		last := highestLast(now)
		for i, replica := range replicas {
			replicas[i].ReplicaState = bus.ReplicaState{Last: last, Count: last - (replica.Last - replica.Count)}
		}
	}

	// Damage takes records away, so the fullest copy is the best even if it is the only one.
	// But in a bucket that keys are deleted from, damage can bring them back, so there the majority decides.
	best = bestOf(replicas, isBucket && stream != bus.Keys.Stream())
	return slices.DeleteFunc(replicas, func(replica bus.Replica) bool {
		return replica.ReplicaState == best.ReplicaState
	}), best
}

func bestOf(replicas []bus.Replica, majorityFirst bool) bus.Replica {
	votes := map[bus.ReplicaState]int{}
	for _, replica := range replicas {
		votes[replica.ReplicaState]++
	}

	return slices.MaxFunc(replicas, func(a, b bus.Replica) int {
		first, second := cmp.Compare(a.Count, b.Count), cmp.Compare(votes[a.ReplicaState], votes[b.ReplicaState])
		if majorityFirst {
			first, second = second, first
		}
		return cmp.Or(cmp.Compare(a.Last, b.Last), first, second)
	})
}
