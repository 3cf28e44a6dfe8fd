package jobs

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

const (
	// jobCacheBytes is how much of recent jobs a ledger remembers, at least.
	jobCacheBytes = 2 * MaxArguments
	// recheckAfter is how long a remembered job is taken to be in the history still.
	recheckAfter = time.Second
	// readJobTimeout ends a read that nobody may be waiting for. It allows for an election, and then a large job.
	readJobTimeout = electionTimeout + bus.BlobTimeout
)

// LedgerOptions say how a ledger writes.
type LedgerOptions struct {
	// Discards says which returns are not to be kept.
	Discards Discards
	// Now is the clock by which entries are dated.
	Now func() time.Time
}

// Ledger reads and writes the stream of jobs, returns and events. It is safe for concurrent use.
type Ledger struct {
	LedgerOptions

	// store is nil in a ledger that a user reads.
	store    *bus.Store
	origin   origin
	instance string
	loading  singleflight.Group

	mu sync.Mutex
	// queued waits for the write in flight, and then goes out as one.
	queued  []*write
	writing bool
	lastSeq uint64
	// The job cache has two generations. recent replaces older when it is full, so jobs that are in use stay.
	recent, older map[ID]cachedJob
	recentBytes   int
}

type cachedJob struct {
	job  *Job
	size int
	// found is when the job was last known to be in the history.
	found time.Time
}

// NewLedger returns the ledger in a store. It keeps every return, and dates entries by this machine's clock.
func NewLedger(store *bus.Store) *Ledger { return NewLedgerWith(store, LedgerOptions{Now: time.Now}) }

// NewLedgerWith is NewLedger for a controller, which has its own options.
func NewLedgerWith(store *bus.Store, options LedgerOptions) *Ledger {
	return &Ledger{
		LedgerOptions: options, store: store, origin: storeOrigin{store}, instance: rand.Text(), recent: map[ID]cachedJob{},
	}
}

// Begin stores the entry that opens a job's subject: the job, or a note that it
// was abandoned. It fails with bus.Conflict if there is one already.
func (l *Ledger) Begin(ctx context.Context, id ID, job *Job) error {
	entry := Entry{Kind: KindAbandoned, JID: id, Time: l.Now()}
	if job != nil {
		entry.Kind, entry.Data = KindJob, bus.Encode(job)
	}

	size := len(entry.Data)
	if err := l.spill(ctx, &entry); err != nil {
		return err
	}

	_, err := l.store.Log.AppendAfter(ctx, entry.subject(), 0, bus.Encode([]Entry{entry}))
	if err == nil && job != nil {
		l.addToCache(cachedJob{job, size, time.Now()})
	}
	return err
}

// spill moves large data to a blob.
func (l *Ledger) spill(ctx context.Context, e *Entry) error {
	if len(e.Data) <= bus.MaxInline {
		return nil
	}
	name, err := l.store.Blobs.Put(ctx, bytes.NewReader(e.Data))
	if err == nil {
		e.Blob, e.Size, e.Data = name, len(e.Data), nil
	}
	return err
}

// Load fills in the data of an entry that keeps it in a blob.
func (l *Ledger) Load(ctx context.Context, e *Entry) error {
	if e.Blob == "" || e.Data != nil {
		return nil
	}

	return retryThroughElection(ctx, func() (err error) {
		e.Data, err = l.origin.blob(ctx, e)

		// A blob that has left the history must not hold up a reader. Only a job is useless without its data.
		if bus.CodeOf(err) == bus.NotFound && e.Kind != KindJob {
			e.Data, e.blobGone = Text("["+err.Error()+"]"), true
			return nil
		}
		return err
	})
}

// electionTimeout outlasts an election.
const electionTimeout = 15 * time.Second

// retryThroughElection repeats an attempt for as long as the store may only be changing its leader.
func retryThroughElection(ctx context.Context, attempt func() error) error {
	for giveUp := time.Now().Add(electionTimeout); ; {
		err := attempt()
		if bus.CodeOf(err) != bus.Unavailable || time.Now().After(giveUp) || !retry.Pause(ctx, 100*time.Millisecond) {
			return err
		}
	}
}

