// Package runners holds the functions that run on a controller, which `brine run` calls.
package runners

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/controller/internal/access"
	"github.com/brinemesh/brine/controller/internal/announce"
	"github.com/brinemesh/brine/controller/internal/content"
	"github.com/brinemesh/brine/controller/internal/fleet"
	"github.com/brinemesh/brine/controller/internal/history"
	"github.com/brinemesh/brine/controller/internal/keys"
	"github.com/brinemesh/brine/controller/internal/work"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/files/gitfs"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/targeting"
)

// Mesh is what runners reach.
type Mesh struct {
	Settings *config.Controller
	Gate     *access.Gate
	Client   *jobs.Client
	Ledger   *jobs.Ledger
	Index    *history.Index
	Fleet    *fleet.Fleet
	Keys     *keys.Keys
	Work     *work.Manager
	Content  *content.Content
	// Fetch fetches git remotes on every controller.
	Fetch func(context.Context, gitfs.Selection) []gitfs.Outcome
}

// Registry returns every runner, and those in more.
func (m *Mesh) Registry(more ...[]function.Function) *function.Registry {
	return function.NewRegistry(append(more, m.jobsRunners(), m.manageRunners(), m.contentRunners(), m.approvalRunners(), m.fileserverRunners(), testRunners(), []function.Function{
		{Name: "event.send", Params: "tag:str, data:dict=None", OldRun: m.sendEvent, Doc: "Fire an event."},
		{Name: "cache.grains", Params: "tgt, tgt_type:str='glob', **kwargs", ReadOnly: true, OldRun: m.cachedGrains, Doc: "Return the grains that agents last reported."},
		{
			Name: admin.EventRunner, Params: admin.EventRunnerParams, ReadOnly: true,
			Doc: "Print the events whose tags match tagmatch as they happen, or the next count of them.",
			OldRun: func(*function.Call) (value.Value, error) {
				return nil, errors.New("it prints to a terminal, so it runs only from the command line")
			},
		},
	})...)
}

func (m *Mesh) sendEvent(c *function.Call) (value.Value, error) {
	return value.True, announce.Sender{Ledger: m.Ledger}.Send(c.Ctx, c.Str("tag"), c.Dict("data").Copy())
}

func (m *Mesh) cachedGrains(c *function.Call) (value.Value, error) {
	ids, err := m.resolve(c)
	grains := value.NewDict()
	for _, id := range ids {
		// Agents share the parts that are equal, which a template must not see.
		grains.Set(id, value.Clone((*value.Dict)(m.Fleet.Record(id).Grains).Copy()))
	}
	return grains, err
}

// ask runs a function without arguments on agents, and returns their results by id, in order.
func (m *Mesh) ask(c *function.Call, target targeting.Target, fun string) ([]jobs.Result, error) {
	return m.askWith(c, target, jobs.Call{Function: fun})
}

func (m *Mesh) askWith(c *function.Call, target targeting.Target, call jobs.Call) ([]jobs.Result, error) {
	options := jobs.WatchOptions{Timeout: m.Settings.Timeout, Grace: m.Settings.GatherJobTimeout}
	if own, err := m.Ledger.Job(c.Ctx, jobs.ID(c.Job.ID)); err == nil && own.Timeout > 0 {
		options.Timeout = own.Timeout
	}
	for name, limit := range map[string]*time.Duration{"timeout": &options.Timeout, "gather_job_timeout": &options.Grace} {
		if c.Declares(name) && c.Seconds(name) > 0 {
			*limit = c.Seconds(name)
		}
	}
	id, err := m.Client.Submit(c.Ctx, jobs.Request{
		Target: target, Calls: []jobs.Call{call}, User: value.Text(c.Job.Description.At("user")), Parent: jobs.ID(c.Job.ID),
		Timeout: options.Timeout,
	})
	if errors.Is(err, jobs.ErrNoTargets) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	byAgent := map[string]jobs.Result{}
	for update, err := range m.Client.Watch(c.Ctx, id, options) {
		if err != nil {
			return nil, err
		}
		if update.Result != nil {
			byAgent[update.Result.Agent] = *update.Result
		}
	}
	return slices.SortedFunc(maps.Values(byAgent), func(a, b jobs.Result) int { return strings.Compare(a.Agent, b.Agent) }), nil
}

func isMissing(err error) bool { return bus.CodeOf(err) == bus.NotFound }
