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

// localArgs are those of the four clients that reach agents. As in Salt, each ignores the others' and any that is
// unknown. A switch is any value, since a form sends it as text; see isOn.
type localArgs struct {
	Tgt       value.Value      `arg:"tgt" doc:"the agents to run on"`
	Fun       value.Value      `arg:"fun" doc:"the function, or a list of them"`
	Arg       []value.Value    `arg:"arg=None" doc:"its positional arguments, or a list of them for each function"`
	Kwarg     *value.Dict      `arg:"kwarg=None" doc:"its keyword arguments"`
	TgtType   targeting.Type   `arg:"tgt_type=glob" doc:"how tgt is read"`
	Delimiter string           `arg:"delimiter=None" doc:"what separates the keys in a target by grain or pillar"`
	Metadata  value.Value      `arg:"metadata=None" doc:"data to store with the job"`
	_         function.Refused `arg:"jid="`

	Ret          []string    `arg:"ret=None" doc:"the returners that also get the results"`
	RetConfig    string      `arg:"ret_config=None" doc:"the prefix of their alternative settings"`
	RetKwargs    *value.Dict `arg:"ret_kwargs=None" doc:"options that override theirs"`
	Executors    []string    `arg:"module_executors=None" doc:"the executors that run the function"`
	ExecutorOpts *value.Dict `arg:"executor_opts=None" doc:"their options"`

	Timeout       time.Duration `arg:"timeout=None" doc:"seconds to wait for an agent that is silent"`
	Grace         time.Duration `arg:"gather_job_timeout=None" doc:"further seconds that it has to say that it is still working"`
	FullReturn    value.Value   `arg:"full_return=False" doc:"give retcode and jid beside each return"`
	ExpectMinions value.Value   `arg:"expect_minions=False" doc:"say why an agent did not return, in place of False"`
	ShowTimeout   value.Value   `arg:"show_timeout=False" doc:"the same as expect_minions"`
	Verbose       value.Value   `arg:"verbose=False" doc:"the same as expect_minions"`

	Subset int `arg:"subset=3" doc:"how many agents local_subset chooses"`
	Sub    int `arg:"sub=None" doc:"the older name of subset"`

	Batch          jobs.Amount   `arg:"batch=10%" doc:"how many agents of local_batch work at once"`
	BatchWait      time.Duration `arg:"batch_wait=None" doc:"seconds for which a slot stays empty after each agent"`
	Canary         int           `arg:"canary=0" doc:"how many agents must succeed before any other starts"`
	MaxFailures    jobs.Amount   `arg:"max_failures=None" doc:"stop once more than this many have failed"`
	Failhard       value.Value   `arg:"failhard=False" doc:"stop at the first failure"`
	SkipLost       value.Value   `arg:"skip_lost=False" doc:"go on without an agent that is lost"`
	RestartTimeout time.Duration `arg:"restart_timeout=None" doc:"seconds that an agent has to come back from a restart"`
	Raw            value.Value   `arg:"raw=False" doc:"answer with each return's event"`

	_ function.IgnoredKeywords
}

// isOn reads a switch, which a form sends as text.
func isOn(v value.Value) bool {
	if word, isText := v.(value.Str); isText {
		return value.Truth(args.ParseValue(string(word)))
	}
	return value.Truth(v)
}

// localJob is a command for agents.
type localJob struct {
	localArgs
	request jobs.Request
	watch   jobs.WatchOptions
}

// readLocal reads a command. adjust, which may be nil, adds what is special to its client.
func readLocal(s *server, command *value.Dict, adjust func(*localJob)) (*localJob, error) {
	a, err := function.Bind[localArgs](nil, command)
	if err != nil {
		return nil, err
	}

	j := &localJob{localArgs: a}
	j.watch = jobs.WatchOptions{
		Timeout: cmp.Or(max(a.Timeout, 0), s.settings.Timeout, time.Second),
		Grace:   cmp.Or(max(a.Grace, 0), s.settings.GatherJobTimeout),
	}
	if err := j.fillRequest(); err != nil {
		return nil, badRequest("%v", err)
	}
	if adjust != nil {
		adjust(j)
	}

	if j.request.Batch == nil && (a.Canary != 0 || a.MaxFailures != "") {
		return nil, badRequest("canary and max_failures need the client local_batch")
	}
	if err := j.request.Check(); err != nil {
		return nil, badRequest("%v", err)
	}
	return j, nil
}

func (j *localJob) fillRequest() (err error) {
	j.request = jobs.Request{
		Timeout:      j.watch.Timeout,
		Returners:    splitCommas(strings.Join(j.Ret, ",")),
		ReturnConfig: j.RetConfig,
		Executors:    splitCommas(strings.Join(j.Executors, ",")),
	}

	j.request.Target, err = j.target()
	if err != nil {
		return err
	}
	j.request.Calls, err = j.calls()
	if err != nil {
		return err
	}

	if !value.IsNone(j.Metadata) {
		j.request.Metadata, err = value.EncodeCBOR(j.Metadata)
		if err != nil {
			return err
		}
	}
	j.request.ReturnKwargs, err = encodeOptions(j.RetKwargs)
	if err != nil {
		return err
	}
	j.request.ExecutorOpts, err = encodeOptions(j.ExecutorOpts)
	return err
}

