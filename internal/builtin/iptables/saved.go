package iptables

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/cmd"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/pyre"
	"github.com/brinemesh/brine/internal/lang/value"
)

// rulesFile returns the file that was named, or else the one that the distribution loads at start.
func rulesFile(c *function.Call, named string) (string, error) {
	system := value.Text(c.Grains().At("os_family"))
	files, known := map[string][2]string{
		"Debian": {"/etc/iptables/rules.v4", "/etc/iptables/rules.v6"},
		"RedHat": {"/etc/sysconfig/iptables", "/etc/sysconfig/ip6tables"},
		"Arch":   {"/etc/iptables/iptables.rules", "/etc/iptables/ip6tables.rules"},
		"Alpine": {"/etc/iptables/rules-save", "/etc/iptables/rules6-save"},
		"Gentoo": {"/var/lib/iptables/rules-save", "/var/lib/ip6tables/rules-save"},
	}[system]
	switch {
	case named != "":
		return named, nil
	case !known:
		return "", fmt.Errorf("name a file for the rules: %s has no usual one", system)
	case c.Str("family") == "ipv6":
		return files[1], nil
	}
	return files[0], nil
}

func currentRules(c *function.Call) ([]string, error) {
	program, err := programOf(c.Str("family"))
	if err != nil {
		return nil, err
	}
	output, err := systool.Run(c.Ctx, program+"-save")
	return linefile.SplitLines(output), err
}

// filtered leaves out the lines that match the setting iptables.save_filters.
func filtered(c *function.Call, lines []string) ([]string, error) {
	filters, err := c.Invoke("config.option", []value.Value{value.Str("iptables.save_filters"), value.NewList()}, nil)
	for _, filter := range listed(filters) {
		pattern, failure := pyre.Compile(filter, 0)
		if failure != nil {
			return nil, fmt.Errorf("iptables.save_filters: %w", failure)
		}
		lines = slices.DeleteFunc(lines, func(line string) bool {
			match, failure := pattern.Search(line)
			err = cmp.Or(err, failure)
			return match != nil
		})
	}
	return lines, err
}

// essence leaves out the dates and counters, which always differ.
func essence(lines []string) (kept []string) {
	for _, line := range lines {
		if strings.HasPrefix(line, ":") {
			line, _, _ = strings.Cut(line, " [")
		}
		if !strings.HasPrefix(line, "#") {
			kept = append(kept, line)
		}
	}
	return kept
}

// Save stores the rules of the call's family in a file, or the usual one, if that has others.
func Save(c *function.Call, named string, dry bool) (path string, changed bool, err error) {
	path, err = rulesFile(c, named)
	rules, failure := currentRules(c)
	if err = cmp.Or(err, failure); err == nil {
		rules, err = filtered(c, rules)
	}
	if err != nil {
		return path, false, err
	}
	changed, err = linefile.Edit(path, dry, func(saved []string) []string {
		if slices.Equal(essence(saved), essence(rules)) {
			return saved
		}
		return rules
	})
	return path, changed, err
}

// describeRules reads what iptables-save prints, by table and chain.
func describeRules(lines []string) *value.Dict {
	tables, chains := value.NewDict(), value.NewDict()
	for _, line := range lines {
		words, _ := cmd.SplitWords(line) // only a comment can hold a stray quote
		switch {
		case strings.HasPrefix(line, "*"):
			chains = value.NewDict()
			tables.Set(line[1:], chains)
		case strings.HasPrefix(line, ":") && len(words) == 3:
			packets, size, _ := strings.Cut(strings.Trim(words[2], "[]"), ":")
			chains.Set(words[0][1:], value.NewDict().Set("policy", value.Str(words[1])).Set("packet count", value.Str(packets)).
				Set("byte count", value.Str(size)).Set("rules", value.NewList()).Set("rules_comment", value.NewDict()))
		case len(words) >= 2 && words[0] == "-A":
			chain, _ := chains.At(words[1]).(*value.Dict)
			rules, known := chain.At("rules").(*value.List)
			if byComment, _ := chain.At("rules_comment").(*value.Dict); known {
				rule := describeRule(words[2:])
				if rules.Append(rule); rule.Has("comment") {
					byComment.Set(listed(rule.At("comment"))[0], rule)
				}
			}
		}
	}
	return tables
}

// describeRule returns a list of values for each option.
func describeRule(words []string) *value.Dict {
	longNames := map[string]string{
		"p": "protocol", "s": "source", "d": "destination", "j": "jump", "g": "goto", "m": "match", "i": "in-interface", "o": "out-interface",
		"dport": "destination_port", "sport": "source_port", "dports": "destination-ports", "sports": "source-ports",
	}
	rule := value.NewDict()
	for len(words) > 0 {
		var texts []string
		if words[0] == "!" && len(words) > 1 {
			texts, words = []string{"!"}, words[1:]
		}
		name, end := strings.TrimLeft(words[0], "-"), 1
		for end < len(words) && words[end] != "!" && !strings.HasPrefix(words[end], "-") {
			end++
		}
		name = cmp.Or(longNames[name], name)
		rule.Set(name, value.StrList(append(listed(rule.At(name)), strings.Join(append(texts, words[1:end]...), " "))))
		words = words[end:]
	}
	return rule
}
