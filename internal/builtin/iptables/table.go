package iptables

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/cmd"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/systool"
)

// Table is one table of the firewall of one address family.
type Table struct {
	ctx           context.Context
	program, name string
}

func programOf(family string) (string, error) {
	if program, ok := map[string]string{"ipv4": "iptables", "ipv6": "ip6tables"}[family]; ok {
		return program, nil
	}
	return "", function.BadArgument("family must be ipv4 or ipv6")
}

// TableOf reads the arguments table and family.
func TableOf(c *function.Call) (Table, error) {
	program, err := programOf(c.Str("family"))
	return Table{c.Ctx, program, c.Str("table")}, cmp.Or(err, function.CheckWords("table", c.Str("table")))
}

// Run runs a command such as -A on a chain. rest is split as a shell would, but nothing in it is expanded.
func (t Table) Run(command, chain, rest string) error {
	words, err := cmd.SplitWords(rest)
	// iptables-save prints a comment as it is, so a line break in one would be a rule of its own in the saved file.
	err = cmp.Or(err, function.CheckLine("each word of a rule", strings.Join(words, " ")))
	args := []string{t.program, "--wait", "-t", t.name, command}
	if chain != "" || command != "-F" {
		args, err = append(args, chain), cmp.Or(err, function.CheckWords("chain", chain))
	}
	if err == nil {
		_, err = systool.Run(t.ctx, append(args, words...)...)
	}
	return err
}

// Has reports whether a chain has a rule. It has none that names a chain or a set which does not exist.
func (t Table) Has(chain, rule string) (bool, error) {
	err := t.Run("-C", chain, rule)
	if exit, ok := errors.AsType[*systool.ExitError](err); ok {
		for _, sign := range []string{"Bad rule", "No chain/target/match", "does not exist", "doesn't exist", "Couldn't load target"} {
			if strings.Contains(exit.Message, sign) && !strings.Contains(exit.Message, "Table does not exist") {
				return false, nil
			}
		}
	}
	return err == nil, err
}

// Chain is what a table holds under one name.
type Chain struct {
	// Policy is "-" for a chain that a user has added.
	Policy string
	Rules  int
	// Referenced is set if a rule leads to it.
	Referenced bool
}

// Chains returns the table's chains by name.
func (t Table) Chains() (map[string]Chain, error) {
	output, err := systool.Run(t.ctx, t.program, "--wait", "-t", t.name, "-S")
	chains := map[string]Chain{}
	for line := range strings.Lines(output) {
		fields := append(strings.Fields(line), "-", "-", "-")
		switch chain := chains[fields[1]]; fields[0] {
		case "-P", "-N":
			chains[fields[1]] = Chain{Policy: fields[2]}
		case "-A":
			chain.Rules++
			chains[fields[1]] = chain
		}
	}
	for name, chain := range chains {
		chain.Referenced = strings.Contains(output+"\n", " -j "+name+"\n") || strings.Contains(output+"\n", " -g "+name+"\n")
		chains[name] = chain
	}
	return chains, err
}

// Insert puts a rule at a position. -1 is that of the last rule.
func (t Table) Insert(chain string, position int, rule string) error {
	if position < 0 {
		chains, err := t.Chains()
		if err != nil {
			return err
		}
		position = max(chains[chain].Rules+position+1, 1)
	}
	return t.Run("-I", chain, strconv.Itoa(position)+" "+rule)
}
