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

// Mesh is the module.Controller of all that runs on a controller outside an
// orchestration. Fill it in before its first use; it is then safe for concurrent use.
type Mesh struct {
	// ID is the controller's name as a target.
	ID        string
	Settings  *config.Controller
	Store     *bus.Store
	Ledger    *jobs.Ledger
	Client    *jobs.Client
	Dispatch  *dispatch.Dispatcher
	Content   *content.Content
	Returners function.Returners
	Log       zerolog.Logger

	once   sync.Once
	grains *grains.Store
}

// Env returns an environment in which execution functions run on the
// controller, with its own grains and pillar, and the trees being served.
func (m *Mesh) Env(ctx context.Context) (*function.Env, error) {
	env, err := m.Content.OwnEnv(ctx, m.ID, m.ownGrains())
	if err == nil {
		env.Events, env.Returners = announce.Sender{Ledger: m.Ledger}, m.Returners
	}
	return env, err
}

// LoadingEnv returns the environment in which a site's code loads. It has no pillar, which may need that code.
func (m *Mesh) LoadingEnv() *function.Env { return m.Content.BareEnv(m.ID, m.ownGrains()) }

func (m *Mesh) ownGrains() *grains.Store {
	m.once.Do(func() {
		configured, _ := m.Settings.Opts.At("grains").(*value.Dict)
		m.grains = grains.NewStore(grains.Options{ID: m.ID, Dir: m.Settings.Dir, Configured: configured, Log: m.Log})
	})
	return m.grains
}

// Run implements module.Controller.
func (m *Mesh) Run(c *function.Call, _ string, orders ...function.Order) ([]function.Finished, error) {
	if finished, ok := m.runAtOnce(c, orders); ok {
		return finished, nil
	}
	return m.runJobs(c, unrecorded{}, orders)
}

// Await implements module.Controller.
func (m *Mesh) Await(c *function.Call, wait function.Wait) (bool, error) {
	since, err := m.position(c.Ctx)
	if err != nil {
		return false, err
	}
	return m.await(c.Ctx, wait, since, time.Now(), &usedEvents{})
}
