package jobs

import (
	"time"

	"github.com/brinemesh/brine/internal/protocol/bus"
)

// memory is the stored form of what a reader knows about repeats.
type memory struct {
	Swept   time.Time
	Sources []rememberedSource
}

type rememberedSource struct {
	_               struct{} `cbor:",toarray"`
	Agent, Instance string
	Heard           time.Time
	Spans           [][2]uint64
}

// Position returns the last position that the reader has read, or 0 if it has read nothing.
func (r *Reader) Position() uint64 { return r.position }

// Memory returns what the reader knows of the entries up to its Position. With
// it, a reader that starts there drops the same repeats, even in another process.
func (r *Reader) Memory() []byte {
	m := memory{Swept: r.firsts.swept}
	for from, seen := range r.firsts.sources {
		remembered := rememberedSource{Agent: from.agent, Instance: from.instance, Heard: seen.heard}
		for _, s := range seen.spans {
			remembered.Spans = append(remembered.Spans, [2]uint64{s.first, s.last})
		}
		m.Sources = append(m.Sources, remembered)
	}
	return bus.Encode(m)
}

// Recall gives a reader that has read nothing the Memory of another.
func (r *Reader) Recall(stored []byte) error {
	m, err := bus.Decode[memory](stored)
	if err != nil {
		return err
	}

	r.firsts = firsts{swept: m.Swept, sources: make(map[source]*numbers, len(m.Sources))}
	for _, remembered := range m.Sources {
		seen := &numbers{heard: remembered.Heard}
		for _, s := range remembered.Spans {
			seen.spans = append(seen.spans, span{s[0], s[1]})
		}
		r.firsts.sources[source{remembered.Agent, remembered.Instance}] = seen
	}
	return nil
}
