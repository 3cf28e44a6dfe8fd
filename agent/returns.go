package agent

import (
	"slices"

	"github.com/brinemesh/brine/agent/internal/runner"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/returner"
	"github.com/brinemesh/brine/targeting"
)

func (in *instance) newReturners() *returner.Set {
	s := in.settings
	return returner.New(returner.Options{
		Env: in.env, Always: s.Returners, Cache: s.CacheJobs, Timeout: s.ReturnerTimeout, Lookup: in.customReturner,
	})
}

// startMineJob updates the mine as a job, which returns. One that still runs is left to finish.
func (d *service) startMineJob() {
	const fun = "mine.update"
	isUpdate := func(job *function.Job) bool { return job.Description.At("fun") == value.Str(fun) }
	if slices.ContainsFunc(d.runner.Running(), isUpdate) {
		return
	}

	d.runner.Start(jobs.Request{
		Target: targeting.Target{Expr: d.settings.ID}, Calls: []jobs.Call{{Function: fun}},
		User: "root", Trigger: "mine_interval",
	}, runner.StartOptions{})
}
