package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

const (
	// A loss must show confirmations times in a row. A new leader may not have applied every write, and one that has
	// just been replaced may still answer.
	confirmations = 3
	confirmPause  = 100 * time.Millisecond
	// missingChecks in a row that find a stream gone make the controller create it again.
	missingChecks = 3
)

// streamWatch returns the check that runs while the controller serves.
func (a *Auditor) streamWatch() func(context.Context) error {
	missing := 0
	return func(ctx context.Context) error {
		err := a.checkStreams(ctx, a.changedStreams())
		if !bus.IsMissing(err) {
			missing = 0
			return err
		}

		missing++
		if missing < missingChecks {
			return err
		}
		a.log.Error().Err(err).Msg("a stream of the store is gone")
		return ErrReopen
	}
}

// changedStreams leaves out those that a lone embedded server holds just as their marks say.
// One look at that server costs far less than a request about each stream.
func (a *Auditor) changedStreams() []*bus.Stream {
	if a.servers.Size > 1 || a.servers.ReplicaStates == nil {
		return a.store.Streams()
	}

	states, _ := a.servers.ReplicaStates() // without them, each stream is asked
	return slices.DeleteFunc(a.store.Streams(), func(stream *bus.Stream) bool {
		held, exists := states[stream.Name()]
		return exists && a.marks.get(stream.Name()) == mark{Last: held.Last, Count: held.Count}
	})
}

func (a *Auditor) checkStreams(ctx context.Context, streams []*bus.Stream) error {
	// After a restore the marks no longer count, so this comes first.
	if err := a.ShareFindings(ctx); err != nil {
		return err
	}

	known := len(a.Damage())
	var failures []error
	for _, stream := range streams {
		if err := a.checkStream(ctx, stream); err != nil {
			failures = append(failures, fmt.Errorf("stream %s: %w", stream.Name(), err))
		}
	}
	if len(a.Damage()) > known {
		failures = append(failures, a.ShareFindings(ctx))
	}
	return errors.Join(failures...)
}

// checkStream returns nil if the stream has all that its mark says, or if its loss is on record.
func (a *Auditor) checkStream(ctx context.Context, stream *bus.Stream) error {
	_, err, _ := a.checks.Do(stream.Name(), func() (any, error) {
		if err := a.compareWithMark(ctx, stream); err != nil {
			return nil, err
		}
		if a.isReadAsChecked(stream.Name()) {
			return nil, a.readIfDue(ctx, stream)
		}
		return nil, nil
	})
	return err
}

func (a *Auditor) compareWithMark(ctx context.Context, stream *bus.Stream) error {
	name := stream.Name()
	known := a.marks.get(name)

	for attempts := 1; ; attempts++ {
		asked := time.Now()
		seen, err := a.readMark(ctx, stream)
		if err != nil {
			return err
		}

		known.Deleting = known.Deleting || a.marks.get(name).Deleting
		loss := a.describeLoss(ctx, name, known, seen)
		if loss == "" {
			a.marks.advance(name, seen, asked)
			return nil
		}
		if attempts == confirmations {
			return a.handleLoss(ctx, stream, known, seen, loss)
		}

		retry.Pause(ctx, confirmPause)
		if err := stream.ConfirmLeader(ctx); err != nil {
			return err
		}
	}
}

// readMark asks the stream's leader what it holds.
func (a *Auditor) readMark(ctx context.Context, stream *bus.Stream) (mark, error) {
	info, err := stream.Info(ctx)
	seen := mark{Last: info.State.LastSeq, Count: info.State.Msgs}
	if err != nil || a.files != nil || !bus.GrantsAccess(stream.Name()) {
		return seen, err
	}

	// A server that has lost the end of a stream may still know its last sequence.
	newest, err := stream.Last(ctx, "")
	seen.Newest = newest.Seq
	return seen, err
}

// describeLoss says what a stream lacks of its mark, or returns an empty text.
func (a *Auditor) describeLoss(ctx context.Context, stream string, known, seen mark) string {
	switch {
	case seen.Last < known.Last:
		return fmt.Sprintf("records %d to %d are missing", seen.Last+1, known.Last)
	case known.Deleting:
		return ""
	case a.files == nil && seen.Newest < known.Newest:
		return fmt.Sprintf("record %d is missing", known.Newest)
	case seen.Count < known.Count && a.hearsAllDeletions(ctx, stream):
		return fmt.Sprintf("%d of its %d records are missing", known.Count-seen.Count, known.Count)
	}
	return ""
}

// hearsAllDeletions reports whether this controller learns of every deletion from a stream.
func (a *Auditor) hearsAllDeletions(ctx context.Context, stream string) bool {
	switch {
	case stream == bus.Keys.Stream():
		return true // a deleted key keeps its record
	case a.files == nil && (stream == bus.Files.Stream() || stream == a.store.Trees.Stream()):
		return false // a command prunes these, and needs no controller to reach an external server
	}
	return a.servers.Size == 1 && a.servers.Alone(ctx)
}

// handleLoss deals with a leader that lacks what was acknowledged.
func (a *Auditor) handleLoss(ctx context.Context, stream *bus.Stream, known, seen mark, loss string) error {
	// A restore may have come in between.
	if err := a.ShareFindings(ctx); err != nil || a.marks.get(stream.Name()).Last < known.Last {
		return err
	}
	if a.servers.Replicas > 1 {
		if err := a.leadToFullerReplica(ctx, stream, known, loss); err != nil {
			return err
		}
	}

	// The log will give out its lost positions again, and a follower that is past them would miss what they get.
	// Whoever has put the loss on record has seen to that.
	onRecord := slices.ContainsFunc(a.Damage(), func(damage bus.Damage) bool { return damage.Stream == stream.Name() })
	if stream.Name() == a.store.Log.Name() && seen.Last < known.Last && !onRecord {
		if err := bus.OpenBucket[struct{}](a.store, bus.Cursors).Clear(ctx); err != nil {
			return err
		}
	}

	emptied := a.files != nil && a.servers.Replicas > 1 && seen.Last == 0
	return a.recordLoss(bus.Damage{Stream: stream.Name(), What: loss, Emptied: emptied})
}

// leadToFullerReplica returns nil only if no replica has what the leader lacks.
func (a *Auditor) leadToFullerReplica(ctx context.Context, stream *bus.Stream, known mark, loss string) error {
	servers, err := a.askServers(ctx)
	if err != nil {
		return err
	}

	replicas := replicasOf(stream.Name(), servers)
	leader, _ := leaderOf(replicas)
	for _, replica := range replicas {
		hasMore := replica.Last >= known.Last && replica.Count >= min(known.Count, leader.Count+1)
		if hasMore && replica.ReplicaState != leader.ReplicaState {
			return errors.Join(
				bus.Errorf(bus.Unavailable, "the leader of stream %s is damaged: %s", stream.Name(), loss),
				stream.HandOver(ctx, replica.Server),
			)
		}
	}
	return nil
}
