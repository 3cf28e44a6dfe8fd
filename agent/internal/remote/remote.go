// Package remote gets an agent's files, pillar and mine from the controllers.
package remote

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/files/trees"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/targeting"
)

const (
	// firstAttempt is how long an attempt may make no progress, which gets past a frozen controller.
	// It doubles for a busy one.
	firstAttempt = 8 * time.Second
	// stallTimeout is how long a request may bring no data. It outlasts pillar.TimeLimit.
	stallTimeout = 5 * time.Minute
	// breakOutage is the least that a transfer which broke off waits to go on.
	breakOutage = 15 * time.Second
	retryPause  = 200 * time.Millisecond
)

// Client is a fileserver.Source, a pillar.Compiler and a function.Mine. It is safe for concurrent use.
type Client struct {
	// Link returns the current link, or why there is none.
	Link func(context.Context) (*bus.AgentLink, error)
	// Outage is how long a request waits while no controller is in reach or in service.
	Outage time.Duration
}

func ask[Request, Reply any](
	ctx context.Context, r *Client, op bus.BulkOp[Request, Reply], request Request,
) (reply Reply, err error) {
	var partial bus.Partial
	err = r.withRetries(ctx, partial.Size, func(link *bus.AgentLink, timeout time.Duration) (err error) {
		reply, err = op.Resume(ctx, link, timeout, request, &partial)
		return err
	})
	return reply, err
}

// JobChunk returns a whole chunk of a job of size bytes, however many pieces and links that takes.
func (r *Client) JobChunk(ctx context.Context, chunk bus.Chunk, size int) ([]byte, error) {
	var data []byte
	take := func(piece []byte) error {
		data = append(data, piece...)
		return nil
	}

	end := min(chunk.Offset+bus.ChunkSize, size)
	err := r.withRetries(ctx, func() int { return len(data) }, func(link *bus.AgentLink, timeout time.Duration) error {
		return link.PullJob(ctx, timeout, chunk.Name, chunk.Offset+len(data), end, take)
	})
	return data, err
}

// withRetries repeats an attempt for as long as it may yet succeed. received says how
// many bytes have come so far: whenever that grows, the waiting starts afresh.
func (r *Client) withRetries(
	ctx context.Context, received func() int, attempt func(*bus.AgentLink, time.Duration) error,
) error {
	timeout, giveUp := firstAttempt, time.Now().Add(stallTimeout)
	var outageEnds time.Time
	for {
		before := received()
		link, err := r.Link(ctx)
		if err == nil {
			err = attempt(link, timeout)
		}

		now := time.Now()
		switch {
		case received() > before:
			timeout, giveUp, outageEnds = firstAttempt, now.Add(stallTimeout), now.Add(max(r.Outage, breakOutage))
		case errors.Is(err, context.DeadlineExceeded):
			timeout, outageEnds = 2*timeout, now.Add(r.Outage)
		case outageEnds.IsZero():
			outageEnds = now.Add(r.Outage)
		}

		code := bus.CodeOf(err)
		temporary := code == bus.Unavailable || code == bus.Unknown
		if !temporary || now.After(outageEnds) || now.After(giveUp) {
			return err
		}
		if !retry.Pause(ctx, retryPause) {
			return context.Cause(ctx)
		}
	}
}

// Content implements fileserver.Source.
func (r *Client) Content(ctx context.Context, hash string, offset int64, limit int) ([]byte, error) {
	data, err := ask(ctx, r, trees.OpContent, trees.ContentRequest{Hash: hash, Offset: offset, Limit: limit})
	if bus.CodeOf(err) == bus.NotFound {
		err = fileserver.ErrChanged
	}
	return data, err
}

// Put implements function.Mine.
func (r *Client) Put(ctx context.Context, entries map[string]function.MineEntry, replace bool) error {
	if len(entries) == 0 && !replace {
		return nil
	}
	change := trees.MineChange{Put: map[string]trees.MineEntry{}, Replace: replace}
	for name, entry := range entries {
		data, err := value.EncodeCBOR(entry.Data)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		change.Put[name] = trees.MineEntry{Data: data, Allow: entry.Allow}
	}
	_, err := ask(ctx, r, trees.OpMinePut, change)
	return err
}

// Delete implements function.Mine.
func (r *Client) Delete(ctx context.Context, name string) error {
	_, err := ask(ctx, r, trees.OpMinePut, trees.MineChange{Delete: []string{name}})
	return err
}

// Get implements function.Mine.
func (r *Client) Get(ctx context.Context, target targeting.Target, names []string) (*value.Dict, error) {
	data, err := ask(ctx, r, trees.OpMineGet, trees.MineQuery{Target: target, Names: names})
	if err != nil {
		return nil, err
	}
	return value.DecodeCBORDict(data)
}