// Job returns a job that a controller issued, or fails with bus.NotFound. Do not change it.
//
// Those who ask for the same job at once share one read. Each may give up by itself, and that fails no other.
func (l *Ledger) Job(ctx context.Context, id ID) (*Job, error) {
	if cached := l.fromCache(id); time.Since(cached.found) < recheckAfter {
		return cached.job, nil
	}

	shared := l.loading.DoChan(string(id), func() (any, error) {
		reading, cancel := context.WithTimeout(context.WithoutCancel(ctx), readJobTimeout)
		defer cancel()
		return l.readJob(reading, id)
	})

	select {
	case loaded := <-shared:
		job, _ := loaded.Val.(*Job)
		return job, loaded.Err
	case <-ctx.Done():
		return nil, fmt.Errorf("job %s was not read: %w", id, ctx.Err())
	}
}

func (l *Ledger) readJob(ctx context.Context, id ID) (*Job, error) {
	first, err := l.origin.next(ctx, id, 1)
	if err != nil {
		return nil, err
	}

	entries := unpack(first)
	if len(entries) == 0 || entries[0].Kind != KindJob {
		return nil, notFound(id)
	}
	return l.JobOf(ctx, &entries[0])
}

// IsAbandoned reports whether an id is known to be one under which no job can be stored any more.
func (l *Ledger) IsAbandoned(ctx context.Context, id ID) bool {
	first, err := l.origin.next(ctx, id, 1)
	entries := unpack(first)
	return err == nil && len(entries) > 0 && entries[0].Kind == KindAbandoned
}

// JobForCertain is Job for a caller that takes an irreversible step on bus.NotFound.
func (l *Ledger) JobForCertain(ctx context.Context, id ID) (*Job, error) {
	if job, err := l.Job(ctx, id); bus.CodeOf(err) != bus.NotFound {
		return job, err
	}

	// A leader that is cut off still answers reads, without the latest jobs.
	if err := l.store.Log.ConfirmLeader(ctx); err != nil {
		return nil, err
	}
	return l.Job(ctx, id)
}

func notFound(id ID) error {
	return bus.Errorf(bus.NotFound, "no job has the id %s; it may have left the history", id)
}

// JobOf returns the job that an entry holds or belongs to.
func (l *Ledger) JobOf(ctx context.Context, e *Entry) (*Job, error) {
	if e.Run != nil {
		return e.runJob(), nil
	}
	if e.Kind != KindJob {
		return l.Job(ctx, e.JID)
	}

	if cached := l.fromCache(e.JID); cached.job != nil {
		cached.found = time.Now()
		l.addToCache(cached)
		return cached.job, nil
	}

	if err := l.Load(ctx, e); err != nil {
		return nil, err
	}

	job, err := bus.Decode[*Job](e.Data)
	if err != nil || job == nil {
		return nil, bus.Errorf(bus.Refused, "job %s cannot be read: %v", e.JID, err)
	}

	l.addToCache(cachedJob{job, len(e.Data), time.Now()})
	return job, nil
}

func (l *Ledger) fromCache(id ID) cachedJob {
	l.mu.Lock()
	cached, recent := l.recent[id]
	if !recent {
		cached = l.older[id]
	}
	l.mu.Unlock()

	if !recent && cached.job != nil {
		l.addToCache(cached)
	}
	return cached
}

func (l *Ledger) addToCache(cached cachedJob) {
	// Decoded, a small job takes many times its encoded size.
	const leastSize = 32 << 10
	l.mu.Lock()
	defer l.mu.Unlock()

	if l.recentBytes > jobCacheBytes {
		l.older, l.recent, l.recentBytes = l.recent, map[ID]cachedJob{}, 0
	}
	if _, counted := l.recent[cached.job.ID]; !counted {
		l.recentBytes += max(cached.size, leastSize)
	}
	l.recent[cached.job.ID] = cached
}

// unpack returns no entries for a message that it cannot read, so that one never blocks a reader.
func unpack(m bus.Message) []Entry {
	entries, err := bus.Decode[[]Entry](m.Data)
	if err != nil {
		return nil
	}
	for i := range entries {
		entries[i].Position, entries[i].index, entries[i].Restored = m.Seq, i, m.Restored()
	}
	return entries
}
