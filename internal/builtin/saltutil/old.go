package saltutil

import (
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/args"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/topfile"
)

// SyncLists gives way to SyncFunctions.
const SyncLists = ""

// DeclareSyncs gives way to SyncFunctions.
func DeclareSyncs(_ string, kinds []string, sync func(*function.Call, function.SyncRequest) (function.Synced, error)) []function.Function {
	return SyncFunctions(kinds, func(c *function.Call, request function.SyncRequest, _ bool) (function.Synced, error) {
		return sync(c, request)
	}, function.Default("saltenv", value.Str("base")), function.Without("refresh"))
}

// JobParams are the keywords that shape a job on agents, which AgentOrder reads.
const JobParams = `ret:str='', ret_config:str=None, ret_kwargs:dict=None, timeout:float=None, batch:str=None, batch_wait:float=None,
	canary:int=None, max_failures:str=None, skip_lost:bool=False, restart_timeout:float=None, batch_safe_limit:int=None, batch_safe_size:str=None,
	subset:int=None, failhard:bool=None, !ssh=False, !roster=None`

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
