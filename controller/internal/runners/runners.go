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
	"github.com/brinemesh/brine/controller/internal/content"
	"github.com/brinemesh/brine/controller/internal/fleet"
	"github.com/brinemesh/brine/controller/internal/history"
	"github.com/brinemesh/brine/controller/internal/keys"
	"github.com/brinemesh/brine/controller/internal/work"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/files/gitfs"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/targeting"
)

// Runners holds the parts of a controller that runners use.
type Runners struct {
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
func (r *Runners) Registry(more ...[]function.Function) *function.Registry {
	return function.NewRegistry(append(more,
		r.jobsRunners(), r.manageRunners(), r.contentRunners(), r.approvalRunners(), r.fileserverRunners(),
		r.eventRunners(), testRunners(),
	)...)
}

// ask runs a function without arguments on agents, and returns their results by id, in order.
func (r *Runners) ask(c *function.Call, target targeting.Target, fun string) ([]jobs.Result, error) {
	return r.askWith(c, target, jobs.Call{Function: fun}, timeoutArgs{})
}

// timeoutArgs bound the wait for agents. The zero value leaves that to the runner's own job and the settings.
type timeoutArgs struct {
	Timeout time.Duration `arg:"timeout=None" doc:"seconds to wait for an agent that is silent"`
	Grace   time.Duration `arg:"gather_job_timeout=None" doc:"further seconds that it has to say that it is still working"`
}

func (r *Runners) askWith(
	c *function.Call, target targeting.Target, call jobs.Call, limits timeoutArgs,
) ([]jobs.Result, error) {
	options := jobs.WatchOptions{Timeout: r.Settings.Timeout, Grace: r.Settings.GatherJobTimeout}
	if own, err := r.Ledger.Job(c.Ctx, jobs.ID(c.Job.ID)); err == nil && own.Timeout > 0 {
		options.Timeout = own.Timeout
	}
	if limits.Timeout > 0 {
		options.Timeout = limits.Timeout
	}
	if limits.Grace > 0 {
		options.Grace = limits.Grace
	}

	id, err := r.Client.Submit(c.Ctx, jobs.Request{
		Target: target, Calls: []jobs.Call{call}, Timeout: options.Timeout,
		User: value.Text(c.Job.Description.At("user")), Parent: jobs.ID(c.Job.ID),
	})
	if errors.Is(err, jobs.ErrNoTargets) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}

	byAgent := map[string]jobs.Result{}
	for update, err := range r.Client.Watch(c.Ctx, id, options) {
		if err != nil {
			return nil, err
		}
		if update.Result != nil {
			byAgent[update.Result.Agent] = *update.Result
		}
	}

	byName := func(a, b jobs.Result) int { return strings.Compare(a.Agent, b.Agent) }
	return slices.SortedFunc(maps.Values(byAgent), byName), nil
}

func isMissing(err error) bool { return bus.CodeOf(err) == bus.NotFound }
