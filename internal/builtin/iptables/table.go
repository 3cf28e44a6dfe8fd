package iptables

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/host/systool"
)

// table is one table of the firewall of one address family.
type table struct {
	ctx           context.Context
	program, name string
}

func programOf(family string) (string, error) {
	switch family {
	case "ipv4":
		return "iptables", nil
	case "ipv6":
		return "ip6tables", nil
	}
	return "", function.BadArgument("family must be ipv4 or ipv6")
}

func openTable(ctx context.Context, name, family string) (table, error) {
	program, err := programOf(family)
	if err != nil {
		return table{}, err
	}
	return table{ctx, program, name}, function.CheckWords("table", name)
}

// run runs a command such as -A on a chain. rest is split as a shell would, but nothing in it is expanded.
func (t table) run(command, chain, rest string) error {
	words, err := process.SplitWords(rest)
	if err != nil {
		return function.BadArgument("%v", err)
	}

	// iptables-save prints a comment as it is, so a line break in one would be a rule of its own in the saved file.
	if err := function.CheckLine("each word of a rule", strings.Join(words, " ")); err != nil {
		return err
	}

	args := []string{t.program, "--wait", "-t", t.name, command}
	flushesAll := command == "-F" && chain == ""
	if !flushesAll {
		if err := function.CheckWords("chain", chain); err != nil {
			return err
		}
		args = append(args, chain)
	}

	_, err = systool.Run(t.ctx, append(args, words...)...)
	return err
}

// absentRuleMessages are the phrases with which iptables -C says that a rule is not there.
var absentRuleMessages = []string{
	"Bad rule", "No chain/target/match", "does not exist", "doesn't exist", "Couldn't load target",
}

// has reports whether a chain has a rule. A rule that names a missing chain or set counts as absent.
func (t table) has(chain, rule string) (bool, error) {
	err := t.run("-C", chain, rule)
	exit, failed := errors.AsType[*systool.ExitError](err)
	if !failed {
		return err == nil, err
	}

	says := func(phrase string) bool { return strings.Contains(exit.Message, phrase) }
	if slices.ContainsFunc(absentRuleMessages, says) && !says("Table does not exist") {
		return false, nil
	}
	return false, err
}

// chainSummary is what a table holds under one name.
type chainSummary struct {
	// policy is noPolicy for a chain that a user has added.
	policy string
	rules  int
	// referenced is set if a rule leads to it.
	referenced bool
}

const noPolicy = "-"

// chains returns the table's chains by name.
func (t table) chains() (map[string]chainSummary, error) {
	output, err := systool.Run(t.ctx, t.program, "--wait", "-t", t.name, "-S")
	if err != nil {
		return nil, err
	}
	output += "\n" // so that the last rule ends as the others do

	// The lines are "-P chain policy", "-N chain" and "-A chain rule".
	chains := map[string]chainSummary{}
	for line := range strings.Lines(output) {
		fields := strings.Fields(line)
		if len(fields) < 2 {
			continue
		}

		name, chain := fields[1], chains[fields[1]]
		switch {
		case fields[0] == "-P" && len(fields) > 2:
			chain.policy = fields[2]
		case fields[0] == "-N":
			chain.policy = noPolicy
		case fields[0] == "-A":
			chain.rules++
		default:
			continue
		}
		chains[name] = chain
	}

	for name, chain := range chains {
		chain.referenced = strings.Contains(output, " -j "+name+"\n") || strings.Contains(output, " -g "+name+"\n")
		chains[name] = chain
	}
	return chains, nil
}

// insert puts a rule at a position. -1 is that of the last rule.
func (t table) insert(chain string, position int, rule string) error {
	if position < 0 {
		chains, err := t.chains()
		if err != nil {
			return err
		}
		position = max(chains[chain].rules+position+1, 1)
	}
	return t.run("-I", chain, strconv.Itoa(position)+" "+rule)
}

// deleteAll deletes every copy of a rule that the chain has. iptables deletes one at a time.
func (t table) deleteAll(chain, rule string) error {
	for {
		if err := t.run("-D", chain, rule); err != nil {
			return err
		}

		left, err := t.has(chain, rule)
		if err != nil || !left {
			return err
		}
	}
}
