package agent

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/brinemesh/brine/agent/internal/executor"
	"github.com/brinemesh/brine/agent/internal/remote"
	"github.com/brinemesh/brine/agent/internal/runner"
	"github.com/brinemesh/brine/internal/builtin/mine"
	"github.com/brinemesh/brine/internal/builtin/state"
	"github.com/brinemesh/brine/internal/daemon/beside"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/files/gitfs"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/sls/pillar"
	"github.com/brinemesh/brine/internal/sls/tops"
	"github.com/brinemesh/brine/targeting"
)

const (
	pillarRefreshedTag = "/salt/minion/minion_pillar_refresh_complete"
	// contentOutage lets the daemon's jobs outlast a failover, or a controller's restart.
	contentOutage = 45 * time.Second
)

// content is where an instance gets files, pillar and the mine.
type content struct {
	files  *fileserver.Client
	pillar pillar.Compiler
	mine   function.Mine
	tops   tops.Source
}

// setContent reads and compiles nothing yet.
func (in *instance) setContent(c content) {
	in.content, in.pillar = c, pillar.NewStore(in.settings, in.visibleGrains(), c.pillar, in.log)
}

// useLocalContent makes the instance masterless: it serves itself from its own roots.
func (in *instance) useLocalContent() error {
	// Only the daemon fetches git remotes as time goes by.
	options := gitfs.Options{Log: in.log, FetchFirst: in.env.Settings.Program == config.CallProgram}
	trees, err := gitfs.Open(&in.settings.Common, options)
	if err != nil {
		return err
	}

	in.localTrees = trees
	in.setOpt("file_client", value.Str("local"))
	in.setContent(content{
		files:  fileserver.NewClient(in.localTrees.States, ""),
		pillar: &pillar.Local{Tree: fileserver.NewClient(in.localTrees.Pillar, ""), Env: in.env},
		mine:   mine.Local{Env: in.env},
		tops:   tops.Resolve,
	})
	return nil
}

// useRemoteContent needs the uplink. outage is how long a request waits for a controller.
func (in *instance) useRemoteContent(outage time.Duration) error {
	client := &remote.Client{Link: in.uplink.Link, Outage: outage}
	served := content{
		files:  fileserver.NewClient(client, filepath.Join(in.settings.CacheDir, "content")),
		pillar: client, mine: client, tops: client.Tops,
	}

	if in.settings.FileClient == "local" { // with use_master_when_local
		if err := in.useLocalContent(); err != nil {
			return err
		}
		served.files, served.tops = in.content.files, in.content.tops
	}

	in.setContent(served)
	return nil
}

// nameProgram sets what formulas read to tell the daemon from a call: "salt-minion" or "salt-call".
func (in *instance) nameProgram(saltName string) {
	if in.device != nil && saltName == "salt-minion" {
		saltName = "salt-proxy"
	}
	in.setOpt("__cli", value.Str(saltName))
	in.setOpt("__role", value.Str(config.AgentRole))
}

// prepareFor comes before each function of a job, and may rule it out.
func (d *service) prepareFor(ctx context.Context, function string) error {
	if d.settings.GrainsRefreshPreExec {
		if err := d.grains.Refresh(ctx); err != nil {
			return fmt.Errorf("grains_refresh_pre_exec is set, and the grains cannot be refreshed: %w", err)
		}
	}
	return d.checkBlackout(ctx, function)
}

// checkBlackout waits for the first pillar, so that a restart does not lift a blackout.
func (d *service) checkBlackout(ctx context.Context, function string) error {
	var held *value.Dict
	if d.pillar != nil && function != "saltutil.refresh_pillar" {
		var err error
		held, err = d.pillar.Current(remote.OutsideJob(ctx))
		if err != nil && !d.passesWithoutPillar(function, err) {
			return fmt.Errorf("the agent has no pillar yet, which could declare a blackout: %w", err)
		}
		if err := d.device.await(ctx); err != nil {
			return err
		}
	}
	return pillar.CheckBlackout(function, held, d.grains.All())
}

// passesWithoutPillar lets a function that only reads run while the controllers refuse the pillar,
// as they do when they disagree on it. If the function needs the pillar, it fails for that reason.
func (d *service) passesWithoutPillar(name string, refusal error) bool {
	function, err := d.env.Functions.Peek(name)
	return err == nil && function.ReadOnly && bus.CodeOf(refusal) == bus.Refused
}

