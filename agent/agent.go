// Package agent is the daemon that runs on each managed machine.
package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/agent/internal/executor"
	"github.com/brinemesh/brine/agent/internal/journal"
	"github.com/brinemesh/brine/agent/internal/lineage"
	"github.com/brinemesh/brine/agent/internal/reactor"
	"github.com/brinemesh/brine/agent/internal/reserve"
	"github.com/brinemesh/brine/agent/internal/runner"
	"github.com/brinemesh/brine/agent/internal/scheduler"
	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/daemon/beside"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/protocol/trust"
	"github.com/brinemesh/brine/internal/worker"
)

const (
	// flushTimeout is how long a process that is ending waits for its outbox to empty.
	flushTimeout = 3 * time.Second
	// maintenanceInterval is how often the daemon looks for what `brine call` left, and refills its reserve.
	maintenanceInterval = 5 * time.Second
)

// Config says how to start an agent. The zero Config uses the usual settings folder.
type Config struct {
	// Dir is the folder that holds the minion file.
	Dir string
	// Settings override those in the files. Each value is YAML.
	Settings map[string]string
	// JoinToken, from `brine token`, enrols the agent unattended.
	JoinToken string
	// Log takes the log lines. Nil means standard error.
	Log io.Writer
	// Started, if not nil, is called once the agent has opened its data, whether or not a controller is in reach.
	Started func()
	// Admitted, if not nil, is called when the mesh first welcomes the agent. JoinToken is then of no more use.
	Admitted func()
	// Retire, once closed, makes Run end as soon as no job is running, however long that takes.
	Retire <-chan struct{}
}

// joinToken returns nil if there is none.
func (c Config) joinToken() (*trust.JoinToken, error) {
	if c.JoinToken == "" {
		return nil, nil
	}
	token, err := trust.ParseJoinToken(c.JoinToken)
	return &token, err
}

func (c Config) load() (*config.Agent, *trust.JoinToken, error) {
	token, err := c.joinToken()
	if err != nil {
		return nil, nil, err
	}

	source := config.Source{Dir: c.Dir, Overrides: c.Settings, CallIDFunction: c.callIDFunction}
	settings, err := config.LoadAgent(source)
	if err != nil {
		return nil, nil, err
	}
	if strings.HasPrefix(settings.ID, bus.SyndicPrefix) {
		const format = "the id %q is a syndic's: no agent's starts with %q"
		return nil, nil, fmt.Errorf(format, settings.ID, bus.SyndicPrefix)
	}
	return settings, token, bus.CheckAgentID(settings.ID)
}

// Run runs an agent until ctx ends. It then lets running jobs finish, for up to
// drain_timeout, and sends what it can before it returns.
func Run(ctx context.Context, cfg Config) error {
	settings, token, err := cfg.load()
	if err != nil {
		return err
	}
	process, err := daemon.Start(&settings.Common, cfg.Log)
	if err != nil {
		return err
	}
	defer process.Close()

	space := reserve.New(filepath.Join(settings.DataDir, "reserve"), settings.OutboxReserveBytes)
	d := newService(settings, process.Log, space, findProgram(settings.DataDir, process.Log), nil)
	d.admitted, d.retire, d.meters = cfg.Admitted, cfg.Retire, newMeters(settings.MetricsAddress)
	return d.serve(ctx, token, cfg.Started)
}

// newService makes a proxy agent unless proxy is nil.
func newService(
	settings *config.Agent, log zerolog.Logger, space *reserve.Reserve, program *worker.Program, proxy *config.Proxy,
) *service {
	d := &service{reserve: space, meters: newMeters(""), urgent: make(chan struct{}, 1), accepted: make(chan struct{})}
	d.instance = newInstance(settings, log, instanceOptions{proxy: proxy, grainsChanged: d.grainsChanged})
	d.workers = executor.Workers{Program: program, Rules: d.rules}
	return d
}

func (d *service) serve(ctx context.Context, token *trust.JoinToken, started func()) error {
	defer d.extensions.Close()
	if d.device != nil {
		defer d.device.Close()
	}
	defer func() { d.lineage.Close() }() // open sets it

	if err := d.open(ctx, token); err != nil {
		return err
	}

	stopMetrics, err := d.meters.Serve(d.log, d.health, d.readMetrics)
	if err != nil {
		return err
	}
	defer stopMetrics()
	daemon.NotifyReady(d.log)
	if started != nil {
		started()
	}
	return d.run(ctx)
}

// service is the daemon: an instance that takes jobs.
type service struct {
	*instance
	reserve   *reserve.Reserve
	lineage   *lineage.Lineage
	workers   executor.Workers
	runner    *runner.Runner
	scheduler *scheduler.Scheduler
	salt      *beside.Hold
	// urgent asks for a heartbeat now.
	urgent chan struct{}
	// busyCheckPending says that a timer runs, which asks for a heartbeat unless all jobs are over by then.
	busyCheckPending atomic.Bool
	announced        sync.Once
	// accepted is closed once the mesh has first welcomed this instance.
	accepted     chan struct{}
	admitted     func()
	diskFailures daemon.Notice
	// connected says that the last heartbeat was answered.
	connected atomic.Bool
	meters    meters
	retire    <-chan struct{}

	// helloMu keeps hellos in order, so that the mesh ends with the latest grains.
	helloMu sync.Mutex
	// welcomeDigest is the digest of the last Welcome, or empty if a hello is owed.
	welcomeDigest string
}

