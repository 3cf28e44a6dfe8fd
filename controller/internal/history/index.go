package history

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/rs/zerolog"
	bolt "go.etcd.io/bbolt"

	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const (
	// indexEvery is how often the index catches up while nobody asks.
	indexEvery = time.Second
	// maxRowsPerCommit bounds the memory of a rebuild.
	maxRowsPerCommit = 10_000
	// maxRowArguments bounds the arguments that a listing shows.
	maxRowArguments = 16 << 10
)

var (
	// rowsBucket maps a job's name to its Row, and orderBucket lists position and name, for trimming.
	rowsBucket, orderBucket, metaBucket = []byte("rows"), []byte("order"), []byte("meta")
	// The index is of the stream that was created at streamKey, up to positionKey.
	streamKey, positionKey = []byte("stream"), []byte("position")
)

// Row is one job in the index.
type Row struct {
	// Name is the job's id. If two agents' runs have the same, the later one's is followed by "_" and its agent.
	Name     jobs.ID       `json:"name"`
	Location jobs.Location `json:"location"`
	// Summary is final for a run. For a controller's job it is that of the start.
	Summary jobs.Summary `json:"summary"`
	// Description is Job.Describe, less large arguments.
	Description jobs.Value `json:"description"`
}

// isRun reports whether the row is of a return that belongs to no stored job.
func (r *Row) isRun() bool { return r.Location.Agent != "" }

// Index lists the jobs in the ledger, those that agents started too. It is a
// file on this controller's disk that can always be rebuilt. It is safe for concurrent use.
type Index struct {
	db        *indexFile
	store     *bus.Store
	ledger    *jobs.Ledger
	summaries *Summaries
	log       zerolog.Logger

	mu sync.Mutex
	// open holds the jobs whose start has been read and whose end has not.
	open map[jobs.ID]bool
	// late holds the jobs that got a return when they had no owner to count it.
	late map[jobs.ID]bool
	// deleted is how many messages the log had lost when their rows were last dropped.
	deleted uint64
	// hasDropped says that the file may hold rows that have been dropped.
	hasDropped bool
	// rewriteAt is when the file may next be rewritten.
	rewriteAt time.Time
}

// OpenIndex opens the index at path, and starts it anew if it is damaged.
func OpenIndex(
	path string, store *bus.Store, ledger *jobs.Ledger, summaries *Summaries, log zerolog.Logger,
) (*Index, error) {
	_, err := os.Stat(path)
	existed := err == nil
	db, err := openIndexFile(path, log)
	if err != nil {
		return nil, fmt.Errorf("job index %s: %w", path, err)
	}

	return &Index{
		db: db, store: store, ledger: ledger, summaries: summaries, log: log,
		open: map[jobs.ID]bool{}, late: map[jobs.ID]bool{}, hasDropped: existed,
	}, nil
}

// Close closes the file.
func (x *Index) Close() error { return x.db.Close() }

// Run keeps the index and the summaries of finished jobs current, until ctx ends.
func (x *Index) Run(ctx context.Context) {
	var notice daemon.Notice
	for retry.Pause(ctx, indexEvery) {
		err := errors.Join(x.catchUp(ctx), x.countLate(ctx), x.purgeDropped())
		if err != nil && ctx.Err() == nil && notice.Fresh(err.Error()) {
			x.log.Warn().Err(err).Msg("the job index is behind")
		}
	}
}

func (x *Index) countLate(ctx context.Context) error {
	x.mu.Lock()
	defer x.mu.Unlock()

	for id := range x.late {
		if _, err := x.summaries.Refresh(ctx, id); bus.CodeOf(err) != "" && bus.CodeOf(err) != bus.NotFound {
			return err
		}
		delete(x.late, id)
	}
	return nil
}

func (x *Index) catchUp(ctx context.Context) error {
	x.mu.Lock()
	defer x.mu.Unlock()

	info, err := x.store.Log.Info(ctx)
	if err != nil {
		return err
	}

	position, err := x.prepare([]byte(info.Created.UTC().Format(time.RFC3339Nano)), info.State.LastSeq)
	if err == nil {
		err = x.dropDeleted(ctx, info.State)
	}
	if err != nil || position >= info.State.LastSeq {
		return err
	}

	reader, err := x.ledger.Follow("", position)
	if err != nil {
		return err
	}
	defer reader.Close()

	var rows []Row
	err = reader.CatchUp(ctx, func(e jobs.Entry) error {
		// A commit falls between two messages, since the index resumes at a message.
		if len(rows) >= maxRowsPerCommit && e.Position > position {
			if err := x.commit(rows, position); err != nil {
				return err
			}
			rows = nil
		}

		position = e.Position
		row, err := x.rowOf(ctx, &e)
		if row != nil {
			rows = append(rows, *row)
		}
		return err
	})
	if err != nil {
		return err
	}
	return x.commit(rows, max(position, info.State.LastSeq))
}

