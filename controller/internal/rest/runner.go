package rest

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/brinemesh/brine/internal/lang/args"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// runnerParams are those of the clients that run on a controller. Any other keyword is the function's.
const runnerParams = "fun, arg:list=None, kwarg:dict=None, timeout:float=None, full_return=False, **kwargs"

// runnerJob is a command for a controller: a runner, or a wheel function.
type runnerJob struct {
	*keywords
	request  jobs.Request
	patience time.Duration
}

func readRunner(s *server, command *value.Dict, isWheel bool) (*runnerJob, error) {
	bound, err := bind(runnerParams, command)
	if err != nil {
		return nil, err
	}
	named := bound.Dict("kwarg").Copy()
	for key, v := range command.All() {
		if name := value.Text(key); !bound.Declares(name) {
			named.Set(name, v)
		}
	}
	call, err := newCall(bound.Value("fun"), bound.List("arg"), named, args.ParseValue)
	request := jobs.Request{Runner: true, Wheel: isWheel, Calls: []jobs.Call{call}}
	if err := cmp.Or(err, request.Check()); err != nil {
		return nil, badRequest("%v", err)
	}
	return &runnerJob{bound, request, cmp.Or(max(bound.Seconds("timeout"), 0), s.settings.RestTimeout)}, nil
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
	ctx, cancel := context.WithTimeoutCause(ctx, j.patience, fmt.Errorf("it takes over %v; see timeout and rest_timeout", j.patience))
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
		if j.isOn("full_return") {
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
