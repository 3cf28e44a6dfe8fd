package rest

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/args"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/targeting"
)

// localParams are those of the four clients that reach agents. As in Salt, each ignores the others' and any that is unknown.
const localParams = "tgt, fun, arg:list=None, kwarg:dict=None, tgt_type:str='glob', delimiter:str=None, metadata=None, " +
	"ret:list=None, ret_config:str=None, ret_kwargs:dict=None, timeout:float=None, gather_job_timeout:float=None, " +
	"full_return=False, expect_minions=False, show_timeout=False, verbose=False, subset:int=3, sub:int=None, " +
	"canary:int=0, max_failures:str=None, skip_lost=False, restart_timeout:float=None, " +
	"batch:str='10%', batch_wait:float=None, failhard=False, raw=False, !jid='', module_executors:list=None, executor_opts:dict=None, **kwargs"

// keywords are a command's, bound to a client's parameters.
type keywords struct{ function.Args }

func bind(params string, command *value.Dict) (*keywords, error) {
	signature, err := function.ParseSignature(params)
	if err != nil {
		return nil, err
	}
	bound, err := signature.Bind(nil, command)
	return &keywords{bound}, err
}

// isOn reads a switch, which a form sends as text.
func (k *keywords) isOn(name string) bool {
	if word, isText := k.Value(name).(value.Str); isText {
		return value.Truth(args.ParseValue(string(word)))
	}
	return value.Truth(k.Value(name))
}

// localJob is a command for agents.
type localJob struct {
	*keywords
	request jobs.Request
	watch   jobs.WatchOptions
}

func readLocal(s *server, command *value.Dict, adjust func(*localJob)) (j *localJob, err error) {
	j = &localJob{}
	if j.keywords, err = bind(localParams, command); err != nil {
		return nil, err
	}
	j.watch = jobs.WatchOptions{
		Timeout: cmp.Or(max(j.Seconds("timeout"), 0), s.settings.Timeout, time.Second),
		Grace:   cmp.Or(max(j.Seconds("gather_job_timeout"), 0), s.settings.GatherJobTimeout),
	}
	j.request.Timeout = j.watch.Timeout
	j.request.Returners, j.request.ReturnConfig = splitCommas(strings.Join(j.Strings("ret"), ",")), j.Str("ret_config")
	j.request.Executors = splitCommas(strings.Join(j.Strings("module_executors"), ","))
	var errs [5]error
	j.request.Target, errs[0] = j.target()
	j.request.Calls, errs[1] = j.calls()
	if j.Has("metadata") {
		j.request.Metadata, errs[2] = value.EncodeCBOR(j.Value("metadata"))
	}
	if j.Dict("ret_kwargs").Len() > 0 {
		j.request.ReturnKwargs, errs[3] = value.EncodeCBOR(j.Dict("ret_kwargs"))
	}
	if j.Dict("executor_opts").Len() > 0 {
		j.request.ExecutorOpts, errs[4] = value.EncodeCBOR(j.Dict("executor_opts"))
	}
	if adjust != nil {
		adjust(j)
	}
	if j.request.Batch == nil && (j.Int("canary") != 0 || j.Str("max_failures") != "") {
		return nil, badRequest("canary and max_failures need the client local_batch")
	}
	if err := cmp.Or(cmp.Or(errs[:]...), j.request.Check()); err != nil {
		return nil, badRequest("%v", err)
	}
	return j, nil
}

func splitCommas(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }

func (j *localJob) target() (targeting.Target, error) {
	target := targeting.Target{Type: targeting.Type(j.Str("tgt_type")), Delimiter: j.Str("delimiter")}
	items, isList := value.Sequence(j.Value("tgt"))
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = value.Text(item)
	}
	switch {
	case !j.Has("tgt"):
		return target, errors.New("tgt is empty")
	case isList && target.Type == targeting.List:
		target.IDs = words
	case isList && target.Type == targeting.Compound:
		target.Expr = strings.Join(words, " ")
	case isList:
		return target, errors.New("a list as tgt needs the tgt_type list or compound")
	case target.Type == targeting.List:
		target.IDs = splitCommas(value.Text(j.Value("tgt")))
	default:
		target.Expr = value.Text(j.Value("tgt"))
	}
	return target, nil
}

// calls reads a list of functions as a compound call, which has a list of arguments for each.
func (j *localJob) calls() ([]jobs.Call, error) {
	asText := func(word string) value.Value { return value.Str(word) }
	functions, compound := value.Sequence(j.Value("fun"))
	if !compound {
		call, err := newCall(j.Value("fun"), j.List("arg"), j.Dict("kwarg"), asText)
		return []jobs.Call{call}, err
	}
	groups := j.List("arg")
	if j.Dict("kwarg").Len() > 0 || len(groups) > 0 && len(groups) != len(functions) {
		return nil, errors.New("a list of functions takes no kwarg, and in arg one list for each")
	}
	calls := make([]jobs.Call, len(functions))
	for i, function := range functions {
		given, ok := []value.Value(nil), true
		if len(groups) > 0 {
			given, ok = value.Sequence(groups[i])
		}
		var err error
		if calls[i], err = newCall(function, given, nil, asText); err != nil || !ok {
			return nil, cmp.Or(err, errors.New("a list of functions takes in arg one list for each"))
		}
	}
	return calls, nil
}

func newCall(fun value.Value, given []value.Value, named *value.Dict, positional func(string) value.Value) (call jobs.Call, err error) {
	name, ok := fun.(value.Str)
	if !ok {
		return call, errors.New("fun must name a function")
	}
	call.Function = string(name)
	call.Args, call.Kwargs, err = function.EncodeArguments[jobs.Value](args.Split(given, named, positional))
	return call, err
}

