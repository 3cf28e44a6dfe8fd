package iptables

import (
	"cmp"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/lang/value"
)

func getRules(c *function.Call, a familyArg) (value.Value, error) {
	lines, err := currentRules(c.Ctx, a.Family)
	return describeRules(lines), err
}

type savedRulesArgs struct {
	ConfFile string `arg:"conf_file=None" doc:"the file; by default, the one that the distribution loads"`
	familyArg
}

func getSavedRules(c *function.Call, a savedRulesArgs) (value.Value, error) {
	path, err := rulesFile(c, a.ConfFile, a.Family)
	if err != nil {
		return nil, err
	}

	text, err := fileops.ReadText(path)
	return describeRules(linefile.SplitLines(text)), err
}

// describeRules reads what iptables-save prints, by table and chain:
//
//	*filter
//	:INPUT ACCEPT [12:3456]
//	-A INPUT -p tcp -j DROP
func describeRules(lines []string) *value.Dict {
	tables, chains := value.NewDict(), value.NewDict()
	for _, line := range lines {
		words, _ := process.SplitWords(line) // only a comment can hold a stray quote
		switch {
		case strings.HasPrefix(line, "*"):
			chains = value.NewDict()
			tables.Set(line[1:], chains)
		case strings.HasPrefix(line, ":") && len(words) == 3:
			chains.Set(words[0][1:], describeChain(words[1], words[2]))
		case len(words) >= 2 && words[0] == "-A":
			if chain, known := chains.At(words[1]).(*value.Dict); known {
				addRule(chain, describeRule(words[2:]))
			}
		}
	}

	return tables
}

func describeChain(policy, counters string) *value.Dict {
	packets, size, _ := strings.Cut(strings.Trim(counters, "[]"), ":")
	return value.NewDict().
		Set("policy", value.Str(policy)).
		Set("packet count", value.Str(packets)).
		Set("byte count", value.Str(size)).
		Set("rules", value.NewList()).
		Set("rules_comment", value.NewDict())
}

// addRule adds to a result of describeChain.
func addRule(chain, rule *value.Dict) {
	rules, _ := chain.At("rules").(*value.List)
	rules.Append(rule)

	if comments := value.Texts(rule.At("comment")); len(comments) > 0 {
		byComment, _ := chain.At("rules_comment").(*value.Dict)
		byComment.Set(comments[0], rule)
	}
}

// describedNames has Salt's keys for the options that iptables-save spells otherwise.
var describedNames = map[string]string{
	"p": "protocol", "s": "source", "d": "destination", "j": "jump", "g": "goto", "m": "match",
	"i": "in-interface", "o": "out-interface",
	"dport": "destination_port", "sport": "source_port", "dports": "destination-ports", "sports": "source-ports",
}

// describeRule returns a list of values for each option.
func describeRule(words []string) *value.Dict {
	rule := value.NewDict()
	for len(words) > 0 {
		// A negation stands before the option, and is reported before its value.
		var texts []string
		if words[0] == "!" && len(words) > 1 {
			texts, words = []string{"!"}, words[1:]
		}

		end := 1
		for end < len(words) && words[end] != "!" && !strings.HasPrefix(words[end], "-") {
			end++
		}
		texts = append(texts, words[1:end]...)

		name := strings.TrimLeft(words[0], "-")
		name = cmp.Or(describedNames[name], name)
		rule.Set(name, value.StrList(append(value.Texts(rule.At(name)), strings.Join(texts, " "))))
		words = words[end:]
	}

	return rule
}