// runBackgroundWork does what needs files or pillar, from when they can first be had until ctx ends.
func (d *service) runBackgroundWork(ctx context.Context, loops *sync.WaitGroup) {
	if !d.masterless() {
		select {
		case <-d.accepted:
		case <-ctx.Done():
			return
		}
	}
	if d.device != nil {
		d.keepDevice(ctx, loops)
	}

	// A Salt minion on the same settings applies them itself, so they wait until it has gone.
	if d.salt.Active() {
		loops.Go(func() {
			if beside.Await(ctx, d.salt.Active) {
				d.applyStartupStates()
			}
		})
	} else {
		d.applyStartupStates()
	}
	if _, err := d.pillar.Current(ctx); err != nil && ctx.Err() == nil {
		d.log.Warn().Err(err).Msg("the agent has no pillar yet")
	}
	d.scheduler.Wake()
	d.keepMine(ctx)
}

func (d *service) applyStartupStates() {
	fun, args := state.Startup(d.env.Settings)
	if fun == "" {
		return
	}

	call := jobs.Call{Function: fun}
	call.Args, _, _ = function.EncodeArguments[jobs.Value](args, nil) // the settings are plain data
	d.runner.Start(jobs.Request{
		Target: targeting.Target{Expr: d.settings.ID}, Calls: []jobs.Call{call},
		User: "root", Trigger: "startup_states", Returners: d.settings.ExtJobCache,
	}, runner.StartOptions{})
}

func (in *instance) masterless() bool {
	return in.settings.FileClient == "local" && !in.settings.UseMasterWhenLocal || in.settings.MasterType == "disable"
}

// whyUnconnected names the setting that keeps the daemon from the controllers, if one does.
// As in Salt, an agent that serves itself still takes jobs from a controller on its own machine.
func (d *service) whyUnconnected() string {
	elsewhere := func(master string) bool {
		address, _ := bus.HostPort(master, d.settings.MasterPort)
		host, _, _ := net.SplitHostPort(address)
		return host != "localhost" && !net.ParseIP(host).IsLoopback()
	}

	switch {
	case d.settings.MasterType == "disable":
		return "master_type is disable"
	case d.masterless() && (!d.settings.MasterSet || slices.ContainsFunc(d.settings.Masters, elsewhere)):
		return "file_client is local, without use_master_when_local"
	}
	return ""
}

// announcePillar fires Salt's event for a new pillar in memory, and has the beacons follow it.
func (d *service) announcePillar(context.Context, *value.Dict) {
	if entry, err := d.event(pillarRefreshedTag, value.NewDict().Set("complete", value.True), nil); err == nil {
		d.outbox.PutInMemory(entry)
	}
	d.beacons.Sync()
	d.device.wake()
	d.scheduler.Wake()
}

// keepMine publishes the mine_functions now and at every mine_interval, until ctx ends.
func (d *service) keepMine(ctx context.Context) {
	if !d.settings.MineEnabled {
		return
	}

	update := func() {
		if d.settings.MineReturnJob {
			d.startMineJob()
		} else if err := d.updateMine(ctx); err != nil && ctx.Err() == nil {
			d.log.Warn().Err(err).Msg("the mine was not updated")
		}
	}
	update()
	every(ctx, d.settings.MineInterval, update)
}

// updateMine is no job, and is not reported. But it runs whatever the site has named, so it gets a worker.
func (d *service) updateMine(ctx context.Context) error {
	const fun = "mine.update"
	if err := d.checkBlackout(ctx, fun); err != nil {
		return err
	}

	chain := &executor.Chain{Env: d.env, Job: &function.Job{}}
	defer chain.Close()

	// Most agents have nothing to run, and start no process to learn that.
	names := func(source *value.Dict) bool { return value.Truth(source.At("mine_functions")) }
	held := d.pillar.Held()
	controllerSettings, _ := held.At("master").(*value.Dict)
	if slices.ContainsFunc([]*value.Dict{d.env.Settings.Opts, d.grains.All(), held, controllerSettings}, names) {
		chain.Workers = d.workers
	}
	return chain.Direct(ctx, fun, nil, nil).Err
}
