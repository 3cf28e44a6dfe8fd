package remote

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"

	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/internal/fileserver"
	"github.com/brinemesh/brine/internal/pillar"
	"github.com/brinemesh/brine/internal/trees"
	"github.com/brinemesh/brine/internal/value"
)

type pinKey struct{}

// OneVersion returns a context under which all files and pillars come from the
// published version that the first of them came from.
func OneVersion(ctx context.Context) context.Context {
	return context.WithValue(ctx, pinKey{}, new(atomic.Pointer[string]))
}

// versioned asks on the context's version, and fixes that if it has none yet.
func versioned(ctx context.Context, askOn func(version string) (trees.Versioned, error)) ([]byte, error) {
	pin, _ := ctx.Value(pinKey{}).(*atomic.Pointer[string])
	pin = cmp.Or(pin, new(atomic.Pointer[string]))
	for {
		reply, err := askOn(*cmp.Or(pin.Load(), new("")))
		if err != nil || pin.CompareAndSwap(nil, &reply.Version) || *pin.Load() == reply.Version {
			return reply.Data, err
		}
	}
}

// Manifest implements fileserver.Source.
func (m *Mesh) Manifest(ctx context.Context, held string) (*fileserver.Manifest, error) {
	data, err := versioned(ctx, func(version string) (trees.Versioned, error) {
		return ask(ctx, m, trees.OpManifest, trees.ManifestRequest{Version: version, Held: held})
	})
	if err != nil || data == nil {
		return nil, err
	}
	return bus.Decode[*fileserver.Manifest](data)
}

// Compile implements pillar.Compiler.
func (m *Mesh) Compile(ctx context.Context, request pillar.Request) (*value.Dict, error) {
	asked := trees.PillarRequest{Saltenv: request.Saltenv, Pillarenv: request.Pillarenv}
	var grainsErr, overrideErr error
	asked.Grains, grainsErr = value.EncodeCBOR(request.Grains)
	asked.Override, overrideErr = value.EncodeCBOR(request.Override)
	if err := cmp.Or(grainsErr, overrideErr); err != nil {
		return nil, err
	}
	data, err := versioned(ctx, func(version string) (trees.Versioned, error) {
		asked.Version = version
		return ask(ctx, m, trees.OpPillar, asked)
	})
	if err != nil {
		return nil, fmt.Errorf("the pillar cannot be fetched: %w", err)
	}
	return value.DecodeCBORDict(data)
}
