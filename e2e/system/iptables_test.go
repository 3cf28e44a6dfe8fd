package system

import "testing"

// The rules are those of the sandbox's own network.
func TestIptables(t *testing.T) {
	m := newMachine(t, "iptables", "ip6tables")
	const web = `chain: INPUT, proto: tcp, dports: [80, 443], source: "! 10.0.0.0/8", comment: 'the "web"', jump: mine`
	m.applyIdle("null", `web: {iptables.append: [`+web+`]}`, "test=True")
	m.same(m.converge(`mine: iptables.chain_present`), `{"locale": "mine"}`)
	m.converge(`web: {iptables.append: [` + web + `, save: true]}`)
	m.converge(`first: {iptables.insert: [chain: INPUT, position: 1, connstate: [RELATED, ESTABLISHED], jump: ACCEPT]}`)
	m.converge(`both: {iptables.append: [chain: mine, rules: [{if: lo, jump: RETURN}, {jump: REJECT, reject-with: icmp-host-prohibited}]]}`)
	m.converge(`closed: {iptables.set_policy: [chain: FORWARD, policy: DROP]}`)
	m.expect("iptables -S", `-P INPUT ACCEPT
-P FORWARD DROP
-P OUTPUT ACCEPT
-N mine
-A INPUT -m state --state RELATED,ESTABLISHED -j ACCEPT
-A INPUT ! -s 10.0.0.0/8 -p tcp -m multiport --dports 80,443 -m comment --comment "the \"web\"" -j mine
-A mine -i lo -j RETURN
-A mine -j REJECT --reject-with icmp-host-prohibited`)

	const saved = "grep -c '^-A' /etc/iptables/rules.v4"
	m.expect(saved, "1")
	m.applyOne(`web: {iptables.append: [` + web + `, save: true]}`)
	m.expect(saved, "4")
	var rules map[string]map[string]struct {
		Rules []struct{ Source, Comment []string }
	}
	m.decode(m.call("iptables.get_saved_rules"), &rules)
	if got := rules["filter"]["INPUT"].Rules; len(got) != 2 || got[1].Source[0] != "! 10.0.0.0/8" || got[1].Comment[0] != `the "web"` {
		t.Errorf("got %+v", rules)
	}

	m.refuse(`mine: iptables.chain_absent`, "still leads")
	m.refuse(`typo: {iptables.delete: [chain: INPUT, prot0: tcp]}`, "prot0")
	m.converge(`web: {iptables.delete: [` + web + `]}`)
	m.converge(`mine: iptables.chain_absent`)
	m.converge(`all: iptables.flush`)
	m.expect("iptables -S | grep -v ^-P || true", "")

	m.converge(`six: {iptables.append: [family: ipv6, chain: INPUT, source: "fd00::/8", jump: DROP]}`)
	m.same(m.call("iptables.check", "filter", "INPUT", "rule=-s fd00::/8 -j DROP", "family=ipv6"), "true")
}

func TestIptablesDeletesOnlyTheRuleThatIsNamed(t *testing.T) {
	m := newMachine(t, "iptables")
	const add = "iptables -A INPUT -p tcp --dport "
	m.sh(add + "23 -j ACCEPT; " + add + "22 -j ACCEPT; " + add + "21 -j ACCEPT; " + add + "21 -j ACCEPT")
	m.sh(add + "69 -j ACCEPT")

	m.converge("telnet: {iptables.delete: [chain: INPUT, position: 1, protocol: tcp, dport: 23, jump: ACCEPT]}")
	m.converge("moved: {iptables.delete: [chain: INPUT, position: 1, protocol: tcp, dport: 69, jump: ACCEPT]}")
	m.converge("ftp: {iptables.delete: [chain: INPUT, protocol: tcp, dport: 21, jump: ACCEPT]}")
	m.refuse("web: {iptables.append: [chain: INPUT, position: 1, jump: ACCEPT]}", "position")
	m.refuse(`web: {iptables.append: [chain: INPUT, comment: "a\n-A INPUT", jump: ACCEPT]}`, "one line")
	m.expect("iptables -S INPUT | tail -n +2", "-A INPUT -p tcp -m tcp --dport 22 -j ACCEPT")
}
