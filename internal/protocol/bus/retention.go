package bus

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// RetentionKey is the record of brine_cursors in which the controllers keep how old the history is.
const RetentionKey = "history"

// TransientLogSubject holds the returns of agents' own runs that are not to be kept.
const TransientLogSubject = logPrefix + "transient"

// AnyJobLogSubject matches the subject of every job that a controller issued.
const AnyJobLogSubject = logPrefix + "job.*"

// IsBackedUp reports whether a stream is one of Store.BackedUp. It needs no store.
func IsBackedUp(stream string) bool {
	unconnected := &Store{}
	switch stream {
	case logStream, unconnected.objects(blobBucket).stream.name, unconnected.objects(treeBucket).stream.name:
		return true
	}
	isBucket := slices.ContainsFunc(buckets, func(name BucketName) bool { return name.Stream() == stream })
	return isBucket && !IsEphemeral(stream) && stream != Cursors.Stream()
}

// JobOfLogSubject reverses JobLogSubject, and reports whether the subject is a job's.
func JobOfLogSubject(subject string) (string, bool) {
	token, isJob := strings.CutPrefix(subject, logPrefix+"job.")
	jid, valid := parseToken(token)
	return jid, isJob && valid
}

// Summaries returns the stream of brine_jobs, whose order is the one to trim it in.
func (s *Store) Summaries() *Stream { return s.bucket(Jobs) }

// Retention is the part of the record under RetentionKey on which other packages rely.
type Retention struct {
	// Through is the position up to which the log may have been trimmed.
	// What is left before it belongs to work that was unfinished.
	Through uint64 `json:"through,omitempty"`
	// Erased is the last position at which a return that is not to be kept may have been erased.
	Erased uint64 `json:"erased,omitempty"`
	// Uptime is how long the mesh has served, at least. No clock that can be set has a say in it.
	// It begins anew with a restore.
	Uptime time.Duration `json:"uptime"`
	// Steady is what SteadyTime returns.
	Steady time.Time `json:"steady,omitzero"`
}

// Trimmed says where the log may have gaps. Both positions are raised before anything is deleted.
func (s *Store) Trimmed(ctx context.Context) (Retention, error) {
	stored, err := OpenBucket[Retention](s, Cursors).Get(ctx, RetentionKey)
	return stored.Value, err
}

// SteadyTime returns the time by which to delete what has expired. It follows the controllers' clocks,
// but hardly faster than time passes while they run, so a clock that is set ahead destroys nothing.
// It lags after downtime, and is the zero time until a controller has first served.
func (s *Store) SteadyTime(ctx context.Context) (time.Time, error) {
	retention, err := s.Trimmed(ctx)
	if now := time.Now(); now.Before(retention.Steady) {
		return now, err
	}
	return retention.Steady, err
}

// errCodeDeleteFailed and errCodeSequenceNotFound are how servers refuse to delete a message that is gone.
const (
	errCodeDeleteFailed     jetstream.ErrorCode = 10057
	errCodeSequenceNotFound jetstream.ErrorCode = 10043
)

// Erase deletes one message, if it is there, and overwrites its bytes in the stream's files. Trim leaves
// them until the rest of their file has gone too, but costs far less.
func (s *Stream) Erase(ctx context.Context, seq uint64) error {
	s.store.auditor.Deleting(s.name)
	_, err := callJetStream[struct{}](ctx, s.conn, "STREAM.MSG.DELETE."+s.name, map[string]uint64{"seq": seq})
	if !hasCode(err, errCodeDeleteFailed, errCodeSequenceNotFound) {
		return err
	}

	// Those codes cover real failures too, so see whether the message is gone.
	next, readErr := s.Next(ctx, "", seq)
	if readErr == nil && next.Seq != seq {
		return nil
	}
	return err
}
