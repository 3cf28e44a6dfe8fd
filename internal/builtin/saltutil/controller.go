package saltutil

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/args"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/topfile"
)

// JobParams are the keywords that shape a job on agents, which AgentOrder reads.
const JobParams = `ret:str='', ret_config:str=None, ret_kwargs:dict=None, timeout:float=None, batch:str=None, batch_wait:float=None,
	canary:int=None, max_failures:str=None, skip_lost:bool=False, restart_timeout:float=None, batch_safe_limit:int=None, batch_safe_size:str=None,
	subset:int=None, failhard:bool=None, !ssh=False, !roster=None`

// controllerFunctions are those of the saltutil module that work on a controller:
// in orchestrations, pillar templates and reactions.
var controllerFunctions = []function.Function{
	{Name: "saltutil.runner", Params: "name:str, arg:list=None, kwarg:dict=None, full_return:bool=False, saltenv:str='base', !jid=None, **kwargs(go to the runner)", OldRun: runRunner,
		Relays: true,
		Doc:    "Run a runner, and return its result. It works on a controller only."},
	{Name: "saltutil.wheel", Params: "name:str, *args, **kwargs(go to the wheel function)", OldRun: runWheel, Relays: true,
		Doc: "Run a wheel function, and describe its job. It works on a controller only."},
	{Name: "saltutil.cmd", Params: "tgt, fun:str, arg:list=None, *, tgt_type:str='glob', kwarg:dict=None, " + JobParams + ", expect_minions:bool=False, **kwargs", OldRun: runOnAgents,
		Doc: "Run a function on agents, and return each one's ret and retcode. It works on a controller only."},
}

// RunnerOrder types the arguments of a runner or a wheel function as the command line does.
func RunnerOrder(place function.Place, fun string, given []value.Value, keywords *value.Dict) function.Order {
	order := function.Order{Place: place, Function: fun}
	order.Args, order.Kwargs = args.Split(given, keywords, args.ParseValue)
	for _, key := range order.Kwargs.Keys() {
		if strings.HasPrefix(value.Text(key), "__") {
			order.Kwargs.Delete(key)
		}
	}
	return order
}

// AgentOrder reads a job from a call that declares tgt, tgt_type and JobParams.
func AgentOrder(c *function.Call, fun string, given []value.Value, keywords *value.Dict) function.Order {
	order := function.Order{
		Function: fun, Target: topfile.Target(c.Value("tgt"), c.Str("tgt_type")), Timeout: c.Seconds("timeout"),
		Subset: c.Int("subset"), Batch: c.Str("batch"), BatchWait: c.Seconds("batch_wait"),
		Failhard:  c.Bool("failhard") || !c.Has("failhard") && value.Truth(c.Env.Opts.At("failhard")),
		Returners: strings.FieldsFunc(c.Str("ret"), func(r rune) bool { return r == ',' || r == ' ' }),
	}
	order.Canary, order.MaxFailures, order.SkipLost = c.Int("canary"), c.Str("max_failures"), c.Bool("skip_lost")
	order.RestartTimeout, order.SafeLimit, order.SafeSize = c.Seconds("restart_timeout"), c.Int("batch_safe_limit"), c.Str("batch_safe_size")
	order.ReturnConfig, order.ReturnKwargs = c.Str("ret_config"), c.Dict("ret_kwargs")
	order.Args, order.Kwargs = args.Split(given, keywords, func(word string) value.Value { return value.Str(word) })
	return order
}

func runOne(c *function.Call, order function.Order) (function.Finished, error) {
	controller, err := c.Controller()
	if err != nil {
		return function.Finished{}, fmt.Errorf("%s cannot be run: %w", order.Function, err)
	}
	finished, err := controller.Run(c, "", order)
	if err != nil {
		return function.Finished{}, err
	}
	return finished[0], nil
}

// runHere returns the job as Salt's full_return describes it.
func runHere(c *function.Call, prefix string, order function.Order) (*value.Dict, error) {
	finished, err := runOne(c, order)
	if err != nil {
		return nil, err
	}
	answer := finished.Answers[0]
	if answer.Missing != "" {
		return nil, fmt.Errorf("%s did not return: %s", order.Function, answer.Missing)
	}
	if answer.Retcode != 0 {
		c.Retcode = function.RetcodeSoftFailure
	}
	return value.NewDict().Set("fun", value.Str(prefix+order.Function)).Set("jid", value.Str(finished.JID)).
		Set("return", answer.Value).Set("success", value.Bool(answer.Retcode == 0)), nil
}

func runRunner(c *function.Call) (value.Value, error) {
	order := RunnerOrder(function.AsRunner, c.Str("name"), c.List("arg"), c.Dict("kwarg").Copy().Update(c.Extra))
	order.Saltenv = c.Str("saltenv")
	described, err := runHere(c, "runner.", order)
	if err != nil || c.Bool("full_return") {
		return described, err
	}
	// A template would take the text of an error for data.
	if failure, isText := described.At("return").(value.Str); isText && described.At("success") == value.False {
		return nil, fmt.Errorf("the runner %s failed: %s", order.Function, failure)
	}
	return described.At("return"), nil
}

func runWheel(c *function.Call) (value.Value, error) {
	return runHere(c, "wheel.", RunnerOrder(function.AsWheel, c.Str("name"), c.Rest, c.Extra))
}

// NoteFailures sets the retcode unless a job reached some agents, and all of those succeeded.
func NoteFailures(c *function.Call, finished function.Finished) {
	failed := func(answer function.Answer) bool { return answer.Missing != "" || answer.Retcode != 0 }
	if len(finished.Answers) == 0 || slices.ContainsFunc(finished.Answers, failed) {
		c.Retcode = function.RetcodeSoftFailure
	}
}

func runOnAgents(c *function.Call) (value.Value, error) {
	finished, err := runOne(c, AgentOrder(c, c.Str("fun"), c.List("arg"), c.Dict("kwarg")))
	NoteFailures(c, finished)
	returns := value.NewDict()
	for _, answer := range finished.Answers {
		if answer.Missing != "" {
			if c.Bool("expect_minions") {
				returns.Set(answer.Agent, value.NewDict().Set("failed", value.True))
			}
			continue
		}
		described := value.NewDict().Set("ret", answer.Value).Set("retcode", value.Int(answer.Retcode)).Set("jid", value.Str(finished.JID))
		if answer.Outputter != "" {
			described.Set("out", value.Str(answer.Outputter))
		}
		returns.Set(answer.Agent, described)
	}
	return returns, err
}
