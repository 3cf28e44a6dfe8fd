// Package controller is the daemon that agents connect to and that operators send jobs through.
//
// All that controllers share is in JetStream, so any of them serves any agent
// and any command. A controller acts only while it holds its lease: the span of
// one call of serveTerm.
package controller

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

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
	"github.com/brinemesh/brine/controller/internal/work"
	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/daemon/beside"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/daemon/discovery"
	"github.com/brinemesh/brine/internal/files/trees"
	"github.com/brinemesh/brine/internal/host/retry"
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
	// User is the name that a backup or a restore records as its author.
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

	err = serveWithReopening(ctx, settings, process.Log, meters, cfg.Ready)
	if ctx.Err() != nil {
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

	node         *node.Node
	control      *bus.Control
	system       bus.System
	hub          *bus.AgentHub
	siteHub      *bus.AgentHub
	leases       *bus.Leases
	ledger       *jobs.Ledger
	client       *jobs.Client
	events       *announce.Announcer
	gate         *access.Gate
	userHubs     []bus.UserHub
	keys         *keys.Keys
	fleet        *fleet.Fleet
	work         *work.Manager
	diskQuota    *history.DiskQuota
	summaries    *history.Summaries
	index        *history.Index
	dispatch     *dispatch.Dispatcher
	intake       *intake.Intake
	reactor      *reactor.Reactor
	content      *content.Content
	custom       *custom.Code
	returners    *returner.Set
	orchestrator *orchestrate.Orchestrator
	salt         *beside.Hold
	forwarder    *forward.Forwarder
	clocks       *clock.Watch
	envs         environments

	// idleSince is nil during a term, and otherwise when the controller last had a quorum or started.
	idleSince atomic.Pointer[time.Time]
	welcome   atomic.Pointer[bus.Welcome]
	fullDisks fullDisks
	fetches   singleflight.Group
}

func serve(
	ctx context.Context, settings *config.Controller, log zerolog.Logger, meters *meters, ready func(string),
) error {
	n, err := node.Start(ctx, settings, log)
	if err != nil {
		return err
	}
	defer n.Stop()

	c := &controller{
		settings: settings, log: log, ready: ready, started: time.Now(), meters: meters, node: n,
		system: bus.System{Conn: n.System},
	}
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
			return c.awaitWritableDisk(ctx, err)
		case <-ctx.Done():
			return nil
		}
	})

	group.Go(func() error {
		n.FollowQuorum(ctx, func() bool { return bus.CodeOf(c.inService()) == bus.NoQuorum })
		return nil
	})

	// The audit runs from the start, since a cluster's replicas may need repair before the store can answer.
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

		// These run with or without the lease. All that needs it starts in serveTerm.
		group.Go(func() error { return c.keys.Run(ctx) })
		group.Go(func() error { return c.fleet.Run(ctx) })
		group.Go(func() error { return c.content.Mine.Run(ctx) })
		group.Go(func() error { c.followRemotes(ctx); return nil })
		group.Go(func() error { c.events.Run(ctx); return nil })
		group.Go(func() error { c.salt.Run(ctx); return nil })

		_ = c.clocks.Compare(ctx) // before any work is adopted; a task tries again
		return c.leases.Hold(ctx, c.serveTerm)
	})

	return group.Wait()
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
		c.openRouter(ctx),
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

// warnAfter is how long the start of a cluster may take without comment.
const warnAfter = 10 * time.Second

func awaitStore(ctx context.Context, n *node.Node, store *bus.Store, log zerolog.Logger) error {
	var notice daemon.Notice
	for began := time.Now(); ; {
		err := n.EnsureStore(ctx, store)
		slow := time.Since(began) > warnAfter
		switch {
		case err == nil, slow && n.Mode == node.Lone:
			return err
		case slow && n.Mode == node.External && errors.Is(err, bus.ErrNoJetStream):
			return fmt.Errorf("%w: %w", bus.ErrNoJetStream, node.ErrWrongConfig)
		case slow && notice.Fresh(err.Error()):
			log.Warn().Err(err).Int("servers", n.Size).Str("here", strings.Join(n.Addresses, ",")).
				Msg("waiting for the store: a new cluster needs all its servers once, and a majority from then on. " +
					"Check that they run, reach each other's cluster_port, and share a cluster_secret")
		}

		if !retry.Pause(ctx, 100*time.Millisecond) {
			return ctx.Err()
		}
	}
}
