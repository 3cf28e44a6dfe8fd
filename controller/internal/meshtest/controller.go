package meshtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/controller/internal/access"
	"github.com/brinemesh/brine/controller/internal/announce"
	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/controller/internal/content"
	"github.com/brinemesh/brine/controller/internal/dispatch"
	"github.com/brinemesh/brine/controller/internal/fleet"
	"github.com/brinemesh/brine/controller/internal/history"
	"github.com/brinemesh/brine/controller/internal/intake"
	"github.com/brinemesh/brine/controller/internal/keys"
	"github.com/brinemesh/brine/controller/internal/orchestrate"
	"github.com/brinemesh/brine/controller/internal/versions"
	"github.com/brinemesh/brine/controller/internal/work"
	"github.com/brinemesh/brine/internal/builtin"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/files/trees"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/targeting"
)

// Controller is the parts of one controller that handle jobs. It accepts every key, and trims no history.
type Controller struct {
	Name      string
	Leases    *bus.Leases
	Work      *work.Manager
	Keys      *keys.Keys
	Fleet     *fleet.Fleet
	DiskQuota *history.DiskQuota
	Summaries *history.Summaries
	Intake    *intake.Intake
	Dispatch  *dispatch.Dispatcher
	// Follows is what its lease says of the ledger's followers. Set it before the start.
	Follows []string

	mesh    *Mesh
	log     zerolog.Logger
	conn    *nats.Conn
	control *bus.Control
	hub     *bus.AgentHub
	ledger  *jobs.Ledger
	events  *announce.Announcer
	content *content.Content

	serving atomic.Bool
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// Controller starts a controller, and waits until it takes jobs.
func (m *Mesh) Controller(name string) *Controller {
	m.t.Helper()
	c := m.NewController(name)
	c.Start()
	return c
}

// NewController prepares a controller, and does not start it.
func (m *Mesh) NewController(name string) *Controller {
	m.t.Helper()
	c := &Controller{
		Name: name, mesh: m, conn: m.connect(), log: zerolog.New(m.t.Output()).With().Str("in", name).Logger(),
	}
	settings := m.loadSettings()
	Check(m.t, c.assembleFleet(settings))
	Check(m.t, c.assembleJobs(settings))

	m.controllers = append(m.controllers, c)
	return c
}

func (m *Mesh) loadSettings() *config.Controller {
	dir := m.t.TempDir()
	overrides := map[string]string{
		"root_dir": dir, "data_dir": filepath.Join(dir, "data"), "auto_accept": "true",
		"lost_after":   fmt.Sprint(LostAfter.Seconds()),
		"file_roots":   fmt.Sprintf("{base: [%q]}", m.StateTree),
		"pillar_roots": fmt.Sprintf("{base: [%q]}", filepath.Join(dir, "pillar")),
	}
	maps.Copy(overrides, m.Settings)

	settings, err := config.LoadController(config.Source{Dir: dir, Overrides: overrides})
	Check(m.t, err)
	return settings
}

// assembleFleet makes the parts that know the store and the agents.
func (c *Controller) assembleFleet(settings *config.Controller) (err error) {
	c.control, err = bus.NewControl(c.conn)
	if err != nil {
		return err
	}

	store := c.control.Store
	c.ledger = jobs.NewLedger(store)
	c.events = announce.New(c.ledger, c.log)
	c.Leases = bus.NewLeases(store, c.Name, false, func() bus.Lease { return bus.Lease{Follows: c.Follows} })
	c.Work = work.NewManager(store, c.Name, c.Leases, c.log)
	c.DiskQuota = history.NewDiskQuota(store, uint64(settings.HistoryMaxBytes), "", false)
	c.Summaries = history.NewSummaries(store, c.ledger)
	c.Keys = keys.New(keys.Options{
		Settings: settings, Store: store, Events: c.events, Log: c.log,
		Forget: func(ctx context.Context, id string) error { return c.Fleet.Forget(ctx, id) },
		SiteOf: func(id string) string { return c.Fleet.SiteOf(id) },
	})

	c.hub, err = bus.NewAgentHub(c.conn, c.Keys.Accepted)
	if err != nil {
		return err
	}
	c.Fleet = fleet.New(fleet.Options{
		Settings: settings, Store: store, Hub: c.hub, Keys: c.Keys, Events: c.events, Log: c.log,
	})
	c.Intake = intake.New(intake.Options{
		Ledger: c.ledger, Blobs: store.Blobs, Hub: c.hub, DiskQuota: c.DiskQuota,
		EventRate: settings.AgentEventRate, Log: c.log,
	})
	return nil
}

// assembleJobs makes the parts that run jobs and orchestrations.
func (c *Controller) assembleJobs(settings *config.Controller) error {
	store := c.control.Store
	gate, err := access.New(access.Options{
		Settings: settings, Store: store, Ledger: c.ledger, Events: c.events, Log: c.log,
	})
	if err != nil {
		return err
	}

	own, err := trees.Local(settings, c.log)
	if err != nil {
		return err
	}

	var templates, runners *function.Env
	c.content = content.New(content.Options{
		Settings: settings, Store: store, Fleet: c.Fleet, Own: own, Log: c.log,
		Env: func() *function.Env { return templates },
		Versions: versions.New(versions.Options{
			Name: c.Name, Settings: settings, Control: c.control, Leases: c.Leases, Ledger: c.ledger, Fleet: c.Fleet,
			Own: trees.Tree{States: own.States, Pillar: own.Pillar}, Log: c.log,
		}),
	})
	c.Dispatch = dispatch.New(dispatch.Options{
		Name: c.Name, LostAfter: settings.LostAfter, Gate: gate, Ledger: c.ledger, Hub: c.hub, Fleet: c.Fleet,
		Work: c.Work, DiskQuota: c.DiskQuota, Summaries: c.Summaries, Log: c.log,
		FixVersion: c.content.Versions.Fix, Returned: func(*jobs.Job, jobs.Result) {},
		Runners: func() *function.Env { return runners },
	})
	local := orchestrate.New(orchestrate.Options{
		ID: c.Name + "_master", Settings: settings, Store: store, Ledger: c.ledger, Client: jobs.NewClient(c.control),
		Dispatch: c.Dispatch, Content: c.content, Log: c.log,
	})

	templates = function.NewEnv(function.Env{
		Settings: config.SettingsOf(settings.Opts), CacheDir: settings.CacheDir, Functions: builtin.Functions(), Controller: local, Log: c.log,
	})
	runners = function.NewEnv(function.Env{
		ID: local.ID, Settings: config.SettingsOf(settings.Opts), Controller: local, Log: c.log,
		Functions: function.NewRegistry(local.Runners(), c.mesh.Runners),
	})
	return nil
}

// Start returns once the controller takes jobs. It stops with the test.
func (c *Controller) Start() {
	t := c.mesh.t
	t.Helper()
	ctx, cancel := c.mesh.background()
	c.cancel = cancel
	t.Cleanup(c.Stop)

	router := &bus.Router{}
	jobs.OpActivity.Handle(router, c.activity)
	Check(t, router.OpenToAdmin(ctx, c.control))
	Check(t, c.content.Versions.ServePeers(ctx))

	// These fail only when the controller is stopped or cut off.
	c.running.Go(func() { _ = c.Keys.Run(ctx) })
	c.running.Go(func() { _ = c.Fleet.Run(ctx) })
	c.running.Go(func() { c.events.Run(ctx) })
	c.running.Go(func() {
		if err := c.Leases.Hold(ctx, c.serveTerm); err != nil {
			t.Errorf("controller %s: %v", c.Name, err)
		}
	})
	c.mesh.Await(c.Name+" to take jobs", c.serving.Load)
}

func (c *Controller) serveTerm(ctx context.Context) error {
	err := errors.Join(
		c.Keys.Sync(ctx),
		c.Fleet.BeginTerm(ctx),
		bus.OpHeartbeat.Observe(ctx, c.hub, c.Fleet.RecordHeartbeat),
		bus.OpHeartbeat.Serve(ctx, c.hub, c.answerHeartbeat),
		bus.OpHello.Serve(ctx, c.hub, c.hello),
		bus.OpDeliver.Serve(ctx, c.hub, c.Intake.Deliver),
		bus.OpJobChunk.Serve(ctx, c.hub, c.Dispatch.Chunk),
	)
	if err != nil {
		return err
	}

	var running sync.WaitGroup
	defer running.Wait()
	running.Go(c.Work.Begin(ctx))
	c.serving.Store(true)

	for publisher := c.Fleet.NewPublisher(); retry.Pause(ctx, time.Second/2); {
		_ = publisher.Step(ctx, c.Leases.IsLeader()) // the next step tries again
	}
	return nil
}

func (c *Controller) answerHeartbeat(_ context.Context, agent string, beat bus.Heartbeat) (bus.HeartbeatReply, error) {
	return bus.HeartbeatReply{NeedsHello: c.Fleet.NeedsHello(agent, beat.Instance)}, nil
}

func (c *Controller) hello(ctx context.Context, agent string, hello bus.Hello) (bus.Welcome, error) {
	return bus.Welcome{}, c.Fleet.Hello(ctx, agent, hello)
}

func (c *Controller) activity(_ context.Context, _ bus.Caller, query jobs.ActivityQuery) ([]jobs.Activity, error) {
	var activities []jobs.Activity
	for _, agent := range query.Agents {
		activities = append(activities, c.Fleet.Activity(agent, query.ID))
	}
	return activities, nil
}

// Stop ends the controller in good order, so that it gives up its lease.
func (c *Controller) Stop() {
	c.cancel()
	c.running.Wait()
	c.conn.Close()
}

// CutOff takes the controller's connection away, and leaves it running.
func (c *Controller) CutOff() { c.conn.Close() }

// Crash ends the controller with no word to anyone.
func (c *Controller) Crash() {
	c.CutOff()
	c.Stop()
}

// Request returns a request for test.ping on the agents that match a glob.
func Request(glob string) jobs.Request {
	return jobs.Request{Target: targeting.Target{Expr: glob}, Calls: []jobs.Call{{Function: "test.ping"}}}
}

// Submit makes a job of a request, and returns once all that follows from it at once has happened.
func (c *Controller) Submit(request jobs.Request) jobs.ID {
	t := c.mesh.t
	t.Helper()
	id := clock.NewID()
	Check(t, c.Dispatch.Submit(t.Context(), jobs.Submission{ID: id, Nonce: rand.Text(), Request: request}))
	c.mesh.Pass(0)
	return id
}
