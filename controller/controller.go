// Package controller is the daemon that agents connect to and that operators send jobs through.
//
// All that controllers share is in JetStream, so any of them serves any agent
// and any command. A controller acts only while it holds its lease: the span of
// one call of serveTerm.
package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"

	"github.com/brinemesh/brine/controller/internal/access"
	"github.com/brinemesh/brine/controller/internal/announce"
	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/controller/internal/content"
	"github.com/brinemesh/brine/controller/internal/custom"
	"github.com/brinemesh/brine/controller/internal/dispatch"
	"github.com/brinemesh/brine/controller/internal/fleet"
	"github.com/brinemesh/brine/controller/internal/forward"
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
	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/daemon/beside"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/daemon/discovery"
	"github.com/brinemesh/brine/internal/files/trees"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/returner"
)

// Config says how to start a controller. The zero Config uses the usual settings folder.
type Config struct {
	// Dir is the folder that holds the master file.
	Dir string
	// Settings override those in the files. Each value is YAML.
	Settings map[string]string
	// Log takes the log lines. Nil means standard error.
	Log io.Writer
	// Ready, if not nil, is called once the controller first takes jobs, with the addresses that it gives agents.
	Ready func(addresses string)
	// User is whom a backup or a restore puts on record.
	User string
}

func (c Config) load() (*config.Controller, error) {
	return config.LoadController(config.Source{Dir: c.Dir, Overrides: c.Settings})
}

// Run runs a controller until ctx ends. Its unfinished work goes to the other
// controllers, or waits for its next start.
func Run(ctx context.Context, cfg Config) error {
	settings, err := cfg.load()
	if err != nil {
		return err
	}
	process, err := daemon.Start(&settings.Common, cfg.Log)
	if err != nil {
		return err
	}
	defer process.Close()
	meters := newMeters(settings.MetricsAddress)
	stopMetrics, err := meters.Serve(process.Log, meters.health, meters.read)
	if err != nil {
		return err
	}
	defer stopMetrics()
	if err = serveThroughFullDisks(ctx, settings, process.Log, meters, cfg.Ready); ctx.Err() != nil {
		return nil
	}
	return err
}

// controller holds the parts of a running controller.
type controller struct {
	settings *config.Controller
	log      zerolog.Logger
	ready    func(string)
	started  time.Time
	meters   *meters

	node      *node.Node
	control   *bus.Control
	system    bus.System
	hub       *bus.AgentHub
	siteHub   *bus.AgentHub
	leases    *bus.Leases
	ledger    *jobs.Ledger
	client    *jobs.Client
	events    *announce.Announcer
	gate      *access.Gate
	userHubs  []bus.UserHub
	keys      *keys.Keys
	fleet     *fleet.Fleet
	work      *work.Manager
	room      *history.Room
	summaries *history.Summaries
	index     *history.Index
	dispatch  *dispatch.Dispatcher
	intake    *intake.Intake
	reactor   *reactor.Reactor
	content   *content.Content
	custom    *custom.Code
	returners *returner.Set
	local     *orchestrate.Mesh
	salt      *beside.Hold
	forwarder *forward.Forwarder
	clocks    *clock.Watch

	// idleSince is nil during a term, and otherwise when the controller last had a quorum or started.
	idleSince atomic.Pointer[time.Time]
	welcome   atomic.Pointer[bus.Welcome]
	fullDisks fullDisks
	fetches   singleflight.Group
}