// encodeOptions returns nil if there are none.
func encodeOptions(options *value.Dict) ([]byte, error) {
	if options.Len() == 0 {
		return nil, nil
	}
	return value.EncodeCBOR(options)
}

func splitCommas(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }

func (j *localJob) target() (targeting.Target, error) {
	target := targeting.Target{Type: j.TgtType, Delimiter: j.Delimiter}
	_, isList := value.Sequence(j.Tgt)
	words := value.Texts(j.Tgt)

	switch {
	case value.IsNone(j.Tgt):
		return target, errors.New("tgt is empty")
	case isList && target.Type == targeting.List:
		target.IDs = words
	case isList && target.Type == targeting.Compound:
		target.Expr = strings.Join(words, " ")
	case isList:
		return target, errors.New("a list as tgt needs the tgt_type list or compound")
	case target.Type == targeting.List:
		target.IDs = splitCommas(value.Text(j.Tgt))
	default:
		target.Expr = value.Text(j.Tgt)
	}
	return target, nil
}

// calls reads a list of functions as a compound call, which has a list of arguments for each.
func (j *localJob) calls() ([]jobs.Call, error) {
	asText := func(word string) value.Value { return value.Str(word) }
	functions, compound := value.Sequence(j.Fun)
	if !compound {
		call, err := newCall(j.Fun, j.Arg, j.Kwarg, asText)
		return []jobs.Call{call}, err
	}

	groups := j.Arg
	if j.Kwarg.Len() > 0 || len(groups) > 0 && len(groups) != len(functions) {
		return nil, errors.New("a list of functions takes no kwarg, and in arg one list for each")
	}

	calls := make([]jobs.Call, len(functions))
	for i, function := range functions {
		given, ok := []value.Value(nil), true
		if len(groups) > 0 {
			given, ok = value.Sequence(groups[i])
		}
		var err error
		calls[i], err = newCall(function, given, nil, asText)
		if err != nil || !ok {
			return nil, cmp.Or(err, errors.New("a list of functions takes in arg one list for each"))
		}
	}
	return calls, nil
}

func newCall(
	fun value.Value, given []value.Value, named *value.Dict, positional func(string) value.Value,
) (call jobs.Call, err error) {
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
	}
	if err != nil {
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
	case !isOn(j.ExpectMinions) && !isOn(j.ShowTimeout) && !isOn(j.Verbose):
		return value.False
	case result.Reason == jobs.ReasonOffline:
		full = noReturn("Not connected")
	default:
		full = noReturn("No response")
	}

	if isOn(j.FullReturn) {
		return full
	}
	return full.At("ret")
}

// noReturn is what Salt shows for an agent that did not return.
func noReturn(why string) *value.Dict {
	return value.NewDict().Set("out", value.Str("no_return")).
		Set("ret", value.Str("Minion did not return. ["+why+"]")).Set("retcode", value.Int(1))
}

func local(s *server, command *value.Dict) (action, error) {
	j, err := readLocal(s, command, nil)
	return j.collect, err
}

func localSubset(s *server, command *value.Dict) (action, error) {
	j, err := readLocal(s, command, func(j *localJob) { j.request.Subset = cmp.Or(j.Sub, j.Subset) })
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
		}
		if err != nil {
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
			Size: cmp.Or(j.Batch, "10%"), Wait: j.BatchWait, Failhard: isOn(j.Failhard),
			Canary: j.Canary, MaxFailures: j.MaxFailures, SkipLost: isOn(j.SkipLost), RestartTimeout: j.RestartTimeout,
		}
	})

	return func(ctx context.Context, user *session) (answers []value.Value, _ error) {
		// An answer has no retcode, so only the agents that were left out show that the batch has stopped.
		guarded := j.request.Batch.Canary != 0 || j.request.Batch.MaxFailures != ""

		job, results, err := j.results(ctx, user)
		for _, result := range results {
			switch {
			case guarded && !isOn(j.Raw) && (result.Outcome == jobs.Cancelled || result.Outcome == jobs.Lost):
				answers = append(answers, value.NewDict().Set(result.Agent, value.False))
			case result.Outcome != jobs.Returned:
			case result.Reason != "": // its return alone would read as success
				return nil, fail(http.StatusGatewayTimeout, "batch %s has failed: %s %s", job.ID, result.Agent, result.Reason)
			case isOn(j.Raw):
				tag := "salt/job/" + string(job.ID) + "/ret/" + result.Agent
				answers = append(answers,
					value.NewDict().Set("data", value.Readable(job.DescribeReturn(result))).Set("tag", value.Str(tag)))
			default:
				answers = append(answers, value.NewDict().Set(result.Agent, value.Readable(result.Value)))
			}
		}
		return answers, err
	}, err
}
