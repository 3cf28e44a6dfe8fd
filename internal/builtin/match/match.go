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

var functions = []function.Function{
	matcher(targeting.Glob, "a glob fits the id", "delimiter"),
	matcher(targeting.PCRE, "a regular expression fits the id", "delimiter"),
	matcher(targeting.List, "a list holds the id", "delimiter"),
	matcher(targeting.Compound, "a compound target selects this agent", "delimiter"),
	matcher(targeting.Grain, "a glob fits a grain", "minion_id"),
	matcher(targeting.GrainPCRE, "a regular expression fits a grain", "minion_id"),
	matcher(targeting.Pillar, "a glob fits a pillar value", "minion_id"),
	matcher(targeting.PillarPCRE, "a regular expression fits a pillar value", "minion_id"),
	matcher(targeting.IPCIDR, "this agent has an address, or is in a subnet", "minion_id", "delimiter"),
	{
		Name: "match.filter_by", Run: function.With(filterBy), ReadOnly: true,
		Doc: "Return the first entry of a table whose key, a target, selects this agent.",
	},
	{
		Name: "match.search_by", Run: function.With(searchBy), ReadOnly: true,
		Doc: "List the keys of a table whose lists of targets select this agent, or return None.",
	},
	{
		Name: "match.ifelse", Run: function.With(ifElse), ReadOnly: true,
		Doc: "Return the first result whose target selects this agent, or else the default.",
	},
}

type idArg struct {
	MinionID string `arg:"minion_id=None" doc:"an id to match in place of this agent's"`
}

type matcherArgs struct {
	Target value.Value `arg:"tgt" doc:"the target"`
	idArg
	Delimiter string `arg:"delimiter=:" doc:"what stands between the steps of the path, and before the pattern"`
}

// matcher declares the function for one kind of target. It lacks the parameters that mean nothing for that kind.
func matcher(kind targeting.Type, question string, lacks ...string) function.Function {
	run := func(c *function.Call, a matcherArgs) (value.Value, error) {
		target := topfile.Target(a.Target, string(kind))
		target.Delimiter = a.Delimiter

		matched, err := a.matches(c, target)
		return value.Bool(matched), err
	}
	return function.Function{
		Name: "match." + string(kind), Run: function.With(run, function.Without(lacks...)), ReadOnly: true,
		Doc: "Report whether " + question + ".",
	}
}

// matches takes a malformed target as no match, because a table's keys need not all be targets.
func (a idArg) matches(c *function.Call, target targeting.Target) (bool, error) {
	matcher, err := targeting.Parse(target, topfile.Nodegroups(c.Env.Settings.Nodegroups))
	if fault, ok := errors.AsType[*targeting.SyntaxError](err); ok {
		c.Env.Log.Warn().Str("tgt_type", string(target.Type)).Str("reason", fault.Reason).
			Msg("a target matches nothing")
		return false, nil
	}
	if err != nil {
		return false, err
	}

	// The grains and the pillar are copied for the job on first use, so they are read only if need be.
	agent := targeting.Agent{ID: cmp.Or(a.MinionID, c.Env.ID)}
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

type targetArgs struct {
	Type string `arg:"tgt_type=compound" doc:"the kind of every target, such as glob or grain"`
	idArg
}

func (a targetArgs) selects(c *function.Call, expr value.Value) (bool, error) {
	// Salt's own name for the list matcher is list_.
	return a.matches(c, topfile.Target(expr, strings.TrimSuffix(a.Type, "_")))
}

type mergeArgs struct {
	Merge      *value.Dict `arg:"merge=None" doc:"a dictionary to lay over what a target chose"`
	MergeLists bool        `arg:"merge_lists=False" doc:"with merge, join lists rather than replace them"`
}

func (a mergeArgs) over(entry value.Value) (value.Value, error) {
	if a.Merge.Len() == 0 {
		return entry, nil
	}
	if value.IsNone(entry) {
		return a.Merge, nil
	}

	dict, ok := entry.(*value.Dict)
	if !ok {
		return nil, function.BadArgument("argument 'merge' cannot be laid over this %s", entry.TypeName())
	}
	return value.Merge(dict, value.Clone(a.Merge), a.MergeLists), nil
}

type filterByArgs struct {
	Table *value.Dict `arg:"lookup" doc:"the table, whose keys are targets"`
	targetArgs
	mergeArgs
	Default value.Value `arg:"default=default" doc:"the key of the entry to return if no target selects the agent"`
}

func filterBy(c *function.Call, a filterByArgs) (value.Value, error) {
	for target, entry := range a.Table.All() {
		matched, err := a.selects(c, target)
		if err != nil {
			return nil, err
		}
		if matched {
			return a.over(entry)
		}
	}

	entry, _ := a.Table.Lookup(a.Default)
	return entry, nil
}

type searchByArgs struct {
	Table *value.Dict `arg:"lookup" doc:"the table, whose values are lists of targets"`
	targetArgs
}

func searchBy(c *function.Call, a searchByArgs) (value.Value, error) {
	found := value.NewList()
	for key, targets := range a.Table.All() {
		for _, target := range value.Items(targets) {
			matched, err := a.selects(c, target)
			if err != nil {
				return nil, err
			}
			if matched {
				found.Append(key)
			}
		}
	}

	if len(found.Items) == 0 {
		return value.None, nil
	}
	return found, nil
}

type ifElseArgs struct {
	Items []value.Value `arg:"*args" doc:"pairs of a target (or True or False) and a result, then the default"`
	targetArgs
	mergeArgs
}

func ifElse(c *function.Call, a ifElseArgs) (value.Value, error) {
	if len(a.Items)%2 == 0 {
		return nil, function.BadArgument("it needs an odd number of arguments")
	}

	last := len(a.Items) - 1
	for i := 0; i < last; i += 2 {
		matched, err := a.holds(c, a.Items[i])
		if err != nil {
			return nil, err
		}
		if matched {
			return a.over(a.Items[i+1])
		}
	}
	return a.Items[last], nil
}

func (a ifElseArgs) holds(c *function.Call, condition value.Value) (bool, error) {
	if verdict, ok := condition.(value.Bool); ok {
		return bool(verdict), nil
	}
	return a.selects(c, condition)
}