func serve(ctx context.Context, settings *config.Controller, log zerolog.Logger, meters *meters, ready func(string)) error {
	n, err := node.Start(ctx, settings, log)
	if err != nil {
		return err
	}
	defer n.Stop()
	c := &controller{settings: settings, log: log, ready: ready, started: time.Now(), meters: meters, node: n, system: bus.System{Conn: n.System}}
	c.idleSince.Store(new(time.Now()))
	if err := c.assemble(); err != nil {
		return err
	}
	meters.serving.Store(c)
	defer meters.serving.Store(nil)
	defer c.index.Close()
	defer c.custom.Close()
	defer c.drainReturners(ctx)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		select {
		case err := <-n.Failed():
			return err
		case err := <-n.Unwritable():
			return c.outlastFullDisk(ctx, err)
		case <-ctx.Done():
			return nil
		}
	})
	group.Go(func() error {
		n.FollowQuorum(ctx, func() bool { return bus.CodeOf(c.inService()) == bus.NoQuorum })
		return nil
	})
	group.Go(func() error { return c.watchStore(ctx) })
	group.Go(func() error {
		if err := c.open(ctx); err != nil {
			return err
		}
		if err := c.checkStore(ctx); err != nil {
			return err
		}
		if settings.Discovery != nil {
			group.Go(func() error { return discovery.Answer(ctx, settings.Discovery, settings.Interface, n.Addresses) })
		}
		group.Go(func() error { return c.keys.Run(ctx) })
		group.Go(func() error { return c.fleet.Run(ctx) })
		group.Go(func() error { return c.content.Mine.Run(ctx) })
		group.Go(func() error { c.followRemotes(ctx); return nil })
		group.Go(func() error { c.events.Run(ctx); return nil })
		group.Go(func() error { c.salt.Run(ctx); return nil })
		_ = c.clocks.Compare(ctx) // before any work is adopted; a chore tries again
		return c.leases.Hold(ctx, c.serveTerm)
	})
	return group.Wait()
}

func (c *controller) assemble() (err error) {
	n, settings, log := c.node, c.settings, c.log
	if c.control, err = bus.NewControl(n.Store); err != nil {
		return err
	}
	store := c.control.Store
	if err := n.AttachAudit(store, c.isAlone); err != nil {
		return err
	}
	c.ledger, c.client = jobs.NewLedger(store), jobs.NewClient(c.control)
	c.ledger.Discards, c.ledger.Now, c.clocks = c.discards(), clock.Now, c.newClockWatch()
	c.leases = bus.NewLeases(store, n.Name, n.Mode == node.External, c.describe)
	c.salt = beside.Watch(&settings.Common, "", log)
	c.events = announce.New(c.ledger, log)
	c.work = work.NewManager(store, n.Name, c.leases, log)
	c.room = history.NewRoom(store, uint64(settings.HistoryMaxBytes), n.StoreDir(), n.Mode == node.Clustered)
	c.summaries = history.NewSummaries(store, c.ledger)
	if c.gate, err = access.New(access.Options{Settings: settings, Store: store, Ledger: c.ledger, System: c.system, Events: c.events, Log: log}); err != nil {
		return err
	}
	for _, conn := range []*nats.Conn{n.Store, n.Users} {
		hub, err := bus.NewUserHub(conn)
		if err != nil {
			return err
		}
		c.userHubs = append(c.userHubs, hub)
	}
	c.keys = keys.New(keys.Options{
		Settings: settings, Store: store, System: c.system, Events: c.events, Log: log, Forget: c.forget,
		SiteOf: func(id string) string { return c.fleet.SiteOf(id) },
	})
	if c.hub, err = bus.NewAgentHub(n.Agents, func(id string) bool { return !site.Is(id) && c.keys.Accepted(id) }); err != nil {
		return err
	}
	if c.siteHub, err = bus.NewAgentHub(n.Agents, func(id string) bool { return site.Is(id) && c.keys.Accepted(id) }); err != nil {
		return err
	}
	c.fleet = fleet.New(fleet.Options{Settings: settings, Store: store, Hub: c.hub, Keys: c.keys, Events: c.events, Log: log})
	if c.content, err = content.New(settings, store, c.fleet, log); err != nil {
		return err
	}
	c.content.Versions = c.newVersions()
	c.fleet.Pillars = c.content.PillarsOf
	c.intake = intake.New(intake.Options{Ledger: c.ledger, Blobs: store.Blobs, Hub: c.hub, Room: c.room, EventRate: settings.AgentEventRate, Log: log})
	if c.index, err = history.OpenIndex(filepath.Join(settings.DataDir, "index.db"), store, c.ledger, c.summaries, log); err != nil {
		return err
	}
	mesh := &runners.Mesh{Settings: settings, Gate: c.gate, Client: c.client, Ledger: c.ledger, Index: c.index, Fleet: c.fleet, Keys: c.keys, Work: c.work, Content: c.content, Fetch: c.fetchEverywhere}
	c.local = &orchestrate.Mesh{ID: cmp.Or(settings.ID, n.Name+"_master"), Settings: settings, Store: store, Ledger: c.ledger, Client: c.client, Content: c.content, Log: log}
	c.custom = custom.New(c.local)
	c.returners = c.newReturners()
	c.local.Returners, c.forwarder = c.returners, c.newForwarder()
	c.reactor, err = reactor.New(reactor.Options{Name: n.Name, Setting: settings.Reactor, Store: store, Ledger: c.ledger, Leases: c.leases, Env: c.local.Env, BesideSalt: c.besideSalt, Log: log})
	if err != nil {
		return err
	}
	wheelFunctions := wheel.Registry(c.keys, c.fleet, n.Pins)
	c.dispatch = dispatch.New(dispatch.Options{
		FixVersion: c.content.Versions.Fix,
		Returners:  c.settings.ExtJobCache, Returned: c.returners.Offer,
		Name: n.Name, LostAfter: settings.LostAfter, Gate: c.gate, Ledger: c.ledger, Hub: c.hub, Fleet: c.fleet, Work: c.work, Room: c.room, Summaries: c.summaries, Log: log,
		Runners: &function.Env{ID: n.Name + "_master", Opts: settings.Opts, Functions: c.builtInRunners(mesh, wheelFunctions).With(c.custom.Runners()), Controller: c.local, Log: log},
		Wheel:   &function.Env{ID: n.Name + "_master", Opts: settings.Opts, Functions: wheelFunctions, Log: log},
	})
	c.dispatch.Ended, c.dispatch.Refused = c.meters.jobEnded, c.jobRefused
	c.intake.Judged, c.gate.Refused = c.meters.judged, c.meters.denied
	c.local.Dispatch = c.dispatch
	c.reactor.Submit = c.dispatch.Submit
	c.content.SetController(c.local)
	return nil
}

