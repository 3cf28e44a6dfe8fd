package saltutil

import (
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/args"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/targeting"
)

// JobArgs are the keywords that shape a job on agents. Embed them in a struct of arguments.
type JobArgs struct {
	Ret            string             `arg:"ret=" doc:"the returners that get each return, between commas"`
	RetConfig      string             `arg:"ret_config=None" doc:"the name of the returners' alternative settings"`
	RetKwargs      *value.Dict        `arg:"ret_kwargs=None" doc:"settings that override the returners' own"`
	Timeout        time.Duration      `arg:"timeout=None" doc:"seconds to wait for an agent that has fallen silent"`
	Batch          string             `arg:"batch=None" doc:"how many agents run it at once, as a count or a percentage"`
	BatchWait      time.Duration      `arg:"batch_wait=None" doc:"seconds before a batch's free place is filled"`
	Canary         int                `arg:"canary=None" doc:"how many agents must succeed before the others start"`
	MaxFailures    string             `arg:"max_failures=None" doc:"how many failures a batch allows, as a count or a percentage"`
	SkipLost       bool               `arg:"skip_lost=False" doc:"let a batch go on past an agent that is lost"`
	RestartTimeout time.Duration      `arg:"restart_timeout=None" doc:"seconds that a batch waits for an agent that restarts"`
	BatchSafeLimit int                `arg:"batch_safe_limit=None" doc:"make it a batch once this many agents match"`
	BatchSafeSize  string             `arg:"batch_safe_size=None" doc:"the size of the batch that batch_safe_limit makes"`
	Subset         int                `arg:"subset=None" doc:"run it on only this many of the agents, chosen at random"`
	Failhard       function.Opt[bool] `arg:"failhard=None" doc:"stop a batch at its first failure; None follows the setting"`
	_              function.Refused   `arg:"ssh=False"`
	_              function.Refused   `arg:"roster=None"`
}

// Order returns the job that runs a function on a target.
func (a JobArgs) Order(
	c *function.Call, target targeting.Target, fun string, given []value.Value, keywords *value.Dict,
) function.Order {
	order := function.Order{
		Function: fun, Target: target, Timeout: a.Timeout, Subset: a.Subset,

		Batch: a.Batch, BatchWait: a.BatchWait, SafeLimit: a.BatchSafeLimit, SafeSize: a.BatchSafeSize,
		Canary: a.Canary, MaxFailures: a.MaxFailures, SkipLost: a.SkipLost, RestartTimeout: a.RestartTimeout,
		Failhard: a.Failhard.Or(c.Env.Settings.Failhard),

		Returners:    strings.FieldsFunc(a.Ret, func(r rune) bool { return r == ',' || r == ' ' }),
		ReturnConfig: a.RetConfig, ReturnKwargs: a.RetKwargs,
	}
	order.Args, order.Kwargs = args.Split(given, keywords, func(word string) value.Value { return value.Str(word) })
	return order
}
