package jobs

import (
	"time"

	"github.com/brinemesh/brine/internal/protocol/bus"
)

// readerSnapshot is the stored form of what a reader knows about repeats.
type readerSnapshot struct {
	Swept   time.Time
	Sources []sourceSnapshot
}

type sourceSnapshot struct {
	_               struct{} `cbor:",toarray"`
	Agent, Instance string
	Heard           time.Time
	Spans           [][2]uint64
}

// Position returns the last position that the reader has read, or 0 if it has read nothing.
func (r *Reader) Position() uint64 { return r.position }

// Snapshot returns what the reader knows of the entries up to its Position. With
// it, a reader that starts there drops the same repeats, even in another process.
func (r *Reader) Snapshot() []byte {
	m := readerSnapshot{Swept: r.dedup.swept}
	for from, seen := range r.dedup.sources {
		remembered := sourceSnapshot{Agent: from.agent, Instance: from.instance, Heard: seen.heard}
		for _, s := range seen.spans {
			remembered.Spans = append(remembered.Spans, [2]uint64{s.first, s.last})
		}
		m.Sources = append(m.Sources, remembered)
	}
	return bus.Encode(m)
}

// Restore gives a reader that has read nothing the Snapshot of another.
func (r *Reader) Restore(stored []byte) error {
	m, err := bus.Decode[readerSnapshot](stored)
	if err != nil {
		return err
	}

	r.dedup = deduplicator{swept: m.Swept, sources: make(map[source]*seqSet, len(m.Sources))}
	for _, remembered := range m.Sources {
		seen := &seqSet{heard: remembered.Heard}
		for _, s := range remembered.Spans {
			seen.spans = append(seen.spans, span{s[0], s[1]})
		}
		r.dedup.sources[source{remembered.Agent, remembered.Instance}] = seen
	}
	return nil
}
