package agent

import (
	"slices"

	"github.com/brinemesh/brine/agent/internal/runner"
	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/returner"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/jobs"
	"github.com/brinemesh/brine/targeting"
)

func (in *instance) newReturners() *returner.Set {
	s := in.settings
	return returner.New(returner.Options{Env: in.env, Always: s.Returners, Cache: s.CacheJobs, Timeout: s.ReturnerTimeout, Lookup: in.customReturner})
}

// startMineJob updates the mine as a job, which returns. One that still runs is left to finish.
func (d *service) startMineJob() {
	const function = "mine.update"
	if !slices.ContainsFunc(d.runner.Running(), func(job *module.Job) bool { return job.Description.At("fun") == value.Str(function) }) {
		d.runner.Start(jobs.Request{Target: targeting.Target{Expr: d.settings.ID}, Calls: []jobs.Call{{Function: function}}, User: "root", Trigger: "mine_interval"}, runner.Terms{})
	}
}
