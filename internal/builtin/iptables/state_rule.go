package iptables

import (
	"strconv"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/record"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// ruleStateArgs end the arguments of a state that is about a rule.
type ruleStateArgs struct {
	Rules   function.Opt[[]value.Value] `arg:"rules=None" doc:"a list of rules, each a dictionary of this state's arguments"`
	Options *value.Dict                 `arg:"**kwargs" doc:"are the options of the rule, as for iptables.build_rule"`
}

// find returns the rule's text, and whether a chain has it.
func (a ruleStateArgs) find(t table, chain string) (rule string, found bool, err error) {
	rule, err = ruleText(a.Options)
	if err != nil {
		return "", false, err
	}

	found, err = t.has(chain, rule)
	return rule, found, err
}

type appendStateArgs struct {
	chainStateArgs
	_ function.Refused `arg:"position=None"`
	ruleStateArgs
}

func planAppend(c *state.Call, a appendStateArgs) (state.Plan, error) {
	if a.Rules.Set {
		return planList(c, "iptables.append", a.asKeywords(), a.Rules.Value)
	}

	return a.plan(c, a.Save, func(t table) (func() error, error) {
		rule, found, err := a.find(t, a.Chain)
		if err != nil || found {
			return nil, err
		}
		return func() error { return t.run("-A", a.Chain, rule) }, nil
	})
}

type positionStateArgs struct {
	chainStateArgs
	Position function.Opt[int] `arg:"position=None" doc:"the rule's place, from 1; for insert, a negative one counts from the end"`
	ruleStateArgs
}

func planInsert(c *state.Call, a positionStateArgs) (state.Plan, error) {
	if a.Rules.Set {
		return planList(c, "iptables.insert", a.asKeywords(), a.Rules.Value)
	}

	return a.plan(c, a.Save, func(t table) (func() error, error) {
		rule, found, err := a.find(t, a.Chain)
		if err != nil || found {
			return nil, err
		}
		return func() error { return t.insert(a.Chain, a.Position.Value, rule) }, nil
	})
}

func planDelete(c *state.Call, a positionStateArgs) (state.Plan, error) {
	if a.Rules.Set {
		return planList(c, "iptables.delete", a.asKeywords(), a.Rules.Value)
	}

	return a.plan(c, a.Save, func(t table) (func() error, error) {
		rule, found, err := a.find(t, a.Chain)
		switch {
		case err != nil:
			return nil, err
		case rule == "" && a.Position.Set: // a rule that is spelt out comes first, as another may have its place by now
			return func() error { return t.run("-D", a.Chain, strconv.Itoa(a.Position.Value)) }, nil
		case found:
			return func() error { return t.deleteAll(a.Chain, rule) }, nil
		}
		return nil, nil
	})
}

// asKeywords returns the arguments that each item of rules inherits.
func (a chainStateArgs) asKeywords() *value.Dict {
	return record.Of("name table family chain", record.Text, a.Name, a.Table, a.Family, a.Chain).Set("save", a.Save)
}

func (a positionStateArgs) asKeywords() *value.Dict {
	keywords := a.chainStateArgs.asKeywords()
	if a.Position.Set {
		keywords.Set("position", value.Int(a.Position.Value))
	}
	return keywords
}

// planList is the plan for the argument rules. Each item is a state of the same function.
func planList(c *state.Call, stateName string, inherited *value.Dict, rules []value.Value) (state.Plan, error) {
	if err := c.IgnoreExtra(); err != nil {
		return state.Plan{}, err
	}

	var items []*value.Dict
	needed := false
	for _, rule := range rules {
		own, isDict := rule.(*value.Dict)
		if !isDict {
			return state.Plan{}, function.BadArgument("each of the rules must be a dictionary")
		}
		item := inherited.Copy().Update(own)
		items = append(items, item)

		plan, err := c.PlanOf(stateName, item)
		if err != nil {
			return state.Plan{}, err
		}
		needed = needed || plan.Apply != nil
	}

	subject := "The list of rules " + value.Text(inherited.At("name"))
	unchanged := state.Unchanged(subject + " needs no change")
	if !needed {
		return unchanged, nil
	}
	return state.Change(subject+" would be applied", nil, func() (state.Report, error) {
		changed, err := applyList(c, stateName, items)
		if len(changed) == 0 {
			return unchanged.Report, err
		}
		return state.Done(subject+" was applied", value.NewDict().Set(changesKey, value.NewList(changed...))), err
	}), nil
}

// applyList plans each item again when its turn comes, since the earlier ones change the table.
// It returns the names of those that changed it, even if one fails.
func applyList(c *state.Call, stateName string, items []*value.Dict) ([]value.Value, error) {
	var changed []value.Value
	for _, item := range items {
		plan, err := c.PlanOf(stateName, item)
		if err != nil {
			return changed, err
		}
		if plan.Apply == nil {
			continue
		}

		report, err := plan.Apply()
		if report.Changes.Len() > 0 {
			changed = append(changed, item.At("name"))
		}
		if err != nil {
			return changed, err
		}
	}

	return changed, nil
}
