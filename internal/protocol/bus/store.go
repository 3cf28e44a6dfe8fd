package bus

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// BucketName names a key-value bucket.
type BucketName string

// The buckets of a mesh.
const (
	Keys     BucketName = "brine_keys"
	Tokens   BucketName = "brine_tokens"
	Users    BucketName = "brine_users"
	Agents   BucketName = "brine_agents"
	Mine     BucketName = "brine_mine"
	Files    BucketName = "brine_files"
	Jobs     BucketName = "brine_jobs"
	Running  BucketName = "brine_running"
	Work     BucketName = "brine_work"
	Schedule BucketName = "brine_schedule"
	Cursors  BucketName = "brine_cursors"
	Syndic   BucketName = "brine_syndic"
	leases   BucketName = "brine_leases"
	damage   BucketName = "brine_damage"
)

// Stream returns the name of the stream that holds the bucket.
func (name BucketName) Stream() string { return "KV_" + string(name) }

const (
	// meshKey, in the log's metadata, holds the id that the mesh drew when it began.
	meshKey = "brine_mesh"

	// LeaseStream is written every second by each controller, of any version.
	LeaseStream = "KV_" + string(leases)

	logStream  = "BRINE_LOG"
	blobBucket = "brine_blobs"
	treeBucket = "brine_trees"
)

var buckets = []BucketName{
	Keys, Tokens, Users, Agents, Mine, Files, Jobs, Running, Work, Schedule, Cursors, Syndic, leases, damage,
}

// Store is all that a mesh keeps in JetStream. It is safe for concurrent use.
type Store struct {
	// Log holds every job and event, in order.
	Log *Stream
	// Blobs holds the log's large payloads, and Trees the published files.
	Blobs, Trees *Blobs

	conn    *nats.Conn
	js      jetstream.JetStream
	auditor Auditor
}

// NewStore returns the store behind a connection to AccountStore. It makes no request.
func NewStore(conn *nats.Conn) (*Store, error) {
	js, err := jetstream.New(conn, jetstream.WithPublishAsyncTimeout(2*StoreTimeout),
		jetstream.WithPublishAsyncMaxPending(1<<16))
	if err != nil {
		return nil, err
	}

	store := &Store{conn: conn, js: js, auditor: noAuditor{}}
	store.Log = store.stream(logStream, logPrefix)
	store.Blobs, store.Trees = store.objects(blobBucket), store.objects(treeBucket)
	return store, nil
}

func (s *Store) stream(name, prefix string) *Stream {
	return &Stream{store: s, conn: s.conn, js: s.js, name: name, prefix: prefix}
}

func (s *Store) objects(bucket string) *Blobs {
	return &Blobs{js: s.js, bucket: bucket, stream: s.stream("OBJ_"+bucket, "$O."+bucket+".")}
}

func (s *Store) bucket(name BucketName) *Stream {
	return s.stream(name.Stream(), "$KV."+string(name)+".")
}

// Streams returns every stream of the store.
func (s *Store) Streams() []*Stream {
	streams := []*Stream{s.Blobs.stream, s.Trees.stream, s.Log}
	for _, name := range buckets {
		streams = append(streams, s.bucket(name))
	}
	return streams
}

// Stream returns the one of Streams that has a name, or nil.
func (s *Store) Stream(name string) *Stream {
	for _, stream := range s.Streams() {
		if stream.name == name {
			return stream
		}
	}
	return nil
}

// Reconnects counts how often the store's connection has been made anew.
func (s *Store) Reconnects() uint64 { return s.conn.Stats().Reconnects }

// BackedUp returns the streams that a backup holds: all except those that describe only the present moment.
func (s *Store) BackedUp() []*Stream {
	return slices.DeleteFunc(s.Streams(), func(stream *Stream) bool {
		return IsEphemeral(stream.name) || stream.name == Cursors.Stream()
	})
}

// IsEphemeral reports whether the controllers write all of a stream anew as they run, so that its loss does no harm.
func IsEphemeral(stream string) bool {
	return stream == LeaseStream || stream == Running.Stream() || stream == damage.Stream()
}

// GrantsAccess reports whether a stream says who may connect, so that an older value in it could let someone back in.
func GrantsAccess(stream string) bool {
	return stream == Keys.Stream() || stream == Users.Stream() || stream == Tokens.Stream()
}

// MeshID tells this store from any other, even from one that has the same secret and contents.
func (s *Store) MeshID(ctx context.Context) (string, error) {
	info, err := s.Log.Info(ctx)
	return info.Config.Metadata[meshKey], err
}

// Stream returns the name of the stream that holds the blobs.
func (b *Blobs) Stream() string { return b.stream.name }

// Name returns the stream's name in JetStream.
func (s *Stream) Name() string { return s.name }

// config gives buckets and the object store the layout that the stock tools expect.
func (s *Store) config(stream *Stream) jetstream.StreamConfig {
	config := jetstream.StreamConfig{
		Name: stream.name, Subjects: []string{stream.filter("")}, Storage: jetstream.FileStorage,
		Discard: jetstream.DiscardNew, AllowDirect: true, AllowRollup: stream != s.Log,
		RePublish: &jetstream.RePublish{Source: stream.filter(""), Destination: stream.livePrefix() + ">"},
	}

	switch stream.name {
	case s.Log.name:
		config.Metadata = map[string]string{meshKey: rand.Text()}
	case s.Blobs.stream.name, s.Trees.stream.name:
		config.Subjects, config.RePublish = []string{stream.prefix + "C.>", stream.prefix + "M.>"}, nil
	default:
		config.MaxMsgsPerSubject, config.DenyDelete = 1, true
	}
	return config
}

// Ensure creates the streams that are missing, and raises those with too few
// replicas. It changes no other setting, since a newer brine may have made it.
func (s *Store) Ensure(ctx context.Context, replicas int) error {
	for _, stream := range s.Streams() {
		if err := s.ensure(ctx, stream, replicas); err != nil {
			return fmt.Errorf("stream %s: %w", stream.name, err)
		}
	}
	return nil
}

func (s *Store) ensure(ctx context.Context, stream *Stream, replicas int) error {
	info, err := stream.Info(ctx)

	ctx, cancel := context.WithTimeout(ctx, 2*StoreTimeout)
	defer cancel()

	switch {
	case IsMissing(err):
		config := s.config(stream)
		config.Replicas = replicas
		_, err = s.js.CreateStream(ctx, config)
	case hasCode(err, jetstream.JSErrCodeJetStreamNotEnabled, jetstream.JSErrCodeJetStreamNotEnabledForAccount),
		errors.Is(err, nats.ErrNoResponders):
		return ErrNoJetStream
	case err == nil && info.Config.Replicas < replicas:
		info.Config.Replicas = replicas
		_, err = s.js.UpdateStream(ctx, info.Config)
	}
	return err
}

// ErrNoJetStream reports a server on which JetStream is off, or off for brine's account.
var ErrNoJetStream = errors.New("the NATS server has no JetStream for account " + AccountStore)
