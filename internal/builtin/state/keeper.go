package state

import (
	"context"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// Keeper stores a run as it goes, so that another process can carry it on.
type Keeper interface {
	// Plan returns the low data that an earlier process compiled, if one did.
	Plan() (lowstate []*value.Dict, stored bool)
	// Run takes the place of the engine's own.
	Run(engine state.Engine, caller *function.Call, lowstate []*value.Dict) state.Outcome
}

type keeperKey struct{}

// WithKeeper returns a context in which the next state run is the keeper's.
// Such a run neither waits for others nor holds them up.
func WithKeeper(ctx context.Context, keeper Keeper) context.Context {
	ctx = context.WithValue(ctx, holdingKey{}, true)
	return context.WithValue(ctx, keeperKey{}, keeper)
}

// takeKeeper hides the keeper from the runs that this one's states may start.
func takeKeeper(c *function.Call) Keeper {
	keeper, ok := c.Ctx.Value(keeperKey{}).(Keeper)
	if ok {
		c.Ctx = context.WithValue(c.Ctx, keeperKey{}, nil)
	}
	return keeper
}

// resumeOr carries on with the keeper's stored plan, if there is one, so that nothing is compiled twice.
func (s *session) resumeOr(start func() (value.Value, error)) (value.Value, error) {
	if s.keeper != nil {
		if lowstate, stored := s.keeper.Plan(); stored {
			return s.run(lowstate), nil
		}
	}
	return start()
}

func (s *session) runEngine(lowstate []*value.Dict) state.Outcome {
	if s.keeper != nil {
		return s.keeper.Run(s.engine, s.call, lowstate)
	}
	return s.engine.Run(s.call, lowstate)
}
