// Package saltutil manages the agent's jobs and refreshes its data.
package saltutil

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{Name: "saltutil.running", Where: function.OnlyInAgent, ReadOnly: true, Immediate: true, OldRun: running, Doc: "Describe the jobs that are running."},
	{Name: "saltutil.is_running", Where: function.OnlyInAgent, Params: "fun:str", ReadOnly: true, Immediate: true, OldRun: running, Doc: "Describe the running jobs whose function fits a glob."},
	{Name: "saltutil.find_job", Where: function.OnlyInAgent, Params: "jid:str", ReadOnly: true, Immediate: true, OldRun: findJob, Doc: "Describe one job, if it is running."},
	{Name: "saltutil.signal_job", Where: function.OnlyInAgent, Params: "jid:str, sig:int", Immediate: true, OldRun: signalJob, Doc: "Send a signal, by number, to a job's processes."},
	{Name: "saltutil.term_job", Where: function.OnlyInAgent, Params: "jid:str", Immediate: true, OldRun: endOne(syscall.SIGTERM), Doc: "End a job with SIGTERM."},
	{Name: "saltutil.kill_job", Where: function.OnlyInAgent, Params: "jid:str", Immediate: true, OldRun: endOne(syscall.SIGKILL), Doc: "End a job with SIGKILL."},
	{Name: "saltutil.term_all_jobs", Where: function.OnlyInAgent, Immediate: true, OldRun: endAll(syscall.SIGTERM), Doc: "End every other job with SIGTERM."},
	{Name: "saltutil.kill_all_jobs", Where: function.OnlyInAgent, Immediate: true, OldRun: endAll(syscall.SIGKILL), Doc: "End every other job with SIGKILL."},
	{Name: "saltutil.refresh_grains", Params: "*, refresh_pillar:bool=True", OldRun: refreshGrains, Doc: "Collect the grains again."},
	{Name: "saltutil.refresh_modules", Where: function.OnlyInAgent, Params: "*, ~async=True(it takes no time), **kwargs", ReadOnly: true, OldRun: reloadModules, Doc: "Load custom code afresh when it is next used."},
	{Name: "sys.reload_modules", Where: function.OnlyInAgent, ReadOnly: true, OldRun: reloadModules, Doc: "Do the same as saltutil.refresh_modules."},
	{Name: "saltutil.refresh_pillar", Params: refreshParams, OldRun: refreshPillar, Doc: "Compile the pillar in memory again."},
	{Name: "saltutil.pillar_refresh", Params: refreshParams, OldRun: refreshPillar, Doc: "Do the same as saltutil.refresh_pillar."},
}

const (
	refreshParams = "~wait:bool=False(it always waits), timeout:float=30, ~clean_cache:bool=True(no pillar is cached)"

	// departureLimit is how long a job that was told to end is waited for.
	departureLimit = 5 * time.Second
	departurePoll  = 5 * time.Millisecond
	maxSignal      = 64
)

// others returns the running jobs but the caller's, narrowed by its jid or fun argument.
func others(c *function.Call) []*function.Job {
	if c.Env.Jobs == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.Env.Jobs.Running()), func(job *function.Job) bool {
		return c.Job != nil && job.ID == c.Job.ID ||
			c.Declares("jid") && job.ID != c.Str("jid") ||
			c.Declares("fun") && !glob.Match(c.Str("fun"), value.Text(job.Description.At("fun")))
	})
}

func running(c *function.Call) (value.Value, error) {
	found := value.NewList()
	for _, job := range others(c) {
		found.Append(value.Clone(job.Description))
	}
	return found, nil
}

func findJob(c *function.Call) (value.Value, error) {
	if jobs := others(c); len(jobs) > 0 {
		return value.Clone(jobs[0].Description), nil
	}
	return value.NewDict(), nil
}

func signalJob(c *function.Call) (value.Value, error) {
	if number := c.Int("sig"); number < 0 || number > maxSignal {
		return nil, function.BadArgument("argument 'sig' must be from 0 to %d", maxSignal)
	}
	return endOne(syscall.Signal(c.Int("sig")))(c)
}

func endOne(signal syscall.Signal) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		if reports := send(c, signal); len(reports) > 0 {
			return value.Str(reports[0]), nil
		}
		return value.Str(""), nil
	}
}

func endAll(signal syscall.Signal) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) { return value.StrList(send(c, signal)), nil }
}

// send signals the chosen jobs. It waits for those that must end, so that a
// find_job straight afterwards shows nothing.
func send(c *function.Call, signal syscall.Signal) (reports []string) {
	jobs := others(c)
	for _, job := range jobs {
		if job.Signal == nil {
			reports = append(reports, fmt.Sprintf("Job %s cannot be signalled from this process", job.ID))
			c.Retcode = function.RetcodeSoftFailure
			continue
		}
		job.Signal(signal)
		reports = append(reports, fmt.Sprintf("Signal %d sent to job %s at pid %s", int(signal), job.ID, value.Text(job.Description.At("pid"))))
	}
	signalled := func(job *function.Job) bool {
		return slices.ContainsFunc(jobs, func(sent *function.Job) bool { return sent.ID == job.ID && sent.Signal != nil })
	}
	deadline := time.Now().Add(departureLimit)
	for process.Terminates(signal) && c.Ctx.Err() == nil && time.Now().Before(deadline) && slices.ContainsFunc(others(c), signalled) {
		time.Sleep(departurePoll)
	}
	return reports
}

func refreshGrains(c *function.Call) (value.Value, error) {
	if err := c.Env.Grains.Refresh(c.Ctx); err != nil {
		return nil, err
	}
	if c.Env.Pillar == nil || c.Declares("refresh_pillar") && !c.Bool("refresh_pillar") {
		return value.True, nil
	}

	if err := c.Env.Pillar.Refresh(c.Ctx); err != nil {
		c.Warn("the grains are refreshed, but the pillar cannot be: %v", err)
		c.Retcode = function.RetcodeSoftFailure
	}
	return value.True, nil
}

func reloadModules(c *function.Call) (value.Value, error) {
	if c.Env.Extensions != nil {
		c.Env.Extensions.Reload()
	}
	return value.True, nil
}

func refreshPillar(c *function.Call) (value.Value, error) {
	if c.Env.Pillar == nil {
		return nil, errors.New("there is no pillar to refresh here")
	}
	ctx := c.Ctx
	if c.Given("timeout") {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.Seconds("timeout"), errors.New("the pillar was not refreshed within the timeout"))
		defer cancel()
	}
	if err := c.Env.Pillar.Refresh(ctx); err != nil {
		return nil, err
	}

	refreshed, err := c.Env.Pillar.Current(ctx)
	if err == nil && function.CheckPillar(refreshed) != nil {
		c.Retcode = function.RetcodeSoftFailure
	}
	return value.True, err
}
