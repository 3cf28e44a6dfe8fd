package iptables

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/brinemesh/brine/internal/builtin/internal/rehearse"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

const (
	common       = "name:str, table:str='filter', family:str='ipv4'"
	inChainState = common + ", chain:str=None, save=False"
	ruleParams   = "rules:list=None, **kwargs(are the options of the rule)"
	ruleDoc      = "\n\nThe other arguments are the rule, as for iptables.build_rule; rules takes a list of such states. save stores all rules in the usual file, or in the one that it names."
)

var stateFunctions = []state.Function{
	{Name: "iptables.append", Params: inChainState + ", !position=None, " + ruleParams, Platforms: function.Linux, OldPlan: onRule("iptables.append", appendRuleState), Doc: "Keep a rule in a chain, adding it at the end; for a position, use iptables.insert." + ruleDoc},
	{Name: "iptables.insert", Params: inChainState + ", position:int=1, " + ruleParams, Platforms: function.Linux, OldPlan: onRule("iptables.insert", insertRuleState), Doc: "Keep a rule in a chain, adding it at a position." + ruleDoc},
	{Name: "iptables.delete", Params: inChainState + ", position:int=None, " + ruleParams, Platforms: function.Linux, OldPlan: onRule("iptables.delete", deleteRuleState),
		Doc: "Keep a rule out of a chain, or delete whichever is at a position. With both, the rule is deleted wherever it stands." + ruleDoc},
	{Name: "iptables.chain_present", Params: common, Platforms: function.Linux, OldPlan: planning(chainPresent), Doc: "Keep a chain in a table."},
	{Name: "iptables.chain_absent", Params: common, Platforms: function.Linux, OldPlan: planning(chainAbsent), Doc: "Keep a chain, with its rules, out of a table."},
	{Name: "iptables.set_policy", Params: inChainState + ", policy:str=None, **kwargs", Platforms: function.Linux, OldPlan: planning(setPolicyState), Doc: "Keep a built-in chain's policy."},
	{Name: "iptables.flush", Params: inChainState + ", **kwargs", Platforms: function.Linux, OldPlan: planning(flush), Doc: "Keep a chain, or without one a whole table, free of rules."},
}

// A look returns what must be done to a table, or nil.
type look func(*state.Call, Table) (act func() error, err error)

// changesKey is Salt's, odd as it is.
const changesKey = "locale"

func planning(look look) state.OldPlanner {
	return func(c *state.Call) (state.Plan, error) {
		table, err := TableOf(&c.Call)
		if err != nil {
			return state.Plan{}, err
		}
		act, err := look(c, table)
		unsaved := false
		if err == nil && act == nil {
			unsaved, err = saveState(c, true)
		}
		subject := fmt.Sprintf("For %s, the %s table of %s", c.Str("name"), c.Str("table"), c.Str("family"))
		switch {
		case err != nil || act == nil && !unsaved:
			return state.Unchanged(subject + " needs no change"), err
		case act == nil:
			return state.Change(subject+" would be saved", nil, func() (state.Report, error) {
				_, err := saveState(c, false)
				return state.Done(subject+" was saved", nil), err
			}), nil
		}
		return state.Change(subject+" would be changed", nil, func() (state.Report, error) {
			if err := act(); err != nil {
				return state.Report{}, err
			}
			_, err := saveState(c, false)
			return state.Done(subject+" was changed", value.NewDict().Set(changesKey, c.Value("name"))), err
		}), nil
	}
}

func saveState(c *state.Call, dry bool) (changed bool, err error) {
	if !c.Declares("save") || !value.Truth(c.Value("save")) {
		return false, nil
	}
	path, _ := c.Value("save").(value.Str)
	_, changed, err = Save(&c.Call, string(path), dry)
	return changed, err
}

func when(needed bool, act func() error) func() error {
	if !needed {
		return nil
	}
	return act
}