func (d *service) open(ctx context.Context, token *trust.JoinToken) error {
	if err := d.grains.Load(ctx); err != nil {
		return err
	}
	d.nameProgram("salt-minion")
	if d.masterless() {
		if err := d.useLocalContent(); err != nil {
			return err
		}
	}

	seen, err := d.openData()
	if err != nil {
		return err
	}

	d.watchSalt()
	d.runner = d.newRunner(seen)
	d.runner.Recover(d.lineage.Copied())

	if why := d.whyUnconnected(); why != "" {
		d.log.Warn().Msg(why + ": the agent connects to no controller")
	} else if err := d.connect(token); err != nil {
		return err
	}

	schedule := scheduler.NewStore(d.settings, d.env)
	d.takeRole(role{connected: d.uplink != nil, jobs: d.runner, schedule: schedule, fireLocally: d.fireLocally})
	d.openScheduler(ctx, schedule)
	return d.openReactor()
}

// openData opens what the agent keeps in data_dir, and returns the journal.
func (d *service) openData() (*journal.Journal, error) {
	if err := d.reserve.Write(0, func() error { return d.openOutbox(d.reserve) }); err != nil {
		return nil, err
	}

	d.lineage = lineage.Open(d.settings.DataDir, d.id, d.log)
	restarted := len(d.lineage.Instances()) > 1
	seen, err := journal.Open(filepath.Join(d.settings.DataDir, "journal"), restarted, d.reserve, d.log)
	if err != nil {
		return nil, err
	}
	if d.lineage.Doubtful() {
		seen.Doubt()
	}

	if err := d.outbox.Adopt(); err != nil {
		return nil, err
	}
	return seen, nil
}

func (d *service) newRunner(seen *journal.Journal) *runner.Runner {
	return runner.New(runner.Options{
		Env: d.env, Workers: d.workers, Journal: seen, Outbox: d.outbox, Clock: d.clock,
		Slots: d.settings.ProcessCountMax, Ordered: d.settings.MultifuncOrdered, Withhold: !d.settings.PubRet,

		Report: d.askForHeartbeat, Permit: d.prepareFor, Retiring: d.retiring, Ended: d.returners.Submit,
		Undeliverable: func(job *jobs.Job) bool { return d.returners.Check(job) != nil },
		Ran: func(retcode int, took time.Duration) {
			d.meters.jobRan(retcode, took)
			heap.jobEnded()
		},
	})
}

// connect prepares the link to the controllers, which run then opens.
func (d *service) connect(token *trust.JoinToken) error {
	if err := d.openUplink(token); err != nil {
		return err
	}
	if !d.masterless() {
		if err := d.useRemoteContent(contentOutage); err != nil {
			return err
		}
	}

	d.pillar.Refreshed = d.announcePillar
	return nil
}

func (d *service) openReactor() (err error) {
	if d.settings.Reactor == nil {
		return nil
	}

	start := func(request jobs.Request) { d.runner.Start(request, runner.StartOptions{}) }
	d.reactor, err = reactor.New(d.env, d.settings.Reactor, d.salt.Active, start)
	return err
}

func (d *service) run(ctx context.Context) error {
	// The link outlasts ctx, to carry the returns of the jobs that drain.
	linked, unlink := context.WithCancel(context.WithoutCancel(ctx))
	ctx, stop := context.WithCancel(ctx)

	var loops sync.WaitGroup
	var failure error
	if d.uplink != nil {
		d.beacons.Start(d.pillar.Held)
		loops.Go(func() {
			defer stop()
			if retry.Pause(ctx, rand.N(d.settings.RandomStartupDelay+1)) {
				failure = d.uplink.Run(linked, d.session)
			}
		})
	}
	d.startLoops(ctx, &loops)

	d.maintain()
	d.awaitRetirement(ctx)
	stop()

	d.beacons.Stop()
	draining, cancel := context.WithTimeout(linked, d.settings.DrainTimeout)
	d.runner.Drain(draining)
	d.returners.Wait(draining)
	cancel()

	// ctx has ended, so this does not wait out a slow transfer. The next start goes on with it.
	d.flush(ctx)
	unlink()
	loops.Wait()
	return failure
}

// startLoops starts what the agent does by itself, until ctx ends.
func (d *service) startLoops(ctx context.Context, loops *sync.WaitGroup) {
	if d.localTrees != nil {
		loops.Go(func() { d.localTrees.Run(ctx, nil) })
	}
	loops.Go(func() { d.runBackgroundWork(ctx, loops) })
	loops.Go(func() { d.scheduler.Run(ctx) })
	loops.Go(func() { d.salt.Run(ctx) })
	loops.Go(func() { beside.WhileFree(ctx, d.salt.Active, d.runEngines) })
	loops.Go(func() { every(ctx, maintenanceInterval, d.maintain) })

	refreshGrains := func() {
		if err := d.grains.Refresh(ctx); err != nil {
			d.log.Error().Err(err).Msg("the grains cannot be refreshed")
		}
	}
	if d.settings.GrainsRefreshEvery > 0 {
		loops.Go(func() { every(ctx, d.settings.GrainsRefreshEvery, refreshGrains) })
	}
}

func every(ctx context.Context, interval time.Duration, do func()) {
	for retry.Pause(ctx, interval) {
		do()
	}
}

func (d *service) maintain() {
	d.scheduler.Wake()
	d.beacons.Sync()
	if err := errors.Join(d.outbox.Adopt(), d.reserve.Refill()); err == nil {
		d.diskFailures.Clear()
	} else if d.diskFailures.Fresh(err.Error()) {
		d.log.Error().Err(err).Msg("the agent's disk needs attention")
	}
}
