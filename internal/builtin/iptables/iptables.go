// Package iptables reads, changes and saves the rules of iptables and ip6tables.
package iptables

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

const (
	inChain  = "table:str='filter', chain:str=None, "
	inFamily = "family:str='ipv4'"
)

var functions = []function.Function{
	{Name: "iptables.append", Params: inChain + "rule:str=None, " + inFamily, Platforms: function.Linux, OldRun: onTable(appendRule), Doc: "Add a rule to the end of a chain. It returns False if the chain has it already."},
	{Name: "iptables.build_rule", Params: inChain + "command:str=None, position:str='', full:bool=None, " + inFamily + ", **kwargs(are the options of the rule)", Platforms: function.Linux, ReadOnly: true, OldRun: onTable(buildRule),
		Doc: "Write options as a rule, or with full as a whole command.\n\nThey are named as iptables' long options, with if, of, proto, connstate and name_ besides. A value that starts with ! or 'not ' is negated."},
	{Name: "iptables.check", Params: inChain + "rule:str=None, " + inFamily, Platforms: function.Linux, ReadOnly: true, OldRun: onTable(check), Doc: "Report whether a chain has a rule."},
	{Name: "iptables.check_chain", Params: inChain + inFamily, Platforms: function.Linux, ReadOnly: true, OldRun: onTable(checkChain), Doc: "Report whether a table has a chain."},
	{Name: "iptables.delete", Params: "table:str, chain:str=None, position:str=None, rule:str=None, " + inFamily, Platforms: function.Linux, OldRun: onTable(deleteRule), Doc: "Delete a rule, given itself or its position."},
	{Name: "iptables.delete_chain", Params: inChain + inFamily, Platforms: function.Linux, OldRun: onTable(onChain("-X", value.True)), Doc: "Delete an empty chain."},
	{Name: "iptables.flush", Params: "table:str='filter', chain:str='', " + inFamily, Platforms: function.Linux, OldRun: onTable(onChain("-F", value.Str(""))), Doc: "Delete the rules of a chain, or of a whole table."},
	{Name: "iptables.get_policy", Params: inChain + inFamily, Platforms: function.Linux, ReadOnly: true, OldRun: onTable(getPolicy), Doc: "Return a chain's policy."},
	{Name: "iptables.get_rules", Params: inFamily, Platforms: function.Linux, ReadOnly: true, OldRun: getRules, Doc: "Describe the rules in force, by table and chain."},
	{Name: "iptables.get_saved_rules", Params: "conf_file:str=None, " + inFamily, Platforms: function.Linux, ReadOnly: true, OldRun: getSavedRules, Doc: "Describe the saved rules, by table and chain."},
	{Name: "iptables.insert", Params: inChain + "position:int=None, rule:str=None, " + inFamily, Platforms: function.Linux, OldRun: onTable(insertRule), Doc: "Put a rule at a position in a chain. It returns False if the chain has it already."},
	{Name: "iptables.new_chain", Params: inChain + inFamily, Platforms: function.Linux, OldRun: onTable(onChain("-N", value.True)), Doc: "Add a chain."},
	{Name: "iptables.save", Params: "filename:str=None, " + inFamily, Platforms: function.Linux, OldRun: save,
		Doc: "Save the rules in force to a file, or to the one that the distribution loads.\n\nLines that match a pattern in the setting iptables.save_filters are left out."},
	{Name: "iptables.set_policy", Params: inChain + "policy:str=None, " + inFamily, Platforms: function.Linux, OldRun: onTable(setPolicy), Doc: "Set a built-in chain's policy."},
	{Name: "iptables.version", Params: inFamily, Platforms: function.Linux, ReadOnly: true, OldRun: version, Doc: "Return the version of iptables."},
}

type action func(*function.Call, Table) (value.Value, error)

func onTable(act action) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		table, err := TableOf(c)
		if err != nil {
			return value.None, err
		}
		return act(c, table)
	}
}

func onChain(command string, success value.Value) action {
	return func(c *function.Call, t Table) (value.Value, error) {
		return success, t.Run(command, c.Str("chain"), "")
	}
}

func has(c *function.Call, t Table) (bool, error) {
	if c.Str("rule") == "" {
		return false, function.BadArgument("it needs a rule")
	}
	return t.Has(c.Str("chain"), c.Str("rule"))
}

func check(c *function.Call, t Table) (value.Value, error) {
	found, err := has(c, t)
	return value.Bool(found), err
}

func appendRule(c *function.Call, t Table) (value.Value, error) {
	if found, err := has(c, t); found || err != nil {
		return value.False, err
	}
	return value.True, t.Run("-A", c.Str("chain"), c.Str("rule"))
}

func insertRule(c *function.Call, t Table) (value.Value, error) {
	if found, err := has(c, t); found || err != nil {
		return value.False, err
	}
	return value.Str(""), t.Insert(c.Str("chain"), c.Int("position"), c.Str("rule"))
}

func deleteRule(c *function.Call, t Table) (value.Value, error) {
	if (c.Str("position") == "") == (c.Str("rule") == "") {
		return value.None, function.BadArgument("it needs either a position or a rule")
	}
	return value.Str(""), t.Run("-D", c.Str("chain"), c.Str("position")+c.Str("rule"))
}

func checkChain(c *function.Call, t Table) (value.Value, error) {
	chains, err := t.Chains()
	_, found := chains[c.Str("chain")]
	return value.Bool(found), err
}

func getPolicy(c *function.Call, t Table) (value.Value, error) {
	chains, err := t.Chains()
	if chain, found := chains[c.Str("chain")]; found {
		return value.Str(chain.Policy), err
	}
	return value.None, err
}

func setPolicy(c *function.Call, t Table) (value.Value, error) {
	return value.Str(""), t.Run("-P", c.Str("chain"), quote(c.Str("policy")))
}

func buildRule(c *function.Call, t Table) (value.Value, error) {
	rule, err := BuildRule(c.Extra)
	command := c.Str("command")
	if err != nil || !c.Bool("full") {
		return value.Str(rule), err
	}
	if command == "" || c.Str("chain") == "" {
		return value.None, function.BadArgument("full needs a chain and a command")
	}
	return value.Str(fmt.Sprintf("%s --wait -t %s %s %s %s %s", t.program, t.name, flag(command), c.Str("chain"), c.Str("position"), rule)), nil
}

func getRules(c *function.Call) (value.Value, error) {
	lines, err := currentRules(c)
	return describeRules(lines), err
}

func getSavedRules(c *function.Call) (value.Value, error) {
	path, err := rulesFile(c, c.Str("conf_file"))
	if err != nil {
		return value.None, err
	}
	text, err := fileops.ReadText(path)
	return describeRules(linefile.SplitLines(text)), err
}

func save(c *function.Call) (value.Value, error) {
	path, _, err := Save(c, c.Str("filename"), false)
	return value.Str("The rules are saved in " + path), err
}

func version(c *function.Call) (value.Value, error) {
	program, err := programOf(c.Str("family"))
	if err != nil {
		return value.None, err
	}
	output, err := systool.Run(c.Ctx, program, "--version")
	return value.Str(cmp.Or(strings.Fields(strings.TrimPrefix(output, program))...)), err
}
