// Package outbox holds what an agent has to report until a controller has stored it.
//
// Each record is a file of its own, so several processes can share the folder
// and damage to one record touches no other. Any goroutine may add; one at a
// time sends. A return is never dropped: if the disk refuses it, it waits in memory.
package outbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/agent/internal/reserve"
	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/host/atomicfile"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// maxUnsent bounds the jobs that a heartbeat names as unsent.
const maxUnsent = 256

// Options configure an Outbox.
type Options struct {
	Dir, Instance string
	MaxBytes      int64
	Reserve       *reserve.Reserve
	Log           zerolog.Logger
}

// Outbox is a queue of records.
type Outbox struct {
	options Options
	started time.Time
	// arrived wakes the lane that sends in order, and grew the one that overtakes.
	arrived, grew       chan struct{}
	unreadable, refused daemon.Notice
	// moving says that a delivery is under way, and that the one before it did not fail.
	moving atomic.Bool

	mu      sync.Mutex
	queue   []*Item
	byName  map[string]*Item
	bytes   int64
	lastSeq uint64
	dropped int
	// emptied is closed, and replaced, whenever the queue runs empty.
	emptied chan struct{}
	// pullableData is the data of the large record that is being sent.
	pullableData []byte
	pullableName string
}

// Item is one queued record.
type Item struct {
	name   string
	kind   jobs.Kind
	jid    jobs.ID
	size   int64
	made   time.Time
	onDisk bool
	// fresh says that this process made it, and has not made it pullable yet.
	fresh bool
	// sending says that a lane has claimed it. Until then, no other may use the fields below.
	sending bool
	// newer says that only a later brine can read it. It stays in the folder, and out of the way of the rest.
	newer bool
	// readAt is when to try again to read it, after the disk has failed to.
	readAt time.Time
	// entry is nil if it must be read from the disk.
	entry *jobs.Entry
}

// Open creates the folder if it is missing. Adopt queues what it already holds.
func Open(options Options) (*Outbox, error) {
	o := &Outbox{
		options: options, started: time.Now(), arrived: make(chan struct{}, 1), grew: make(chan struct{}, 1),
		byName: map[string]*Item{}, emptied: make(chan struct{}),
	}
	err := os.MkdirAll(options.Dir, 0o700)
	return o, err
}

func (item *Item) expendable() bool {
	return item.kind == jobs.KindOutput || item.kind == jobs.KindProgress || item.kind == beaconKind
}

func (item *Item) settlesJob() bool {
	return item.kind == jobs.KindReturn || item.kind == jobs.KindOutcome
}

func (o *Outbox) newItem(entry jobs.Entry) *Item {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.lastSeq++
	entry.Instance, entry.Seq = o.options.Instance, o.lastSeq
	name := fileName(o.started, &entry)
	head, _ := parseName(name)
	return &Item{
		name: name, kind: head.Kind, jid: entry.JID, size: int64(len(name) + len(entry.Data)),
		made: time.Now(), fresh: true, entry: &entry,
	}
}

// PutInMemory queues a record that may be lost with the process. A full outbox drops it, unless it ends a job.
func (o *Outbox) PutInMemory(entry jobs.Entry) {
	item := o.newItem(entry)
	if item.settlesJob() || o.CheckRoom() == nil {
		o.enqueue(item)
		return
	}

	o.mu.Lock()
	defer o.mu.Unlock()
	o.dropped++
}

// PutOnDisk queues a record and returns once it is on disk. After an error a return is
// queued all the same, in memory, and any other record is not.
func (o *Outbox) PutOnDisk(entry jobs.Entry) error {
	item := o.newItem(entry)
	if err := o.CheckRoom(); err != nil && !item.settlesJob() {
		return err
	}

	data := encodeFile(item.entry)
	err := o.options.Reserve.Write(len(data), func() error {
		return atomicfile.Write(filepath.Join(o.options.Dir, item.name), data, 0o600)
	})
	if err == nil {
		item.onDisk, item.entry = true, nil
	}

	if err == nil || item.settlesJob() {
		o.enqueue(item)
	}
	return err
}

func (o *Outbox) enqueue(item *Item) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.enqueueLocked(item)
}

func (o *Outbox) enqueueLocked(item *Item) {
	o.queue, o.byName[item.name] = append(o.queue, item), item
	o.bytes += item.size
	signal(o.arrived)
	signal(o.grew)
}

func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// CheckRoom drops progress and beacon events if the outbox is full, and fails if it still is.
func (o *Outbox) CheckRoom() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.bytes < o.options.MaxBytes {
		return nil
	}
	// A tenth at once, so that a full outbox is not scanned for each record.
	target, before := o.options.MaxBytes*9/10, o.dropped
	o.queue = slices.DeleteFunc(o.queue, func(item *Item) bool {
		drop := o.bytes > target && item.expendable()
		if drop {
			o.forgetLocked(item)
			o.dropped++
		}
		return drop
	})
	if o.dropped > before {
		o.options.Log.Warn().Int("dropped", o.dropped).Msg("the outbox is full, and drops progress and beacon events")
	}
	if o.bytes < o.options.MaxBytes {
		return nil
	}

	const format = "the agent's outbox is full: " +
		"it holds %d bytes that no controller has taken, and outbox_max_bytes is %d"
	return fmt.Errorf(format, o.bytes, o.options.MaxBytes)
}

func (o *Outbox) forgetLocked(item *Item) {
	delete(o.byName, item.name)
	o.bytes -= item.size
	if item.onDisk {
		_ = os.Remove(filepath.Join(o.options.Dir, item.name)) // if it stays, it is sent again and read once
	}
}

// remove takes out a record that needs no more sending.
func (o *Outbox) remove(item *Item) {
	o.mu.Lock()
	defer o.mu.Unlock()
	i := slices.Index(o.queue, item)
	switch i {
	case -1:
		return
	case 0:
		o.queue[0], o.queue = nil, o.queue[1:]
	default:
		o.queue = slices.Delete(o.queue, i, i+1)
	}
	o.forgetLocked(item)
	if len(o.queue) == 0 {
		close(o.emptied)
		o.emptied = make(chan struct{})
	}
}

// Flush waits until the queue is empty or ctx ends, and returns how many records are left.
func (o *Outbox) Flush(ctx context.Context) int {
	for {
		o.mu.Lock()
		left, emptied := len(o.queue), o.emptied
		o.mu.Unlock()
		if left == 0 || ctx.Err() != nil {
			return left
		}
		select {
		case <-emptied:
		case <-ctx.Done():
		}
	}
}

// Unsent returns the latest of the controllers' jobs whose returns are queued.
func (o *Outbox) Unsent() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	var ids []string
	for _, item := range slices.Backward(o.queue) {
		if item.settlesJob() && !item.jid.IsRun() {
			ids = append(ids, string(item.jid))
		}
		if len(ids) == maxUnsent {
			break
		}
	}
	return ids
}

// HasReturn reports whether a job's return is queued.
func (o *Outbox) HasReturn(id jobs.ID) bool {
	o.mu.Lock()
	defer o.mu.Unlock()

	isReturn := func(item *Item) bool { return item.jid == id && item.kind == jobs.KindReturn }
	return slices.ContainsFunc(o.queue, isReturn)
}
