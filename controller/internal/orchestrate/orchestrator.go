// Package orchestrate runs execution functions and states on the controller,
// and with them orchestrations.
//
// An orchestration is a runner's job that any controller can carry on. Its
// rendered steps and their results are entries of that job. What a step is
// about to do is committed to the job's work first: the ids of the jobs that it
// starts, or a mark that it has begun on the controller itself. A successor
// attaches to those jobs, and fails a marked step as lost.
package orchestrate

import (
	"context"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/controller/internal/announce"
	"github.com/brinemesh/brine/controller/internal/content"
	"github.com/brinemesh/brine/controller/internal/dispatch"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/daemon/grains"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// Options configure an Orchestrator.
type Options struct {
	// ID is the controller's name as a target.
	ID       string
	Settings *config.Controller
	Store    *bus.Store
	Ledger   *jobs.Ledger
	Client   *jobs.Client
	Dispatch *dispatch.Dispatcher
	Content  *content.Content
	// Returners, if set, returns those of the steps. They run in LoadingEnv, so they are built later.
	Returners func() function.Returners
	Log       zerolog.Logger
}

// Orchestrator is the function.Controller of all that runs on a controller outside an orchestration.
// It is safe for concurrent use.
type Orchestrator struct {
	Options
	// grains are the controller's own. They are collected on first use.
	grains func() *grains.Store
}

// New makes no request.
func New(options Options) *Orchestrator {
	return &Orchestrator{Options: options, grains: sync.OnceValue(func() *grains.Store {
		configured, _ := options.Settings.Opts.At("grains").(*value.Dict)
		return grains.NewStore(grains.Options{
			ID: options.ID, Dir: options.Settings.Dir, Configured: configured, Log: options.Log,
		})
	})}
}

// Env returns an environment in which execution functions run on the
// controller, with its own grains and pillar, and the trees being served.
func (o *Orchestrator) Env(ctx context.Context) (*function.Env, error) {
	env, err := o.Content.OwnEnv(ctx, o.ID, o.grains())
	if err != nil {
		return nil, err
	}

	env.Events = announce.Sender{Ledger: o.Ledger}
	if o.Returners != nil {
		env.Returners = o.Returners()
	}
	return env, nil
}

// LoadingEnv returns the environment in which a site's code loads. It has no pillar, which may need that code.
func (o *Orchestrator) LoadingEnv() *function.Env { return o.Content.BareEnv(o.ID, o.grains()) }

// Run implements function.Controller.
func (o *Orchestrator) Run(c *function.Call, _ string, orders ...function.Order) ([]function.Finished, error) {
	if finished, ok := o.runAtOnce(c, orders); ok {
		return finished, nil
	}
	return o.runJobs(c, unrecorded{}, orders)
}

// Await implements function.Controller.
func (o *Orchestrator) Await(c *function.Call, wait function.Wait) (bool, error) {
	since, err := o.position(c.Ctx)
	if err != nil {
		return false, err
	}
	return o.await(c.Ctx, wait, since, time.Now(), &usedEvents{})
}
