package iptables

import (
	"fmt"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var states = []state.Function{
	{
		Name: "iptables.append", Plan: state.With(planAppend),
		Doc: "Keep a rule in a chain, adding it at the end; for a position, use iptables.insert.",
	},
	{
		Name: "iptables.insert", Plan: state.With(planInsert, function.Default("position", value.Int(1))),
		Doc: "Keep a rule in a chain, adding it at a position.",
	},
	{
		Name: "iptables.delete", Plan: state.With(planDelete),
		Doc: "Keep a rule out of a chain, or delete whichever is at a position. " +
			"With both, the rule is deleted wherever it stands.",
	},
	{Name: "iptables.chain_present", Plan: state.With(planChainPresent), Doc: "Keep a chain in a table."},
	{
		Name: "iptables.chain_absent", Plan: state.With(planChainAbsent),
		Doc: "Keep a chain, with its rules, out of a table.",
	},
	{Name: "iptables.set_policy", Plan: state.With(planPolicy), Doc: "Keep a built-in chain's policy."},
	{
		Name: "iptables.flush", Plan: state.With(planFlush),
		Doc: "Keep a chain, or without one a whole table, free of rules.",
	},
}

// changesKey is the key under which Salt's iptables states report a change.
const changesKey = "locale"

// tableStateArgs start the arguments of every state.
type tableStateArgs struct {
	Name string `arg:"name" doc:"the chain for chain_present and chain_absent, and otherwise only a label"`
	tableArg
	familyArg
}

// chainStateArgs start the arguments of a state that changes a chain's contents.
type chainStateArgs struct {
	tableStateArgs
	chainArg
	Save value.Value `arg:"save=False" doc:"True stores all rules in the usual file, and a path in that one"`
}

// A tableCheck looks at a table, and returns the action that it needs, or nil.
type tableCheck func(table) (act func() error, err error)

// plan returns the plan that takes the action which check returns. Unless save is false, it stores the rules too.
func (a tableStateArgs) plan(c *state.Call, save value.Value, check tableCheck) (state.Plan, error) {
	t, err := openTable(c.Ctx, a.Table, a.Family)
	if err != nil {
		return state.Plan{}, err
	}
	act, err := check(t)
	if err != nil {
		return state.Plan{}, err
	}

	subject := fmt.Sprintf("For %s, the %s table of %s", a.Name, a.Table, a.Family)
	if act == nil {
		return a.planSaving(c, save, subject)
	}
	return state.Change(subject+" would be changed", nil, func() (state.Report, error) {
		if err := act(); err != nil {
			return state.Report{}, err
		}

		report := state.Done(subject+" was changed", value.NewDict().Set(changesKey, value.Str(a.Name)))
		if !value.Truth(save) {
			return report, nil
		}
		current, err := a.snapshot(c, save)
		if err != nil {
			return report, err
		}
		return report, current.save(&c.Call)
	}), nil
}

// planSaving is the plan for a table that is right, and whose saved copy may not be.
func (a tableStateArgs) planSaving(c *state.Call, save value.Value, subject string) (state.Plan, error) {
	unchanged := state.Unchanged(subject + " needs no change")
	if !value.Truth(save) {
		return unchanged, nil
	}

	current, err := a.snapshot(c, save)
	if err != nil {
		return state.Plan{}, err
	}
	if unsaved, err := current.isUnsaved(); err != nil || !unsaved {
		return unchanged, err
	}

	return state.Change(subject+" would be saved", nil, func() (state.Report, error) {
		return state.Done(subject+" was saved", nil), current.save(&c.Call)
	}), nil
}

func (a tableStateArgs) snapshot(c *state.Call, save value.Value) (snapshot, error) {
	path, _ := save.(value.Str) // True means the usual file
	return takeSnapshot(&c.Call, string(path), a.Family)
}

func planChainPresent(c *state.Call, a tableStateArgs) (state.Plan, error) {
	return a.plan(c, value.False, func(t table) (func() error, error) {
		chains, err := t.chains()
		if _, found := chains[a.Name]; found || err != nil {
			return nil, err
		}
		return func() error { return t.run("-N", a.Name, "") }, nil
	})
}

func planChainAbsent(c *state.Call, a tableStateArgs) (state.Plan, error) {
	return a.plan(c, value.False, func(t table) (func() error, error) {
		chains, err := t.chains()
		chain, found := chains[a.Name]
		if err != nil || !found {
			return nil, err
		}

		return func() error {
			// A chain that could not be deleted must not be emptied.
			if chain.policy != noPolicy || chain.referenced {
				return fmt.Errorf("the chain %s is built in, or a rule still leads to it", a.Name)
			}
			if err := t.run("-F", a.Name, ""); err != nil {
				return err
			}
			return t.run("-X", a.Name, "")
		}, nil
	})
}

type policyStateArgs struct {
	chainStateArgs
	policyArg
	_ function.IgnoredKeywords
}

func planPolicy(c *state.Call, a policyStateArgs) (state.Plan, error) {
	return a.plan(c, a.Save, func(t table) (func() error, error) {
		if err := function.CheckWords("each of chain and policy", a.Chain, a.Policy); err != nil {
			return nil, err
		}

		chains, err := t.chains()
		if err != nil || chains[a.Chain].policy == a.Policy {
			return nil, err
		}
		return func() error { return t.run("-P", a.Chain, a.Policy) }, nil
	})
}

type flushStateArgs struct {
	chainStateArgs
	_ function.IgnoredKeywords
}

func planFlush(c *state.Call, a flushStateArgs) (state.Plan, error) {
	return a.plan(c, a.Save, func(t table) (func() error, error) {
		chains, err := t.chains()
		if err != nil {
			return nil, err
		}

		for name, chain := range chains {
			if chain.rules > 0 && (a.Chain == "" || a.Chain == name) {
				return func() error { return t.run("-F", a.Chain, "") }, nil
			}
		}
		return nil, nil
	})
}
