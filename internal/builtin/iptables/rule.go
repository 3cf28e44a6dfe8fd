package iptables

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// targetOptions belong to a rule's target, and so must follow --jump.
const targetOptions = `add-set addr and-mark and-mask and-tos checksum-fill clamp-mss-to-pmtu clustermac ctevents ctmask del-set delude
	dst-pfx ecn-tcp-remove exist expevents gateway hash-init hashmode helper honeypot label local-node mask new nfmask nodst notrack
	on-ip on-port or-mark or-mask or-tos persistent prefix random random-fully reject-with reset restore restore-mark reuse save-mark
	selctx shift src-pfx static strip-options tarpit timeout tname to total-nodes tproxy-mark ttl type xor-mark xor-tos zone`

func belongsToTarget(option string) bool {
	family, _, _ := strings.Cut(option, "-")
	return slices.Contains(strings.Fields(targetOptions), option) ||
		family != option && slices.Contains(strings.Fields("hmark led log nflog queue set to ulog"), family) && option != "set-counters" ||
		slices.Contains(strings.Fields("hl-dec hl-inc hl-set ttl-dec ttl-inc ttl-set rateest-ewmalog rateest-interval rateest-name"), option)
}

func quote(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
}

func negation(text string) (rest string, negated bool) {
	for _, mark := range []string{"!", "not "} {
		if rest, ok := strings.CutPrefix(text, mark); ok {
			return strings.TrimSpace(rest), true
		}
	}
	return text, false
}

// builder moves options into a rule, one by one.
type builder struct {
	options *value.Dict
	parts   []string
}

func (b *builder) take(key string) (value.Value, bool) { return b.options.Delete(value.Str(key)) }

func (b *builder) rename(from, to string) {
	if v, ok := b.take(from); ok {
		b.options.Set(to, v)
	}
}

// move writes an option, if it is there, under a flag. A list's items are joined with commas.
func (b *builder) move(key, flag string) {
	v, ok := b.take(key)
	if !ok {
		return
	}
	var texts []string
	for _, item := range listed(v) {
		text, negated := negation(item)
		if texts = append(texts, text); negated && flag[0] != '!' {
			flag = "! " + flag
		}
	}
	b.parts = append(b.parts, strings.TrimSpace(flag+" "+strings.Join(texts, ",")))
}

// useMatch loads the match that an option needs, unless the rule has it.
func (b *builder) useMatch(key, match string) {
	if b.options.Has(key) && !slices.Contains(b.parts, "-m "+match) {
		b.parts = append(b.parts, "-m "+match)
	}
}

func listed(v value.Value) (texts []string) {
	items, isList := value.Sequence(v)
	if !isList && !value.IsNone(v) {
		items = []value.Value{v}
	}
	for _, item := range items {
		texts = append(texts, value.Text(item))
	}
	return texts
}

func (b *builder) matches() {
	matches, _ := b.take("match")
	for _, match := range strings.FieldsFunc(strings.Join(listed(matches), ","), func(r rune) bool { return r == ',' || r == ' ' }) {
		switch b.parts = append(b.parts, "-m "+match); match {
		case "pknock", "quota2", "recent":
			b.move("name_", "--name")
		case "policy":
			b.move("proto", "--proto")
		}
	}
	sets, _ := b.take("match-set")
	for _, set := range listed(sets) {
		b.parts = append(b.parts, "-m set")
		b.options.Set("match-set", value.Str(set))
		b.move("match-set", "--match-set")
	}
}

func (b *builder) target() (parts []string) {
	keys := slices.DeleteFunc(b.options.Sorted().Keys(), func(key value.Value) bool { return !belongsToTarget(value.Text(key)) })
	for _, key := range append([]value.Value{value.Str("jump")}, keys...) {
		if v, ok := b.options.Delete(key); ok {
			text := strings.Join(listed(v), ",")
			if strings.ContainsAny(text, " \t\n\"'\\") {
				text = quote(text)
			}
			parts = append(parts, strings.TrimSuffix("--"+value.Text(key)+" "+text, " "))
		}
	}
	return parts
}

// BuildRule writes options, named as iptables' long ones or by Salt's short forms, as a rule.
func BuildRule(options *value.Dict) (string, error) {
	b := &builder{options: options.Copy()}
	for _, key := range options.Keys() {
		if name := value.Text(key); strings.HasPrefix(name, "__") || name == "name" || name == "save" {
			b.take(name)
		}
	}
	b.rename("target", "jump")
	b.rename("j", "jump")
	if !slices.Contains(listed(b.options.At("match")), "policy") {
		b.rename("proto", "protocol")
	}
	if (b.options.Has("dports") || b.options.Has("sports")) && !b.options.Has("protocol") {
		return "", function.BadArgument("dports and sports need a protocol")
	}
	b.move("if", "-i")
	b.move("of", "-o")
	b.move("protocol", "-p")
	b.matches()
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
		b.parts = append(b.parts, "--comment "+quote(value.Text(comment)))
	}
	if value.Truth(b.options.At("set")) {
		b.move("set", "--match-set")
	}
	target := b.target()
	for _, key := range b.options.Keys() {
		name := value.Text(key)
		b.move(name, flag(name))
	}
	return strings.Join(append(b.parts, target...), " "), nil
}

func flag(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}