func onRule(function string, decide func(c *state.Call, t Table, rule string, found bool) func() error) state.OldPlanner {
	return func(c *state.Call) (state.Plan, error) {
		if c.Has("rules") {
			if err := c.IgnoreExtra(); err != nil {
				return state.Plan{}, err
			}
			return planEach(c, function)
		}
		return planning(func(c *state.Call, t Table) (func() error, error) {
			rule, err := BuildRule(c.Extra)
			if err != nil {
				return nil, err
			}
			found, err := t.Has(c.Str("chain"), rule)
			return decide(c, t, rule, found), err
		})(c)
	}
}

// planEach plans each of the rules again when its turn comes, since the earlier ones change the table.
func planEach(c *state.Call, fun string) (state.Plan, error) {
	return rehearse.Plan("The list of rules "+c.Str("name"), "applied", func(dry bool) (*value.Dict, error) {
		changes, changed := value.NewDict(), value.NewList()
		for _, item := range c.List("rules") {
			rule, ok := item.(*value.Dict)
			if !ok {
				return changes, function.BadArgument("each of the rules must be a dictionary")
			}
			arguments := value.NewDict()
			for _, name := range []string{"name", "table", "family", "chain", "save", "position"} {
				arguments.Set(name, c.Value(name))
			}
			plan, err := c.PlanOf(fun, arguments.Update(rule))
			if err == nil && plan.Apply != nil && !dry {
				plan.Report, err = plan.Apply()
			}
			if plan.Result == state.Pending || plan.Changes.Len() > 0 {
				changed.Append(arguments.At("name"))
				changes.Set(changesKey, changed)
			}
			if err != nil {
				return changes, err
			}
		}
		return changes, nil
	})
}

func appendRuleState(c *state.Call, t Table, rule string, found bool) func() error {
	return when(!found, func() error { return t.Run("-A", c.Str("chain"), rule) })
}

func insertRuleState(c *state.Call, t Table, rule string, found bool) func() error {
	return when(!found, func() error { return t.Insert(c.Str("chain"), c.Int("position"), rule) })
}

func deleteRuleState(c *state.Call, t Table, rule string, found bool) func() error {
	chain := c.Str("chain")
	// A rule that is spelt out goes before a position, at which another rule may stand by now.
	if c.Has("position") && rule == "" {
		return func() error { return t.Run("-D", chain, strconv.Itoa(c.Int("position"))) }
	}

	return when(found, func() error {
		// A chain may have a rule several times, and iptables deletes one at a time.
		for {
			if err := t.Run("-D", chain, rule); err != nil {
				return err
			}
			left, err := t.Has(chain, rule)
			if !left || err != nil {
				return err
			}
		}
	})
}

func chainPresent(c *state.Call, t Table) (func() error, error) {
	chains, err := t.Chains()
	_, found := chains[c.Str("name")]
	return when(!found, func() error { return t.Run("-N", c.Str("name"), "") }), err
}

// chainAbsent does not empty a chain that it then could not delete.
func chainAbsent(c *state.Call, t Table) (func() error, error) {
	chains, err := t.Chains()
	chain, found := chains[c.Str("name")]
	return when(found, func() error {
		if chain.Policy != "-" || chain.Referenced {
			return fmt.Errorf("the chain %s is built in, or a rule still leads to it", c.Str("name"))
		}
		if err := t.Run("-F", c.Str("name"), ""); err != nil {
			return err
		}
		return t.Run("-X", c.Str("name"), "")
	}), err
}

func setPolicyState(c *state.Call, t Table) (func() error, error) {
	chains, err := t.Chains()
	chain, policy := c.Str("chain"), c.Str("policy")
	return when(chains[chain].Policy != policy, func() error { return t.Run("-P", chain, policy) }),
		cmp.Or(function.CheckWords("each of chain and policy", chain, policy), err)
}

func flush(c *state.Call, t Table) (func() error, error) {
	chains, err := t.Chains()
	rules := 0
	for name, chain := range chains {
		if c.Str("chain") == "" || c.Str("chain") == name {
			rules += chain.Rules
		}
	}
	return when(rules > 0, func() error { return t.Run("-F", c.Str("chain"), "") }), err
}
