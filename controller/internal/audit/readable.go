package audit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/brinemesh/brine/internal/protocol/bus"
)

// An external server counts a record that it cannot read, and passes over it in silence.
// Only reading a stream through shows that.
const (
	// A stream is read again after readEvery, or so seldom that it costs no more than readBytesPerSecond.
	readEvery          = time.Minute
	readBytesPerSecond = 128 << 10
	// A reading that could not tell is repeated so many times sooner.
	unsureSpeedUp = 12
	// After a reading that has failed, the pause is at most so many times as long as that took.
	failurePauseFactor = 10
)

type reading struct {
	next time.Time
	// restarts tells whether a server may have been started again since.
	restarts uint64
	// partial says that a replica was behind, as one is after a restart. It is read once it has caught up.
	partial bool
}

// noteRestart makes every stream due to be read.
func (a *Auditor) noteRestart() { a.restarts.Add(1) }

// readStreams reads those that are due.
func (a *Auditor) readStreams(ctx context.Context) error {
	var failures []error
	for _, stream := range a.store.Streams() {
		if !bus.IsEphemeral(stream.Name()) && !a.isReadAsChecked(stream.Name()) {
			failures = append(failures, a.readIfDue(ctx, stream))
		}
	}
	return errors.Join(failures...)
}

// isReadAsChecked reports whether a stream must be read before it is believed: it grants access, and has one copy.
func (a *Auditor) isReadAsChecked(stream string) bool {
	return a.files == nil && a.servers.Replicas == 1 && bus.GrantsAccess(stream)
}

func (a *Auditor) readIfDue(ctx context.Context, stream *bus.Stream) error {
	restarts := a.restarts.Load() + a.store.Reconnects()
	a.mu.Lock()
	last := a.readings[stream.Name()]
	a.mu.Unlock()

	due := last.restarts != restarts || !time.Now().Before(last.next)
	if !due && !last.partial {
		return nil
	}
	info, err := stream.Info(ctx)
	if err != nil {
		return err
	}
	if !due && countCurrent(info.Cluster) < a.servers.Replicas {
		return nil
	}

	read := a.readOnlyCopy
	if a.servers.Replicas > 1 {
		read = a.compareContents
	}
	began := time.Now()
	sure, err := read(ctx, stream)

	// A large stream is read less often, and one that gave no clear answer sooner.
	wait := max(readEvery, time.Duration(info.State.Bytes/readBytesPerSecond)*time.Second)
	if !sure {
		wait /= unsureSpeedUp
	}
	if err != nil {
		wait = min(wait, failurePauseFactor*time.Since(began))
	}

	// The only copy of the keys is not believed until it has been read.
	if err == nil || a.servers.Replicas > 1 {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.readings[stream.Name()] = reading{
			next: time.Now().Add(wait), restarts: restarts, partial: !sure && err == nil && a.servers.Replicas > 1,
		}
	}
	return err
}

// countCurrent counts a stream's leader, and the replicas that it takes to have every write.
func countCurrent(cluster *jetstream.ClusterInfo) int {
	if cluster == nil {
		return 1
	}

	count := 1
	for _, peer := range cluster.Replicas {
		if peer.Current && !peer.Offline && peer.Lag == 0 {
			count++
		}
	}
	return count
}

// readOnlyCopy is for a stream without replicas.
func (a *Auditor) readOnlyCopy(ctx context.Context, stream *bus.Stream) (sure bool, err error) {
	unreadable, sure, err := countUnreadable(ctx, stream)
	if err == nil && sure && unreadable > 0 {
		// A second reading must agree before a loss is recorded.
		unreadable, sure, err = countUnreadable(ctx, stream)
	}
	if err != nil || !sure {
		return false, err
	}

	if unreadable > a.marks.get(stream.Name()).Unreadable {
		what := fmt.Sprintf("%d of its records cannot be read", unreadable)
		if err := a.recordLoss(bus.Damage{Stream: stream.Name(), What: what}); err != nil {
			return false, err
		}
	}
	a.marks.change(stream.Name(), func(tracked *trackedMark) { tracked.Unreadable = unreadable })
	return true, nil
}

// countUnreadable is not sure if anything was deleted or replaced while it read.
func countUnreadable(ctx context.Context, stream *bus.Stream) (unreadable uint64, sure bool, err error) {
	before, err := stream.Info(ctx)
	if err != nil {
		return 0, false, err
	}

	var read uint64
	err = stream.Scan(ctx, "", 0, func(m bus.Message) error {
		if m.Seq <= before.State.LastSeq {
			read++
		}
		return nil
	})
	if err != nil {
		return 0, false, err
	}

	after, err := stream.Info(ctx)
	sure = after.State.LastSeq-after.State.Msgs == before.State.LastSeq-before.State.Msgs
	return before.State.Msgs - min(read, before.State.Msgs), sure, err
}
