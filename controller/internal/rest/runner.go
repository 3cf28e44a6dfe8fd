package rest

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/args"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// runnerArgs are those of the clients that run on a controller.
type runnerArgs struct {
	Fun        value.Value   `arg:"fun" doc:"the runner or wheel function"`
	Arg        []value.Value `arg:"arg=None" doc:"its positional arguments"`
	Kwarg      *value.Dict   `arg:"kwarg=None" doc:"its keyword arguments"`
	Timeout    time.Duration `arg:"timeout=None" doc:"seconds to wait for it; rest_timeout if None"`
	FullReturn value.Value   `arg:"full_return=False" doc:"answer with the event of its return"`
	Extra      *value.Dict   `arg:"**kwargs" doc:"go to the function"`
}

// runnerJob is a command for a controller: a runner, or a wheel function.
type runnerJob struct {
	request    jobs.Request
	timeout    time.Duration
	fullReturn bool
}

func readRunner(s *server, command *value.Dict, isWheel bool) (*runnerJob, error) {
	a, err := function.Bind[runnerArgs](nil, command)
	if err != nil {
		return nil, err
	}
	call, err := newCall(a.Fun, a.Arg, a.Kwarg.Copy().Update(a.Extra), args.ParseValue)
	if err != nil {
		return nil, badRequest("%v", err)
	}

	request := jobs.Request{Runner: true, Wheel: isWheel, Calls: []jobs.Call{call}}
	if err := request.Check(); err != nil {
		return nil, badRequest("%v", err)
	}
	return &runnerJob{request, cmp.Or(max(a.Timeout, 0), s.settings.RestTimeout), isOn(a.FullReturn)}, nil
}

func (j *runnerJob) tag(id jobs.ID) value.Str {
	if j.request.Wheel {
		return "salt/wheel/" + value.Str(id)
	}
	return "salt/run/" + value.Str(id)
}

// outcome runs the job, and returns the data of its last event.
func (j *runnerJob) outcome(ctx context.Context, user *session) (jobs.ID, *value.Dict, error) {
	id, err := user.client.Submit(ctx, j.request)
	if err != nil {
		return id, nil, err
	}

	ctx, cancel := context.WithTimeoutCause(ctx, j.timeout,
		fmt.Errorf("it takes over %v; see timeout and rest_timeout", j.timeout))
	defer cancel()

	var job *jobs.Job
	for update, err := range user.client.Watch(ctx, id, jobs.WatchOptions{}) {
		switch result := update.Result; {
		case err != nil:
			return id, nil, unfinished(id, cmp.Or(context.Cause(ctx), err))
		case update.Job != nil:
			job = update.Job
		case result != nil && result.Outcome != jobs.Returned:
			return id, nil, fail(http.StatusInternalServerError, "job %s is %s: %s", id, result.Outcome, result.Reason)
		case result != nil:
			data, err := value.DecodeCBORDict(job.DescribeReturn(*result))
			for _, key := range []value.Str{"id", "retcode", "out"} {
				data.Delete(key)
			}
			return id, data.Set("_stamp", value.Str(result.Time.UTC().Format("2006-01-02T15:04:05.000000"))), err
		}
	}

	return id, nil, fail(http.StatusInternalServerError, "job %s has ended without a result", id)
}

func runner(s *server, command *value.Dict) (action, error) {
	j, err := readRunner(s, command, false)
	return func(ctx context.Context, user *session) ([]value.Value, error) {
		id, data, err := j.outcome(ctx, user)
		if j.fullReturn {
			return []value.Value{value.NewDict().Set("data", data).Set("tag", j.tag(id)+"/ret")}, err
		}
		return []value.Value{data.At("return")}, err
	}, err
}

func wheel(s *server, command *value.Dict) (action, error) {
	j, err := readRunner(s, command, true)
	return func(ctx context.Context, user *session) ([]value.Value, error) {
		id, data, err := j.outcome(ctx, user)
		if err != nil {
			return nil, err
		}
		data.Delete(value.Str("fun_args"))
		return []value.Value{value.NewDict().Set("tag", j.tag(id)).Set("data", data.Set("tag", j.tag(id)))}, nil
	}, err
}

func startOnController(isWheel bool) client {
	return func(s *server, command *value.Dict) (action, error) {
		j, err := readRunner(s, command, isWheel)
		return func(ctx context.Context, user *session) ([]value.Value, error) {
			id, err := user.client.Submit(ctx, j.request)
			return []value.Value{value.NewDict().Set("tag", j.tag(id)).Set("jid", value.Str(id))}, err
		}, err
	}
}
