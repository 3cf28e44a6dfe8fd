package syndic

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const (
	maxRecords = 256
	// maxBacklog bounds the memory of a backlog, in which each entry takes entryOverhead beside its data.
	maxBacklog    = 32 << 20
	entryOverhead = 512
	// maxOvertaking is the largest entry that may overtake. It takes a line of 64 kbit/s two seconds.
	maxOvertaking = 16 << 10
)

// backlog holds the entries that have been read from the site's ledger, and
// that the higher mesh does not have yet. It is safe for concurrent use.
type backlog struct {
	// sent is moved on to the last position up to which the higher mesh has everything.
	sent *atomic.Uint64
	// arrived tells of a new or released entry, and left of one that has gone.
	arrived, left chan struct{}

	mu    sync.Mutex
	queue []*pending
	// memory is what the queue takes here, and bytes what it will take on the line.
	memory, bytes int
	read          uint64
}

// pending is one entry of a backlog.
type pending struct {
	jobs.Entry
	sending, settled bool
}

// orderKey names the entries that keep their order: those of one agent about one job from
// above or, if it is zero, all the others.
type orderKey struct {
	agent string
	jid   jobs.ID
}

func (p *pending) orderKey() orderKey {
	if p.Kind == jobs.KindEvent || p.Run != nil {
		return orderKey{}
	}
	return orderKey{p.Agent, p.JID}
}

func (p *pending) memory() int { return entryOverhead + len(p.Data) }
func (p *pending) bytes() int  { return entryOverhead/2 + max(len(p.Data), p.Size) }

func newBacklog(sent *atomic.Uint64) *backlog {
	return &backlog{sent: sent, arrived: make(chan struct{}, 1), left: make(chan struct{}, 1)}
}

func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// add queues an entry, and then waits until there is room for another.
func (b *backlog) add(ctx context.Context, e jobs.Entry) error {
	next := &pending{Entry: e}
	b.mu.Lock()
	b.queue = append(b.queue, next)
	b.memory += next.memory()
	b.bytes += next.bytes()
	b.mu.Unlock()
	signal(b.arrived)

	for b.isFull() {
		select {
		case <-b.left:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (b *backlog) isFull() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.memory > maxBacklog
}

func (b *backlog) holdsOver(bytes int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.bytes > bytes
}

// readTo says that all that is wanted up to a position has been added.
func (b *backlog) readTo(position uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()

	b.read = position
	b.advanceLocked()
}

func (b *backlog) advanceLocked() {
	done := b.read
	if len(b.queue) > 0 {
		done = min(done, b.queue[0].Position-1)
	}
	b.sent.Store(max(b.sent.Load(), done))
}

// newestUnclaimed returns the position of the last entry that is not being sent, or 0 if there is none.
func (b *backlog) newestUnclaimed() uint64 {
	b.mu.Lock()
	defer b.mu.Unlock()

	for _, p := range slices.Backward(b.queue) {
		if !p.sending {
			return p.Position
		}
	}
	return 0
}

// claim returns the oldest entries up to a position that a line takes at once, or one that is larger. They are the
// caller's until it releases them. With overtake, it takes only small entries about jobs from above, and none of the
// outdated agents.
func (b *backlog) claim(upTo uint64, fits int, overtake bool, outdated map[string]bool) (claimed []*pending) {
	b.mu.Lock()
	defer b.mu.Unlock()

	room := min(fits, bus.ChunkSize)

	// Once an entry is skipped, so are all later ones with its key.
	waiting := map[orderKey]bool{{}: overtake}
	for _, p := range b.queue {
		large := p.bytes() > min(fits, bus.MaxInline)
		switch {
		case p.Position > upTo:
			return claimed
		case p.sending, waiting[p.orderKey()], overtake && (p.bytes() > maxOvertaking || outdated[p.Agent]):
			waiting[p.orderKey()] = true
			continue
		case len(claimed) > 0 && (large || p.bytes() > room):
			return claimed
		}

		p.sending = true
		claimed = append(claimed, p)
		room -= p.bytes()
		if large || len(claimed) == maxRecords {
			break
		}
	}
	return claimed
}

// release ends the sending of some entries, of which the first few are settled.
func (b *backlog) release(claimed []*pending, settled int) {
	b.mu.Lock()
	defer b.mu.Unlock()

	for i, p := range claimed {
		p.sending, p.settled = false, i < settled
		if p.settled {
			b.memory -= p.memory()
			b.bytes -= p.bytes()
		}
	}
	b.queue = slices.DeleteFunc(b.queue, func(p *pending) bool { return p.settled })
	b.advanceLocked()

	signal(b.left)
	signal(b.arrived)
}

// unsent returns, by agent, the jobs from above whose returns are queued.
func (b *backlog) unsent() map[string][]string {
	b.mu.Lock()
	defer b.mu.Unlock()

	jids := map[string][]string{}
	for _, p := range b.queue {
		if p.Kind == jobs.KindReturn && p.Run == nil && len(jids[p.Agent]) < maxRecords {
			jids[p.Agent] = append(jids[p.Agent], string(p.JID))
		}
	}
	return jids
}
