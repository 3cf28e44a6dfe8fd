package controller

import (
	"context"
	"time"

	"github.com/brinemesh/brine/controller/internal/announce"
	"github.com/brinemesh/brine/internal/returner"
)

// returnerPatience is how long a controller that stops waits for its returners.
const returnerPatience = 5 * time.Second

// newReturners serves scheduled runners and the steps of orchestrations. Their options come from the settings.
func (c *controller) newReturners() *returner.Set {
	env := c.local.LoadingEnv()
	env.Events = announce.Sender{Ledger: c.ledger}
	return returner.New(returner.Options{Env: env, Timeout: c.settings.ReturnerTimeout, Lookup: c.custom.Returner})
}

func (c *controller) drainReturners(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), returnerPatience)
	defer cancel()
	c.returners.Wait(ctx)
}
