package iptables

import (
	"cmp"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{
		Name: "iptables.append", Run: onTable(appendRule),
		Doc: "Add a rule to the end of a chain. It returns False if the chain has it already.",
	},
	{
		Name: "iptables.insert",
		Run:  onTable(insertRule, function.Positional("table", "chain", "position", "rule", "family")),
		Doc:  "Put a rule at a position in a chain. It returns False if the chain has it already.",
	},
	{Name: "iptables.delete", Run: onTable(deleteRule), Doc: "Delete a rule, given itself or its position."},
	{Name: "iptables.check", Run: onTable(check), ReadOnly: true, Doc: "Report whether a chain has a rule."},
	{
		Name: "iptables.build_rule", Run: onTable(buildRule), ReadOnly: true,
		Doc: "Write options as a rule, or with full as a whole command.\n\nThey are named as iptables' long options, " +
			"with if, of, proto, connstate and name_ besides. A value that starts with ! or 'not ' is negated.",
	},

	{Name: "iptables.new_chain", Run: onTable(newChain), Doc: "Add a chain."},
	{Name: "iptables.delete_chain", Run: onTable(deleteChain), Doc: "Delete an empty chain."},
	{
		Name: "iptables.check_chain", Run: onTable(checkChain), ReadOnly: true,
		Doc: "Report whether a table has a chain.",
	},
	{
		Name: "iptables.flush", Run: onTable(flush, function.Default("chain", value.Str(""))),
		Doc: "Delete the rules of a chain, or of a whole table.",
	},
	{Name: "iptables.get_policy", Run: onTable(getPolicy), ReadOnly: true, Doc: "Return a chain's policy."},
	{Name: "iptables.set_policy", Run: onTable(setPolicy), Doc: "Set a built-in chain's policy."},

	{
		Name: "iptables.get_rules", Run: function.With(getRules), ReadOnly: true,
		Doc: "Describe the rules in force, by table and chain.",
	},
	{
		Name: "iptables.get_saved_rules", Run: function.With(getSavedRules), ReadOnly: true,
		Doc: "Describe the saved rules, by table and chain.",
	},
	{
		Name: "iptables.save", Run: function.With(save),
		Doc: "Save the rules in force to a file.\n\n" +
			"Lines that match a pattern in the setting iptables.save_filters are left out.",
	},
	{Name: "iptables.version", Run: function.With(version), ReadOnly: true, Doc: "Return the version of iptables."},
}

// These are the arguments that several functions and states share.
type (
	tableArg struct {
		Table string `arg:"table=filter" doc:"the table, such as filter or nat"`
	}
	chainArg struct {
		Chain string `arg:"chain=None" doc:"the chain, such as INPUT"`
	}
	ruleArg struct {
		Rule string `arg:"rule=None" doc:"the rule, as on the command line of iptables"`
	}
	policyArg struct {
		Policy string `arg:"policy=None" doc:"ACCEPT or DROP"`
	}
	familyArg struct {
		Family string `arg:"family=ipv4" doc:"ipv4 or ipv6"`
	}
)

func (a tableArg) table() string   { return a.Table }
func (a familyArg) family() string { return a.Family }

// namesTable is a struct of arguments that picks a table.
type namesTable interface {
	table() string
	family() string
}

// onTable returns the handler of a function that works on one table.
func onTable[A namesTable](run func(table, A) (value.Value, error), options ...function.Option) function.Handler {
	return function.With(func(c *function.Call, args A) (value.Value, error) {
		t, err := openTable(c.Ctx, args.table(), args.family())
		if err != nil {
			return nil, err
		}
		return run(t, args)
	}, options...)
}

type ruleArgs struct {
	tableArg
	chainArg
	ruleArg
	familyArg
}

func (a ruleArgs) isIn(t table) (bool, error) {
	if a.Rule == "" {
		return false, function.BadArgument("it needs a rule")
	}
	return t.has(a.Chain, a.Rule)
}

func check(t table, a ruleArgs) (value.Value, error) {
	found, err := a.isIn(t)
	return value.Bool(found), err
}

func appendRule(t table, a ruleArgs) (value.Value, error) {
	if found, err := a.isIn(t); found || err != nil {
		return value.False, err
	}
	return value.True, t.run("-A", a.Chain, a.Rule)
}

type insertArgs struct {
	ruleArgs
	Position int `arg:"position=None" doc:"the rule's place, from 1; a negative one counts from the end"`
}

func insertRule(t table, a insertArgs) (value.Value, error) {
	if found, err := a.isIn(t); found || err != nil {
		return value.False, err
	}
	return value.Str(""), t.insert(a.Chain, a.Position, a.Rule)
}

type deleteArgs struct {
	Table string `arg:"table" doc:"the table, such as filter or nat"`
	chainArg
	Position string `arg:"position=None" doc:"the rule's place, from 1, in place of rule"`
	ruleArg
	familyArg
}

func (a deleteArgs) table() string { return a.Table }

func deleteRule(t table, a deleteArgs) (value.Value, error) {
	if (a.Position == "") == (a.Rule == "") {
		return nil, function.BadArgument("it needs either a position or a rule")
	}
	return value.Str(""), t.run("-D", a.Chain, cmp.Or(a.Position, a.Rule))
}

type buildArgs struct {
	tableArg
	chainArg
	Command  string `arg:"command=None" doc:"with full, the command, such as A or insert"`
	Position string `arg:"position=" doc:"with full, the rule's place"`
	Full     bool   `arg:"full=None" doc:"return a whole command line"`
	familyArg
	Options *value.Dict `arg:"**kwargs" doc:"are the options of the rule"`
}

func buildRule(t table, a buildArgs) (value.Value, error) {
	rule, err := ruleText(a.Options)
	if err != nil || !a.Full {
		return value.Str(rule), err
	}

	if a.Command == "" || a.Chain == "" {
		return nil, function.BadArgument("full needs a chain and a command")
	}
	words := []string{t.program, "--wait", "-t", t.name, flagOf(a.Command), a.Chain, a.Position, rule}
	return value.Str(strings.Join(words, " ")), nil
}

type chainArgs struct {
	tableArg
	chainArg
	familyArg
}

func newChain(t table, a chainArgs) (value.Value, error) { return value.True, t.run("-N", a.Chain, "") }

func deleteChain(t table, a chainArgs) (value.Value, error) {
	return value.True, t.run("-X", a.Chain, "")
}

func flush(t table, a chainArgs) (value.Value, error) { return value.Str(""), t.run("-F", a.Chain, "") }

func checkChain(t table, a chainArgs) (value.Value, error) {
	chains, err := t.chains()
	_, found := chains[a.Chain]
	return value.Bool(found), err
}

func getPolicy(t table, a chainArgs) (value.Value, error) {
	chains, err := t.chains()
	if chain, found := chains[a.Chain]; found {
		return value.Str(chain.policy), nil
	}
	return value.None, err
}

type setPolicyArgs struct {
	tableArg
	chainArg
	policyArg
	familyArg
}

func setPolicy(t table, a setPolicyArgs) (value.Value, error) {
	return value.Str(""), t.run("-P", a.Chain, inDoubleQuotes(a.Policy))
}

func version(c *function.Call, a familyArg) (value.Value, error) {
	program, err := programOf(a.Family)
	if err != nil {
		return nil, err
	}

	output, err := systool.Run(c.Ctx, program, "--version") // iptables v1.8.9 (nf_tables)
	words := strings.Fields(strings.TrimPrefix(output, program))
	if len(words) == 0 {
		return value.Str(""), err
	}
	return value.Str(words[0]), err
}
