package agent

import (
	"cmp"
	"context"

	"github.com/brinemesh/brine/agent/internal/runner"
	"github.com/brinemesh/brine/agent/internal/scheduler"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/sls/pillar"
)

func (d *service) openScheduler(ctx context.Context, store *scheduler.Store) {
	held := func() *value.Dict { return d.pillar.Held() }

	// Unlike a controller's job, a scheduled one cannot wait for a first pillar.
	// The last one that was kept declares any blackout.
	permit := func(_ context.Context, function string) error {
		return pillar.CheckBlackout(function, cmp.Or(held(), d.scheduler.Pillar()), d.grains.All())
	}

	d.scheduler = scheduler.New(ctx, store, scheduler.Options{
		HeldPillar: held, BesideSalt: d.salt.Active,
		Start: func(request jobs.Request, reported bool) {
			d.runner.Start(request, runner.StartOptions{Unreported: !reported, Permit: permit})
		},
	})
}