// results runs the job, and returns what came of it in the order that it came. There is none if nothing matched.
func (j *localJob) results(ctx context.Context, user *session) (job *jobs.Job, results []jobs.Result, err error) {
	id, err := user.client.Submit(ctx, j.request)
	if errors.Is(err, jobs.ErrNoTargets) {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	for update, err := range user.client.Watch(ctx, id, j.watch) {
		switch {
		case err != nil:
			return nil, nil, unfinished(id, err)
		case update.Job != nil:
			job = update.Job
		case update.Batch != nil && update.Batch.Stalled:
			return nil, nil, fail(http.StatusGatewayTimeout, "batch %s has paused: %s", id, update.Batch.Paused)
		case update.Result != nil && job.IsFor(update.Result.Agent):
			results = append(results, *update.Result)
		}
	}
	return job, results, nil
}

// unfinished keeps a client from taking a job that has started for one that is safe to send again.
func unfinished(id jobs.ID, cause error) error {
	return fail(http.StatusGatewayTimeout, "job %s has started, and its results were not awaited: %v", id, cause)
}

func (j *localJob) collect(ctx context.Context, user *session) ([]value.Value, error) {
	job, results, err := j.results(ctx, user)
	byAgent := value.NewDict()
	for _, result := range results {
		byAgent.Set(result.Agent, j.show(job, result))
	}
	return []value.Value{byAgent}, err
}

func (j *localJob) show(job *jobs.Job, result jobs.Result) value.Value {
	full := value.NewDict()
	switch {
	case result.Outcome == jobs.Returned:
		described, _ := value.DecodeCBORDict(job.DescribeResult(result))
		full.Set("ret", described.At("return")).Set("retcode", described.At("retcode")).Set("jid", value.Str(job.ID))
		if result.Outputter != "" {
			full.Set("out", value.Str(result.Outputter))
		}
	case !slices.ContainsFunc([]string{"expect_minions", "show_timeout", "verbose"}, j.isOn):
		return value.False
	case result.Reason == jobs.ReasonOffline:
		full.Set("out", value.Str("no_return")).Set("ret", value.Str("Minion did not return. [Not connected]")).Set("retcode", value.Int(1))
	default:
		full.Set("out", value.Str("no_return")).Set("ret", value.Str("Minion did not return. [No response]")).Set("retcode", value.Int(1))
	}
	if j.isOn("full_return") {
		return full
	}
	return full.At("ret")
}

func local(s *server, command *value.Dict) (action, error) {
	j, err := readLocal(s, command, nil)
	return j.collect, err
}

func localSubset(s *server, command *value.Dict) (action, error) {
	j, err := readLocal(s, command, func(j *localJob) { j.request.Subset = cmp.Or(j.Int("sub"), j.Int("subset")) })
	if err == nil && j.request.Subset == 0 {
		err = badRequest("subset must be 1 or more")
	}
	return j.collect, err
}

func localAsync(s *server, command *value.Dict) (action, error) {
	j, err := readLocal(s, command, nil)
	return func(ctx context.Context, user *session) ([]value.Value, error) {
		id, err := user.client.Submit(ctx, j.request)
		if errors.Is(err, jobs.ErrNoTargets) {
			return []value.Value{value.NewDict()}, nil
		} else if err != nil {
			return nil, err
		}
		job, err := user.client.Job(ctx, id)
		if err != nil {
			return nil, unfinished(id, err)
		}
		reached := slices.DeleteFunc(slices.Clone(job.Targets), func(agent string) bool { return !job.IsFor(agent) })
		return []value.Value{value.NewDict().Set("jid", value.Str(id)).Set("minions", value.StrList(reached))}, nil
	}, err
}

// localBatch has one answer for each agent that returns.
func localBatch(s *server, command *value.Dict) (action, error) {
	j, err := readLocal(s, command, func(j *localJob) {
		j.request.Batch = &jobs.Batch{
			Size: jobs.Amount(cmp.Or(j.Str("batch"), "10%")), Wait: j.Seconds("batch_wait"), Failhard: j.isOn("failhard"),
			Canary: j.Int("canary"), MaxFailures: jobs.Amount(j.Str("max_failures")),
			SkipLost: j.isOn("skip_lost"), RestartTimeout: j.Seconds("restart_timeout"),
		}
	})
	return func(ctx context.Context, user *session) (answers []value.Value, _ error) {
		// An answer has no retcode, so only the agents that were left out show that the batch has stopped.
		guarded := j.request.Batch.Canary != 0 || j.request.Batch.MaxFailures != ""

		job, results, err := j.results(ctx, user)
		for _, result := range results {
			switch {
			case guarded && !j.isOn("raw") && (result.Outcome == jobs.Cancelled || result.Outcome == jobs.Lost):
				answers = append(answers, value.NewDict().Set(result.Agent, value.False))
			case result.Outcome != jobs.Returned:
			case result.Reason != "": // its return alone would read as success
				return nil, fail(http.StatusGatewayTimeout, "batch %s has failed: %s %s", job.ID, result.Agent, result.Reason)
			case j.isOn("raw"):
				tag := "salt/job/" + string(job.ID) + "/ret/" + result.Agent
				answers = append(answers, value.NewDict().Set("data", value.Readable(job.DescribeReturn(result))).Set("tag", value.Str(tag)))
			default:
				answers = append(answers, value.NewDict().Set(result.Agent, value.Readable(result.Value)))
			}
		}
		return answers, err
	}, err
}