// rowOf returns the row that an entry begins, or nil. It also keeps track of the open and the late jobs.
func (x *Index) rowOf(ctx context.Context, e *jobs.Entry) (*Row, error) {
	switch {
	case e.Discarded, e.Transient && e.Run != nil:
		return nil, nil
	case e.Kind == jobs.KindJob:
		x.open[e.JID] = true
	case e.Run != nil:
	case e.Kind == jobs.KindDone:
		delete(x.open, e.JID)
		return nil, nil
	case (e.Kind == jobs.KindReturn || e.Kind == jobs.KindOutcome) && !x.open[e.JID]:
		x.late[e.JID] = true
		return nil, nil
	default:
		return nil, nil
	}

	stored, err := x.ledger.JobOf(ctx, e)
	if err != nil {
		if bus.CodeOf(err) == bus.Unavailable {
			return nil, err
		}
		return nil, nil // a job that cannot be read cannot be listed
	}

	job := *stored
	if job.Size() > maxRowArguments {
		job.Calls = []jobs.Call{{Function: job.Function(), Args: []jobs.Value{jobs.Text("[too large to list]")}}}
		if len(job.Metadata) > maxRowArguments {
			job.Metadata = nil
		}
	}

	report := jobs.NewReport(&job)
	report.Apply(e)
	return &Row{
		Name: e.JID, Location: jobs.Location{JID: e.JID, Agent: e.Agent, Position: e.Position},
		Summary: report.Summary(), Description: job.Describe(),
	}, nil
}

// prepare drops all rows if the stream is another, and returns how far the index goes.
func (x *Index) prepare(stream []byte, last uint64) (position uint64, err error) {
	stale := true
	err = x.db.View(func(tx *bolt.Tx) error {
		if meta := tx.Bucket(metaBucket); meta != nil {
			if tx.Bucket(rowsBucket) == nil || tx.Bucket(orderBucket) == nil {
				return errIndexDamaged
			}
			position = binary.BigEndian.Uint64(meta.Get(positionKey))
			stale = !bytes.Equal(meta.Get(streamKey), stream) || position > last
		}
		return nil
	})
	if err != nil || !stale {
		return position, err
	}

	x.hasDropped = x.hasDropped || position > 0
	return 0, x.db.Update(func(tx *bolt.Tx) error { return reset(tx, stream) })
}

func reset(tx *bolt.Tx, stream []byte) error {
	for _, name := range [][]byte{rowsBucket, orderBucket, metaBucket} {
		_ = tx.DeleteBucket(name) // it may not exist
		if _, err := tx.CreateBucket(name); err != nil {
			return err
		}
	}
	meta := tx.Bucket(metaBucket)
	return errors.Join(meta.Put(streamKey, stream), meta.Put(positionKey, make([]byte, 8)))
}

func (x *Index) commit(rows []Row, position uint64) error {
	return x.db.Update(func(tx *bolt.Tx) error {
		stored := tx.Bucket(rowsBucket)
		for _, row := range rows {
			other, taken := rowAt(stored, row.Name)
			if taken && other.Location.Agent != row.Location.Agent {
				row.Name += "_" + jobs.ID(row.Location.Agent)
				_, taken = rowAt(stored, row.Name)
			}
			if taken {
				continue // a resend
			}

			row.Summary.ID = row.Name
			key := append(binary.BigEndian.AppendUint64(nil, row.Location.Position), row.Name...)
			err := errors.Join(stored.Put([]byte(row.Name), bus.Encode(row)), tx.Bucket(orderBucket).Put(key, nil))
			if err != nil {
				return err
			}
		}

		return tx.Bucket(metaBucket).Put(positionKey, binary.BigEndian.AppendUint64(nil, position))
	})
}

func rowAt(rows *bolt.Bucket, name jobs.ID) (Row, bool) {
	row, err := bus.Decode[Row](rows.Get([]byte(name)))
	return row, err == nil
}
