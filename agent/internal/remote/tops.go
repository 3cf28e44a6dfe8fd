package remote

import (
	"fmt"

	"github.com/brinemesh/brine/internal/files/trees"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

// Tops serves function.Env.Tops.
func (r *Client) Tops(c *function.Call) (*value.Dict, error) {
	grains, err := value.EncodeCBOR(c.Grains())
	if err != nil {
		return nil, err
	}
	saltenv := c.Env.Settings.Saltenv
	pillarenv := c.Env.Settings.Pillarenv

	request := trees.TopsRequest{Grains: grains, Saltenv: saltenv, Pillarenv: pillarenv}
	request.Version, request.Reader = pinOf(c.Ctx).current()
	data, err := ask(c.Ctx, r, trees.OpTops, request)
	if bus.CodeOf(err) == bus.Unavailable {
		return nil, fmt.Errorf("master_tops: %w (if the controllers are older than this agent, upgrade them)", err)
	}
	if err != nil {
		return nil, fmt.Errorf("master_tops: %w", err)
	}
	return value.DecodeCBORDict(data)
}
