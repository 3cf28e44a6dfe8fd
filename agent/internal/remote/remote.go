// Package remote gets an agent's files, pillar and mine from the controllers.
package remote

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/internal/fileserver"
	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/trees"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/targeting"
)

const (
	// An attempt is short at first, to get past a frozen controller, and grows for a slow pillar.
	firstAttempt = 8 * time.Second
	// patience outlasts pillar.TimeLimit after the shorter attempts.
	patience   = 5 * time.Minute
	retryPause = 200 * time.Millisecond
)

// Mesh is a fileserver.Source, a pillar.Compiler and a module.Mine. It is safe for concurrent use.
type Mesh struct {
	// Link returns the current link, or why there is none.
	Link func(context.Context) (*bus.AgentLink, error)
	// Outage is how long a request waits while no controller is in reach or in service.
	Outage time.Duration
}

func ask[Request, Reply any](ctx context.Context, m *Mesh, op bus.BulkOp[Request, Reply], request Request) (reply Reply, err error) {
	began, attempt := time.Now(), firstAttempt
	for outageEnds := began.Add(m.Outage); ; {
		var link *bus.AgentLink
		if link, err = m.Link(ctx); err == nil {
			reply, err = op.Call(ctx, link, attempt, request)
		}
		if errors.Is(err, context.DeadlineExceeded) {
			attempt, outageEnds = 2*attempt, time.Now().Add(m.Outage)
		}
		code := bus.CodeOf(err)
		if code != bus.Unavailable && code != bus.Unknown || time.Now().After(outageEnds) || time.Since(began) > patience {
			return reply, err
		}
		if !bus.Pause(ctx, retryPause) {
			return reply, context.Cause(ctx)
		}
	}
}

// Content implements fileserver.Source.
func (m *Mesh) Content(ctx context.Context, hash string, offset int64, limit int) ([]byte, error) {
	data, err := ask(ctx, m, trees.OpContent, trees.ContentRequest{Hash: hash, Offset: offset, Limit: limit})
	if bus.CodeOf(err) == bus.NotFound {
		err = fileserver.ErrChanged
	}
	return data, err
}

// Put implements module.Mine.
func (m *Mesh) Put(ctx context.Context, entries map[string]module.MineEntry, replace bool) error {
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
	_, err := ask(ctx, m, trees.OpMinePut, change)
	return err
}

// Delete implements module.Mine.
func (m *Mesh) Delete(ctx context.Context, name string) error {
	_, err := ask(ctx, m, trees.OpMinePut, trees.MineChange{Delete: []string{name}})
	return err
}

// Get implements module.Mine.
func (m *Mesh) Get(ctx context.Context, target targeting.Target, names []string) (*value.Dict, error) {
	data, err := ask(ctx, m, trees.OpMineGet, trees.MineQuery{Target: target, Names: names})
	if err != nil {
		return nil, err
	}
	return value.DecodeCBORDict(data)
}
