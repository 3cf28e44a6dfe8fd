package saltutil

import (
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/value"
)

const (
	// endTimeout is how long a job that was told to end is waited for.
	endTimeout = 5 * time.Second
	endPoll    = 5 * time.Millisecond
	maxSignal  = 64
)

// jobFunctions look at or end other jobs, so they wait for none of them.
func jobFunctions() []function.Function {
	functions := []function.Function{
		{Name: "saltutil.running", ReadOnly: true, Run: function.Plain(running), Doc: "Describe the jobs that are running."},
		{
			Name: "saltutil.is_running", ReadOnly: true, Run: function.With(isRunning),
			Doc: "Describe the running jobs whose function fits a glob.",
		},
		{Name: "saltutil.find_job", ReadOnly: true, Run: function.With(findJob), Doc: "Describe one job, if it is running."},
		{Name: "saltutil.signal_job", Run: function.With(signalJob), Doc: "Send a signal, by number, to a job's processes."},
		{Name: "saltutil.term_job", Run: endOne(syscall.SIGTERM), Doc: "End a job with SIGTERM."},
		{Name: "saltutil.kill_job", Run: endOne(syscall.SIGKILL), Doc: "End a job with SIGKILL."},
		{Name: "saltutil.term_all_jobs", Run: endAll(syscall.SIGTERM), Doc: "End every other job with SIGTERM."},
		{Name: "saltutil.kill_all_jobs", Run: endAll(syscall.SIGKILL), Doc: "End every other job with SIGKILL."},
	}

	for i := range functions {
		functions[i].Where, functions[i].Immediate = function.OnlyInAgent, true
	}
	return functions
}

// otherJobs returns the running jobs that match, but for the caller's.
func otherJobs(c *function.Call, matches func(*function.Job) bool) []*function.Job {
	if !function.Present(c.Env.Jobs) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.Env.Jobs.Running()), func(job *function.Job) bool {
		return job.ID == c.Job.ID || !matches(job)
	})
}

func anyJob(*function.Job) bool { return true }

func describeAll(jobs []*function.Job) *value.List {
	described := value.NewList()
	for _, job := range jobs {
		described.Append(job.Describe())
	}
	return described
}

func running(c *function.Call) (value.Value, error) { return describeAll(otherJobs(c, anyJob)), nil }

type isRunningArgs struct {
	Fun string `arg:"fun" doc:"a glob of function names"`
}

func isRunning(c *function.Call, a isRunningArgs) (value.Value, error) {
	fits := func(job *function.Job) bool { return glob.Match(a.Fun, value.Text(job.Description.At("fun"))) }
	return describeAll(otherJobs(c, fits)), nil
}

type jidArgs struct {
	JID string `arg:"jid" doc:"the job's id"`
}

func (a jidArgs) matches(job *function.Job) bool { return job.ID == a.JID }

func findJob(c *function.Call, a jidArgs) (value.Value, error) {
	if jobs := otherJobs(c, a.matches); len(jobs) > 0 {
		return jobs[0].Describe(), nil
	}
	return value.NewDict(), nil
}

type signalArgs struct {
	jidArgs
	Sig int `arg:"sig" doc:"the signal's number"`
}

func signalJob(c *function.Call, a signalArgs) (value.Value, error) {
	if a.Sig < 0 || a.Sig > maxSignal {
		return nil, function.BadArgument("argument 'sig' must be from 0 to %d", maxSignal)
	}

	if reports := send(c, otherJobs(c, a.matches), syscall.Signal(a.Sig)); len(reports) > 0 {
		return value.Str(reports[0]), nil
	}
	return value.Str(""), nil
}

func endOne(signal syscall.Signal) function.Handler {
	return function.With(func(c *function.Call, a jidArgs) (value.Value, error) {
		return signalJob(c, signalArgs{a, int(signal)})
	})
}

func endAll(signal syscall.Signal) function.Handler {
	return function.Plain(func(c *function.Call) (value.Value, error) {
		return value.StrList(send(c, otherJobs(c, anyJob), signal)), nil
	})
}

// send signals jobs. It waits for those that must end, so that a find_job straight afterwards shows nothing.
func send(c *function.Call, jobs []*function.Job, signal syscall.Signal) (reports []string) {
	signalled := map[string]bool{}
	for _, job := range jobs {
		if job.Signal == nil {
			reports = append(reports, fmt.Sprintf("Job %s cannot be signalled from this process", job.ID))
			c.Retcode = function.RetcodeSoftFailure
			continue
		}

		pid := value.Text(job.Describe().At("pid"))
		job.Signal(signal)
		signalled[job.ID] = true
		reports = append(reports, fmt.Sprintf("Signal %d sent to job %s at pid %s", int(signal), job.ID, pid))
	}
	if !process.Terminates(signal) {
		return reports
	}

	wasSignalled := func(job *function.Job) bool { return signalled[job.ID] }
	deadline := time.Now().Add(endTimeout)
	for c.Ctx.Err() == nil && time.Now().Before(deadline) && len(otherJobs(c, wasSignalled)) > 0 {
		time.Sleep(endPoll)
	}
	return reports
}
