package iptables

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

const (
	// targetOptions belong to a rule's target, and so must follow --jump.
	targetOptions = `add-set addr and-mark and-mask and-tos checksum-fill clamp-mss-to-pmtu clustermac ctevents ctmask
		del-set delude dst-pfx ecn-tcp-remove exist expevents gateway hash-init hashmode helper hl-dec hl-inc hl-set
		honeypot label local-node mask new nfmask nodst notrack on-ip on-port or-mark or-mask or-tos persistent prefix
		random random-fully rateest-ewmalog rateest-interval rateest-name reject-with reset restore restore-mark reuse
		save-mark selctx shift src-pfx static strip-options tarpit timeout tname to total-nodes tproxy-mark ttl ttl-dec
		ttl-inc ttl-set type xor-mark xor-tos zone`
	// targetPrefixes start further such options, as in log-level.
	targetPrefixes = "hmark led log nflog queue set to ulog"
)

func belongsToTarget(option string) bool {
	prefix, _, hasDash := strings.Cut(option, "-")
	if hasDash && option != "set-counters" && slices.Contains(strings.Fields(targetPrefixes), prefix) {
		return true
	}
	return slices.Contains(strings.Fields(targetOptions), option)
}

// inDoubleQuotes quotes as iptables-save does, which is the form that scripts expect of iptables.build_rule.
func inDoubleQuotes(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
}

func flagOf(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}

func cutNegation(text string) (rest string, negated bool) {
	for _, mark := range []string{"!", "not "} {
		if rest, found := strings.CutPrefix(text, mark); found {
			return strings.TrimSpace(rest), true
		}
	}
	return text, false
}

// ruleText writes options, named as iptables' long ones or by Salt's short forms, as a rule.
func ruleText(options *value.Dict) (string, error) {
	b := newRuleBuilder(options)
	if (b.options.Has("dports") || b.options.Has("sports")) && !b.options.Has("protocol") {
		return "", function.BadArgument("dports and sports need a protocol")
	}

	// The order matters: an option is known to iptables only after the protocol or match that brings it.
	b.move("if", "-i")
	b.move("of", "-o")
	b.move("protocol", "-p")
	b.moveMatches()
	b.useMatch("connstate", "state")
	b.move("connstate", "--state")

	b.move("dport", "--dport")
	b.move("sport", "--sport")
	for _, key := range []string{"dports", "sports"} {
		b.useMatch(key, "multiport")
		b.move(key, "--"+key)
	}

	b.useMatch("comment", "comment")
	if comment, ok := b.take("comment"); ok {
		b.parts = append(b.parts, "--comment "+inDoubleQuotes(value.Text(comment)))
	}
	if value.Truth(b.options.At("set")) {
		b.move("set", "--match-set")
	}

	// What is left goes before the target.
	target := b.takeTarget()
	for _, key := range b.options.Keys() {
		name := value.Text(key)
		b.move(name, flagOf(name))
	}
	return strings.Join(append(b.parts, target...), " "), nil
}

// ruleBuilder moves options into the parts of a rule, one by one.
type ruleBuilder struct {
	options *value.Dict
	parts   []string
}

// newRuleBuilder drops the keywords that are no options, and gives the rest their long names.
func newRuleBuilder(options *value.Dict) *ruleBuilder {
	b := &ruleBuilder{options: options.Copy()}
	for _, key := range options.Keys() {
		if name := value.Text(key); strings.HasPrefix(name, "__") || name == "name" || name == "save" {
			b.take(name)
		}
	}

	b.rename("target", "jump")
	b.rename("j", "jump")
	if !slices.Contains(value.Texts(b.options.At("match")), "policy") { // that match has a --proto of its own
		b.rename("proto", "protocol")
	}
	return b
}

func (b *ruleBuilder) take(key string) (value.Value, bool) { return b.options.Delete(value.Str(key)) }

func (b *ruleBuilder) rename(from, to string) {
	if v, ok := b.take(from); ok {
		b.options.Set(to, v)
	}
}

// move writes an option, if it is there, under a flag.
func (b *ruleBuilder) move(key, flag string) {
	if v, ok := b.take(key); ok {
		b.write(flag, value.Texts(v)...)
	}
}

// write joins the items with commas. If any of them is negated, the whole option is.
func (b *ruleBuilder) write(flag string, items ...string) {
	sign, texts := "", make([]string, len(items))
	for i, item := range items {
		text, negated := cutNegation(item)
		if negated {
			sign = "! "
		}
		texts[i] = text
	}
	b.parts = append(b.parts, strings.TrimSpace(sign+flag+" "+strings.Join(texts, ",")))
}

// useMatch loads the match that an option needs, unless the rule has it.
func (b *ruleBuilder) useMatch(key, match string) {
	if b.options.Has(key) && !slices.Contains(b.parts, "-m "+match) {
		b.parts = append(b.parts, "-m "+match)
	}
}

func (b *ruleBuilder) moveMatches() {
	matches, _ := b.take("match")
	names := strings.ReplaceAll(strings.Join(value.Texts(matches), " "), ",", " ")
	for match := range strings.FieldsSeq(names) {
		b.parts = append(b.parts, "-m "+match)
		switch match {
		case "pknock", "quota2", "recent":
			b.move("name_", "--name")
		case "policy":
			b.move("proto", "--proto")
		}
	}

	sets, _ := b.take("match-set")
	for _, set := range value.Texts(sets) {
		b.parts = append(b.parts, "-m set")
		b.write("--match-set", set)
	}
}

// takeTarget returns --jump and the target's own options.
func (b *ruleBuilder) takeTarget() []string {
	keys := []string{"jump"}
	for _, key := range b.options.Sorted().Keys() {
		if name := value.Text(key); belongsToTarget(name) {
			keys = append(keys, name)
		}
	}

	var parts []string
	for _, key := range keys {
		v, ok := b.take(key)
		if !ok {
			continue
		}

		text := strings.Join(value.Texts(v), ",")
		if strings.ContainsAny(text, " \t\n\"'\\") {
			text = inDoubleQuotes(text)
		}
		parts = append(parts, strings.TrimSuffix("--"+key+" "+text, " "))
	}
	return parts
}