func (c *controller) builtInRunners(mesh *runners.Mesh, wheelFunctions *function.Registry) *function.Registry {
	return mesh.Registry(c.local.Runners(), c.reactor.Runners(), c.custom.SyncRunners(), runners.Docs(wheelFunctions))
}

// forget drops what the mesh holds about an agent whose key is gone.
func (c *controller) forget(ctx context.Context, id string) error {
	_, err := c.content.Mine.Put(ctx, id, trees.MineChange{Replace: true})
	return errors.Join(err, c.fleet.Forget(ctx, id))
}

// open starts to listen, and waits for the store. Until the first term, every request is told to try again.
func (c *controller) open(ctx context.Context) error {
	admit := func(applicant bus.Applicant) (bus.Admission, error) { return c.admit(ctx, applicant) }
	err := errors.Join(
		bus.ServeCallout(c.node.Callout, c.node.Issuers(), admit),
		c.node.Callout.Flush(),
		c.system.OnDisconnect(c.fleet.Disconnected),
		c.content.Versions.ServePeers(ctx),
		c.openDesk(ctx),
		c.node.WriteCredentials(nil),
	)
	if err == nil {
		err = c.node.CheckServers(ctx, admit)
	}
	if err != nil {
		return err
	}
	// Before the quorum, or the service manager would end a cluster's first node while it waits for the others.
	daemon.NotifyReady(c.log)
	return awaitStore(ctx, c.node, c.control.Store, c.log)
}

// patienceBeforeWarning is how long the start of a cluster may take without comment.
const patienceBeforeWarning = 10 * time.Second

func awaitStore(ctx context.Context, n *node.Node, store *bus.Store, log zerolog.Logger) error {
	var notice daemon.Notice
	for began := time.Now(); ; {
		err := n.EnsureStore(ctx, store)
		slow := time.Since(began) > patienceBeforeWarning
		switch {
		case err == nil, slow && n.Mode == node.Lone:
			return err
		case slow && n.Mode == node.External && errors.Is(err, bus.ErrNoJetStream):
			return fmt.Errorf("%w: %w", bus.ErrNoJetStream, node.ErrWrongConfig)
		case slow && notice.Fresh(err.Error()):
			log.Warn().Err(err).Msgf("waiting for the store: a new cluster needs all %d servers once, and a majority from then on. "+
				"Check that they run, reach each other's cluster_port, and share a cluster_secret (here: %s)", n.Size, strings.Join(n.Addresses, ", "))
		}
		if !bus.Pause(ctx, 100*time.Millisecond) {
			return ctx.Err()
		}
	}
}
