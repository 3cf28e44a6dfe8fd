package agent

import (
	"context"
	"fmt"

	"github.com/brinemesh/brine/internal/fileserver"
	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/modules/mine"
	"github.com/brinemesh/brine/internal/pillar"
	"github.com/brinemesh/brine/internal/value"
)

// content is where an instance gets files, pillar and the mine.
type content struct {
	files  *fileserver.Client
	pillar pillar.Compiler
	mine   module.Mine
}

// setContent needs the grains to be set. It reads and compiles nothing yet.
func (in *instance) setContent(c content) {
	in.pillar = pillar.NewStore(in.settings, in.grains, c.pillar, in.log)
	in.env.Files, in.env.Pillar, in.env.Mine, in.env.CacheDir = c.files, in.pillar, c.mine, in.settings.CacheDir
}

// useLocalContent makes the instance masterless: it serves itself from its own roots.
func (in *instance) useLocalContent() error {
	states, err := fileserver.NewServer(fileserver.StateOptions(&in.settings.Common))
	if err != nil {
		return err
	}
	pillars, err := fileserver.NewServer(fileserver.PillarOptions(&in.settings.Common))
	if err != nil {
		return err
	}
	in.env.Opts.Set("file_client", value.Str("local"))
	in.setContent(content{
		files:  fileserver.NewClient(states, ""),
		pillar: &pillar.Local{Tree: fileserver.NewClient(pillars, ""), Env: in.env},
		mine:   mine.Local{Env: in.env},
	})
	return nil
}

// nameProgram sets what formulas read to tell the daemon from a call: "salt-minion" or "salt-call".
func (in *instance) nameProgram(saltName string) {
	in.env.Opts.Set("__cli", value.Str(saltName)).Set("__role", value.Str("minion"))
}

// checkBlackout waits for the first pillar, so that a restart does not lift a blackout.
func (d *service) checkBlackout(ctx context.Context, function string) error {
	var held *value.Dict
	if d.pillar != nil && function != "saltutil.refresh_pillar" {
		var err error
		if held, err = d.pillar.Current(ctx); err != nil {
			return fmt.Errorf("the agent has no pillar yet, which could declare a blackout: %w", err)
		}
	}
	return pillar.CheckBlackout(function, held, d.grains.All())
}

// keepMine publishes the mine_functions now and at every mine_interval, until ctx ends.
func (d *service) keepMine(ctx context.Context) {
	if !d.settings.MineEnabled || d.env.Mine == nil {
		return
	}
	update := func() {
		err := d.checkBlackout(ctx, "mine.update")
		if err == nil {
			err = module.Execute(ctx, d.env, &module.Job{}, "mine.update", nil, nil).Err
		}
		if err != nil && ctx.Err() == nil {
			d.log.Warn().Err(err).Msg("the mine was not updated")
		}
	}
	update()
	every(ctx, d.settings.MineInterval, update)
}
