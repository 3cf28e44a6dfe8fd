package jobs

import (
	"context"
	"time"

	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

// The requests with which a user reads the ledger.
const (
	OpRead     bus.ControlOp[ReadQuery, Page]   = "ledger.read"
	OpReadBlob bus.ControlOp[BlobQuery, []byte] = "ledger.blob"
	OpBefore   bus.ControlOp[time.Time, uint64] = "ledger.before"
)

// ReadQuery asks for the messages after a position, of one job or with an empty id of all.
type ReadQuery struct {
	ID    ID     `json:"jid,omitempty"`
	After uint64 `json:"after"`
	// Wait is how long to wait for one. Zero reads what is stored, and One just its first message.
	Wait time.Duration `json:"wait,omitempty"`
	One  bool          `json:"one,omitempty"`
}

// Page holds messages, less the entries that the reader may not see.
type Page struct {
	Messages []bus.Message `json:"messages"`
	// After is where to go on, and More says that more was stored by then.
	After uint64 `json:"after"`
	More  bool   `json:"more,omitempty"`
}

// BlobQuery asks for a part of the data that the entry at a position keeps in a blob.
type BlobQuery struct {
	Position uint64 `json:"position"`
	Name     string `json:"name"`
	Offset   int    `json:"offset"`
}

// relayOrigin is the origin of a user.
type relayOrigin struct{ control *bus.Control }

func (r relayOrigin) follow(id ID, after uint64) (cursor, error) {
	return &relayCursor{r.control, ReadQuery{ID: id, After: after}}, nil
}

func (r relayOrigin) next(ctx context.Context, id ID, from uint64) (bus.Message, error) {
	page, err := OpRead.Call(ctx, r.control, ReadQuery{ID: id, After: max(from, 1) - 1, One: true})
	if err != nil || len(page.Messages) == 0 {
		return bus.Message{}, err
	}
	return page.Messages[0], nil
}

func (r relayOrigin) blob(ctx context.Context, e *Entry) (data []byte, err error) {
	for len(data) < e.Size {
		part, err := OpReadBlob.Call(ctx, r.control, BlobQuery{e.Position, e.Blob, len(data)})
		if err != nil || len(part) == 0 {
			return data, err
		}
		data = append(data, part...)
	}
	return data, nil
}

func (r relayOrigin) before(ctx context.Context, t time.Time) (uint64, error) {
	return OpBefore.Call(ctx, r.control, t)
}

type relayCursor struct {
	control *bus.Control
	query   ReadQuery
}

func (c *relayCursor) read(ctx context.Context, wait time.Duration) (Page, error) {
	c.query.Wait = wait
	page, err := OpRead.Call(ctx, c.control, c.query)
	if err == nil {
		c.query.After = page.After
	}
	return page, err
}

// Next waits out an outage, as a bus.Cursor does.
func (c *relayCursor) Next(ctx context.Context, wait time.Duration) ([]bus.Message, error) {
	page, err := c.read(ctx, max(wait, time.Millisecond))
	switch bus.CodeOf(err) {
	case bus.Unavailable, bus.Unknown, bus.NoQuorum:
		retry.Pause(ctx, min(wait, time.Second))
		return nil, context.Cause(ctx)
	}
	return page.Messages, err
}

func (c *relayCursor) CatchUp(ctx context.Context, take func(bus.Message) error) error {
	for {
		page, err := c.read(ctx, 0)
		for _, m := range page.Messages {
			if err := take(m); err != nil {
				return err
			}
		}

		if err != nil || !page.More {
			return err
		}
	}
}

func (*relayCursor) Close() {}
