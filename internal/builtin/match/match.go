// Package match says whether targets select this agent.
package match

import (
	"cmp"
	"errors"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/topfile"
	"github.com/brinemesh/brine/targeting"
)

const (
	byID   = "tgt, minion_id:str=None"
	byData = "tgt, delimiter:str=':'"
)

var functions = []function.Function{
	matcher(targeting.Glob, byID, "a glob fits the id"),
	matcher(targeting.PCRE, byID, "a regular expression fits the id"),
	matcher(targeting.List, byID, "a list holds the id"),
	matcher(targeting.Compound, byID, "a compound target selects this agent"),
	matcher(targeting.Grain, byData, "a glob fits a grain"),
	matcher(targeting.GrainPCRE, byData, "a regular expression fits a grain"),
	matcher(targeting.Pillar, byData, "a glob fits a pillar value"),
	matcher(targeting.PillarPCRE, byData, "a regular expression fits a pillar value"),
	matcher(targeting.IPCIDR, "tgt", "this agent has an address, or is in a subnet"),
	{Name: "match.filter_by", Params: "lookup:dict, tgt_type:str='compound', minion_id:str=None, merge:dict=None, merge_lists:bool=False, default='default'", ReadOnly: true, OldRun: filterBy,
		Doc: "Return the first entry of a table whose key, a target, selects this agent."},
	{Name: "match.search_by", Params: "lookup:dict, tgt_type:str='compound', minion_id:str=None", ReadOnly: true, OldRun: searchBy,
		Doc: "List the keys of a table whose lists of targets select this agent, or return None."},
	{Name: "match.ifelse", Params: "*args, tgt_type:str='compound', minion_id:str=None, merge:dict=None, merge_lists:bool=False", ReadOnly: true, OldRun: ifElse,
		Doc: "Take pairs of a target and a result, then a default, and return the first result whose target selects this agent."},
}

func matcher(kind targeting.Type, params, question string) function.Function {
	return function.Function{Name: "match." + string(kind), Params: params, ReadOnly: true, Doc: "Report whether " + question + ".",
		OldRun: func(c *function.Call) (value.Value, error) {
			matched, err := selects(c, c.Value("tgt"), string(kind))
			return value.Bool(matched), err
		}}
}

// selects takes a malformed target as no match, because a table's keys need not all be targets.
func selects(c *function.Call, expr value.Value, kind string) (bool, error) {
	target := topfile.Target(expr, strings.TrimSuffix(kind, "_"))
	if c.Declares("delimiter") {
		target.Delimiter = c.Str("delimiter")
	}
	matcher, err := targeting.Parse(target, topfile.Nodegroups(c.Env.Opts.At("nodegroups")))
	if fault, ok := errors.AsType[*targeting.SyntaxError](err); ok {
		c.Env.Log.Warn().Msgf("a %s target matches nothing: %s", kind, fault.Reason)
		return false, nil
	} else if err != nil {
		return false, err
	}
	agent := targeting.Agent{ID: c.Env.ID}
	if c.Declares("minion_id") {
		agent.ID = cmp.Or(c.Str("minion_id"), agent.ID)
	}
	if matcher.UsesGrains() {
		agent.Grains = (*targeting.Data)(c.Grains())
	}
	if matcher.UsesPillar() {
		pillar, err := c.Pillar()
		if err != nil {
			return false, err
		}
		agent.Pillar = (*targeting.Data)(pillar)
	}
	return matcher.Match(agent)
}

func withMerge(c *function.Call, entry value.Value) (value.Value, error) {
	if c.Dict("merge").Len() == 0 {
		return entry, nil
	}
	if value.IsNone(entry) {
		return c.Dict("merge"), nil
	}
	dict, ok := entry.(*value.Dict)
	if !ok {
		return nil, function.BadArgument("argument 'merge' cannot be laid over this %s", entry.TypeName())
	}
	return value.Merge(dict, value.Clone(c.Dict("merge")), c.Bool("merge_lists")), nil
}

func filterBy(c *function.Call) (value.Value, error) {
	for target, entry := range c.Dict("lookup").All() {
		if matched, err := selects(c, target, c.Str("tgt_type")); err != nil {
			return nil, err
		} else if matched {
			return withMerge(c, entry)
		}
	}
	entry, _ := c.Dict("lookup").Lookup(c.Value("default"))
	return entry, nil
}

func searchBy(c *function.Call) (value.Value, error) {
	found := value.NewList()
	for key, listed := range c.Dict("lookup").All() {
		targets, ok := value.Sequence(listed)
		if !ok {
			targets = []value.Value{listed}
		}
		for _, target := range targets {
			if matched, err := selects(c, target, c.Str("tgt_type")); err != nil {
				return nil, err
			} else if matched {
				found.Append(key)
			}
		}
	}
	if len(found.Items) == 0 {
		return value.None, nil
	}
	return found, nil
}

func ifElse(c *function.Call) (value.Value, error) {
	if len(c.Rest)%2 == 0 {
		return nil, function.BadArgument("it needs an odd number of arguments")
	}
	for i := 0; i+1 < len(c.Rest); i += 2 {
		verdict, isBool := c.Rest[i].(value.Bool)
		matched := bool(verdict)
		if !isBool {
			var err error
			if matched, err = selects(c, c.Rest[i], c.Str("tgt_type")); err != nil {
				return nil, err
			}
		}
		if matched {
			return withMerge(c, c.Rest[i+1])
		}
	}
	return c.Rest[len(c.Rest)-1], nil
}
