package controller

import (
	"context"
	"time"

	"github.com/brinemesh/brine/controller/internal/announce"
	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/controller/internal/forward"
	"github.com/brinemesh/brine/controller/internal/history"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/returner"
)

// returnerTimeout is how long a controller that stops waits for its returners.
const returnerTimeout = 5 * time.Second

// newReturners serves scheduled runners and the steps of orchestrations. Their options come from the settings.
func (c *controller) newReturners() *returner.Set {
	env := c.orchestrator.LoadingEnv()
	env.Events = announce.Sender{Ledger: c.ledger}
	return returner.New(returner.Options{
		Env: env, Timeout: c.settings.ReturnerTimeout, Lookup: c.custom.Returner, LookupFunction: c.custom.ReturnerFunction,
	})
}

func (c *controller) newForwarder() *forward.Forwarder {
	return forward.New(forward.Options{
		Name: c.node.Name, Settings: c.settings.JobRecords, Store: c.control.Store, Ledger: c.ledger, Leases: c.leases,
		Returners: c.returners, Log: c.log,
	})
}

func (c *controller) discards() jobs.Discards {
	return jobs.Discards{All: !c.settings.JobCache, Runners: !c.settings.RunnerReturns}
}

// historyTasks returns the tasks that look after the history during one term.
func (c *controller) historyTasks() []task {
	store := c.control.Store
	cursors := history.Cursors{Store: store, Leases: c.leases}
	trimmer := &history.Trimmer{
		DiskQuota: c.diskQuota, Ledger: c.ledger, Work: c.work, Summaries: c.summaries, Cursors: cursors,
		Keep: c.settings.KeepJobs,
	}
	tasks := []task{
		{"trimming the history", time.Second, trimmer.Step},
		{"comparing clocks", clock.CompareEvery, c.clocks.Compare},
	}

	if c.discards() != (jobs.Discards{}) {
		eraser := &history.Eraser{Store: store, Ledger: c.ledger, Work: c.work, Cursors: cursors, IsLeader: c.leases.IsLeader}
		tasks = append(tasks, task{"erasing returns", time.Second, eraser.Step})
	}
	return tasks
}

func (c *controller) drainReturners(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), returnerTimeout)
	defer cancel()
	c.returners.Wait(ctx)
}
