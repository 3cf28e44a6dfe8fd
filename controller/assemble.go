package controller

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/nats-io/nats.go"

	"github.com/brinemesh/brine/controller/internal/access"
	"github.com/brinemesh/brine/controller/internal/announce"
	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/controller/internal/content"
	"github.com/brinemesh/brine/controller/internal/custom"
	"github.com/brinemesh/brine/controller/internal/dispatch"
	"github.com/brinemesh/brine/controller/internal/fleet"
	"github.com/brinemesh/brine/controller/internal/history"
	"github.com/brinemesh/brine/controller/internal/intake"
	"github.com/brinemesh/brine/controller/internal/keys"
	"github.com/brinemesh/brine/controller/internal/node"
	"github.com/brinemesh/brine/controller/internal/orchestrate"
	"github.com/brinemesh/brine/controller/internal/reactor"
	"github.com/brinemesh/brine/controller/internal/runners"
	"github.com/brinemesh/brine/controller/internal/site"
	"github.com/brinemesh/brine/controller/internal/wheel"
	"github.com/brinemesh/brine/controller/internal/work"
	"github.com/brinemesh/brine/internal/builtin"
	"github.com/brinemesh/brine/internal/daemon/beside"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/files/trees"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/targeting"
)

// assemble builds the controller's parts, each from those before it. It starts nothing.
//
// No part is changed once it is built. Where one calls back into a later one, as the keys ask the fleet for an id's
// site, it is given a function that looks that part up in c when it is called.
func (c *controller) assemble() error {
	for _, step := range []func() error{c.assembleStore, c.assembleAccess, c.assembleFleet, c.assembleJobs} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// assembleStore builds what needs nothing but the store.
func (c *controller) assembleStore() (err error) {
	n := c.node
	c.control, err = bus.NewControl(n.Store)
	if err != nil {
		return err
	}
	store := c.control.Store
	if err := n.AttachAudit(store, c.isAlone); err != nil {
		return err
	}

	c.ledger = jobs.NewLedgerWith(store, jobs.LedgerOptions{Discards: c.discards(), Now: clock.Now})
	c.client = jobs.NewClient(c.control)
	c.events = announce.New(c.ledger, c.log)

	c.leases = bus.NewLeases(store, n.Name, n.Mode == node.External, c.describe)
	c.work = work.NewManager(store, n.Name, c.leases, c.log)
	c.clocks = c.newClockWatch()
	c.salt = beside.Watch(&c.settings.Common, "", c.log)

	c.diskQuota = history.NewDiskQuota(store, uint64(c.settings.HistoryMaxBytes), n.StoreDir(), n.Mode == node.Clustered)
	c.summaries = history.NewSummaries(store, c.ledger)
	c.index, err = history.OpenIndex(filepath.Join(c.settings.DataDir, "index.db"), store, c.ledger, c.summaries, c.log)
	return err
}

// assembleAccess builds what lets users, agents and syndics in.
func (c *controller) assembleAccess() (err error) {
	store := c.control.Store
	c.gate, err = access.New(access.Options{
		Settings: c.settings, Store: store, Ledger: c.ledger, System: c.system, Events: c.events, Log: c.log,
		Refused: c.meters.countDenial,
	})
	if err != nil {
		return err
	}

	for _, conn := range []*nats.Conn{c.node.Store, c.node.Users} {
		hub, err := bus.NewUserHub(conn)
		if err != nil {
			return err
		}
		c.userHubs = append(c.userHubs, hub)
	}

	c.keys = keys.New(keys.Options{
		Settings: c.settings, Store: store, System: c.system, Events: c.events, Log: c.log,
		Forget: c.forget,
		SiteOf: func(id string) string { return c.fleet.SiteOf(id) },
	})

	c.hub, err = bus.NewAgentHub(c.node.Agents, func(id string) bool { return !site.Is(id) && c.keys.Accepted(id) })
	if err != nil {
		return err
	}
	c.siteHub, err = bus.NewAgentHub(c.node.Agents, func(id string) bool { return site.Is(id) && c.keys.Accepted(id) })
	return err
}

// assembleFleet builds what knows the agents, serves them and takes what they send.
func (c *controller) assembleFleet() error {
	store := c.control.Store
	c.fleet = fleet.New(fleet.Options{
		Settings: c.settings, Store: store, Hub: c.hub, Keys: c.keys, Events: c.events, Log: c.log,
		Pillars: func(ctx context.Context, ids []string) (map[string]*targeting.Data, error) {
			return c.content.PillarsOf(ctx, ids)
		},
		CheckNodegroups: func(ctx context.Context, target targeting.Target) error {
			return c.content.Versions.CheckNodegroups(ctx, target)
		},
	})

	own, err := trees.Local(c.settings, c.log)
	if err != nil {
		return err
	}
	c.content = content.New(content.Options{
		Settings: c.settings, Store: store, Fleet: c.fleet, Own: own, Versions: c.newVersions(own), Log: c.log,
		Env: func() *function.Env { return c.envs.templates },
	})

	c.intake = intake.New(intake.Options{
		Ledger: c.ledger, Blobs: store.Blobs, Hub: c.hub, DiskQuota: c.diskQuota,
		EventRate: c.settings.AgentEventRate, Log: c.log,
		OnVerdicts: c.meters.countVerdicts,
	})
	return nil
}

// assembleJobs builds what starts jobs, and what runs them on the controller.
func (c *controller) assembleJobs() (err error) {
	name, store := c.node.Name, c.control.Store
	c.envs.wheel = c.newRunnerEnv(wheel.Registry(c.keys, c.fleet, c.node.Pins), nil)

	c.dispatch = dispatch.New(dispatch.Options{
		Name: name, LostAfter: c.settings.LostAfter, Returners: c.settings.ExtJobCache, Log: c.log,
		Gate: c.gate, Ledger: c.ledger, Hub: c.hub, Fleet: c.fleet, Work: c.work, DiskQuota: c.diskQuota,
		Summaries:  c.summaries,
		FixVersion: c.content.Versions.Fix,
		Wheel:      c.envs.wheel,
		Runners:    func() *function.Env { return c.envs.runners },
		Returned:   func(job *jobs.Job, result jobs.Result) { c.returners.Submit(job, result) },
		Ended:      c.meters.jobEnded,
		Refused:    c.jobRefused,
	})
	c.orchestrator = orchestrate.New(orchestrate.Options{
		ID: cmp.Or(c.settings.ID, name+"_master"), Settings: c.settings, Log: c.log,
		Store: store, Ledger: c.ledger, Client: c.client, Dispatch: c.dispatch, Content: c.content,
		Returners: func() function.Returners { return c.returners },
	})

	c.custom = custom.New(c.orchestrator)
	c.envs.templates = c.newTemplateEnv()
	c.returners = c.newReturners()
	c.forwarder = c.newForwarder()

	c.reactor, err = reactor.New(reactor.Options{
		Name: name, Setting: c.settings.Reactor, Store: store, Ledger: c.ledger, Leases: c.leases, Log: c.log,
		Env: c.orchestrator.Env, Submit: c.dispatch.Submit, BesideSalt: c.besideSalt,
	})
	if err != nil {
		return err
	}

	c.envs.runners = c.newRunnerEnv(c.builtInRunners(c.envs.wheel.Functions).With(c.custom.Runners()), c.orchestrator)
	return nil
}

// environments holds the function.Env of each of a controller's roles.
type environments struct {
	// templates runs execution functions. Package content adds the files and the pillar of one agent or job to a copy.
	templates      *function.Env
	runners, wheel *function.Env
}

func (c *controller) newTemplateEnv() *function.Env {
	return function.NewEnv(function.Env{
		Settings: config.SettingsOf(c.settings.Opts), CacheDir: c.settings.CacheDir, Log: c.log,
		Functions:  builtin.Functions().With(c.custom.Functions()),
		Extensions: c.custom.Set,
		Controller: c.orchestrator,
	})
}

// newRunnerEnv returns the environment of runners. With a nil starter it is that of wheel functions, which start no
// jobs.
func (c *controller) newRunnerEnv(functions *function.Registry, starter function.Controller) *function.Env {
	return function.NewEnv(function.Env{
		ID: c.node.Name + "_master", Settings: config.SettingsOf(c.settings.Opts), Log: c.log, Functions: functions, Controller: starter,
	})
}

func (c *controller) builtInRunners(wheelFunctions *function.Registry) *function.Registry {
	parts := &runners.Runners{
		Settings: c.settings, Gate: c.gate, Client: c.client, Ledger: c.ledger, Index: c.index, Fleet: c.fleet,
		Keys: c.keys, Work: c.work, Content: c.content, Fetch: c.fetchEverywhere,
	}
	return parts.Registry(
		c.orchestrator.Runners(), c.reactor.Runners(), c.custom.SyncRunners(), runners.Docs(wheelFunctions))
}
