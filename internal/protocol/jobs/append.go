package jobs

import (
	"context"

	"github.com/brinemesh/brine/internal/protocol/bus"
)

// write is one call of Append.
type write struct {
	entries []Entry
	err     error
	done    chan struct{}
}

// pack is the entries that go into one message.
type pack struct {
	subject string
	entries []*Entry
	size    int
	writes  []*write
}

// Append stores entries, and returns once they are on disk. Calls that arrive
// during a write share the next one, so a thousand returns cost a few syncs.
//
// It stamps the entries in place. After an error some may be stored; passing the
// same slice again is safe, since readers drop the repeats.
func (l *Ledger) Append(ctx context.Context, entries []Entry) error {
	for i := range entries {
		if err := l.markTransient(ctx, &entries[i]); err != nil {
			return err
		}
		if err := l.spill(ctx, &entries[i]); err != nil {
			return err
		}
	}

	// An entry that is stamped already is a repeat, and keeps its number so that readers can drop it.
	now := l.Now()
	l.mu.Lock()
	for i := range entries {
		if entries[i].Instance == "" {
			l.lastSeq++
			entries[i].Instance, entries[i].Seq = ownPrefix+l.instance, l.lastSeq
		}
		entries[i].Time = now
	}

	// The entries are copied, since the caller may give up and reuse them while the write is still queued.
	w := &write{entries: append([]Entry(nil), entries...), done: make(chan struct{})}
	l.queued = append(l.queued, w)
	if !l.writing {
		l.writing = true
		go l.writeQueued()
	}
	l.mu.Unlock()

	select {
	case <-w.done:
		return w.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// AppendWithRetry is Append, repeated for as long as the store may only be changing its leader.
func (l *Ledger) AppendWithRetry(ctx context.Context, entries []Entry) error {
	return retryThroughElection(ctx, func() error { return l.Append(ctx, entries) })
}

// writeQueued ends when the queue is empty.
func (l *Ledger) writeQueued() {
	for {
		l.mu.Lock()
		writes := l.queued
		l.queued, l.writing = nil, len(writes) > 0
		l.mu.Unlock()
		if len(writes) == 0 {
			return
		}

		packs := packed(writes)
		messages := make([]bus.Message, len(packs))
		for i, p := range packs {
			messages[i] = bus.Message{Subject: p.subject, Data: bus.Encode(p.entries)}
		}

		// The write is shared, so no caller's context may end it.
		for i, err := range l.store.Log.Append(context.Background(), messages) {
			for _, w := range packs[i].writes {
				if err != nil {
					w.err = err
				}
			}
		}

		for _, w := range writes {
			close(w.done)
		}
	}
}

// packed groups entries by subject, and keeps those of each write in order.
func packed(writes []*write) []*pack {
	var packs []*pack
	open := map[string]int{}
	for _, w := range writes {
		previous := -1
		for at := range w.entries {
			entry := &w.entries[at]
			subject, size := entry.subject(), entry.sizeBound()

			// An open pack that lies before this write's previous one would put its entries out of order.
			i, ok := open[subject]
			if !ok || i < previous || packs[i].size+size > bus.ChunkSize {
				i, open[subject] = len(packs), len(packs)
				packs = append(packs, &pack{subject: subject})
			}

			p := packs[i]
			p.entries, p.size = append(p.entries, entry), p.size+size
			if i != previous {
				p.writes = append(p.writes, w)
			}
			previous = i
		}
	}

	return packs
}
