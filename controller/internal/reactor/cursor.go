package reactor

import (
	"bytes"
	"cmp"
	"context"

	"github.com/brinemesh/brine/controller/internal/history"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

// cursor is all that the reactor's owner leaves to a successor.
type cursor struct {
	history.Cursor
	Owner string `json:"owner,omitempty"`
	// Read is the position up to which every file is done, except those in Lanes.
	Read  uint64              `json:"read"`
	Lanes map[string]progress `json:"lanes,omitempty"`
	// Snapshot is the reader's snapshot as of SnapshotAt, which no lane is behind. A successor reads on from there, so it
	// knows a resend for a repeat however long ago the first copy came.
	Snapshot   payload `json:"memory,omitzero"`
	SnapshotAt uint64  `json:"memory_at"`
}

// progress is how far one file has come.
type progress struct {
	// Next is the first place that has not been rendered.
	Next place `json:"next"`
	// Starts holds the jobs of the last render, which may not all be stored yet.
	Starts payload `json:"starts,omitzero"`
}

// place names an entry: one position of the ledger holds several.
type place struct {
	Position uint64 `json:"position"`
	Index    int    `json:"index"`
}

func (p place) before(other place) bool {
	return cmp.Or(cmp.Compare(p.Position, other.Position), cmp.Compare(p.Index, other.Index)) < 0
}

// payload is data in the cursor, or in a blob. A blob is younger than the
// position that the cursor keeps, so it outlasts any trimming.
type payload struct {
	Inline []byte `json:"inline,omitempty"`
	Blob   string `json:"blob,omitempty"`
}

// The most that one payload, and all together, take of the cursor's record.
const (
	maxInline      = 32 << 10
	maxInlineTotal = 256 << 10
)

func pack(ctx context.Context, blobs *bus.Blobs, data []byte, inline bool) (payload, error) {
	if inline {
		return payload{Inline: data}, nil
	}
	name, err := blobs.Put(ctx, bytes.NewReader(data))
	return payload{Blob: name}, err
}

func (p payload) empty() bool { return p.Blob == "" && len(p.Inline) == 0 }

func (p payload) open(ctx context.Context, blobs *bus.Blobs) ([]byte, error) {
	if p.Blob == "" {
		return p.Inline, nil
	}
	return blobs.Get(ctx, p.Blob)
}
