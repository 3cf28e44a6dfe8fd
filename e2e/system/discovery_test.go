package system

import (
	"fmt"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/protocol/trust"
)

// The machine's own network is a bridge, on which the agents live. Each controller is in a namespace beyond it.
func TestDiscovery(t *testing.T) {
	m := newMachine(t, "ip", "unshare", "nsenter")
	m.sh("ip link add lan type bridge; ip address add 10.77.0.100/24 dev lan; ip link set lan up")
	settle := func(name, file, settings string) string {
		m.write("/play/"+name+"/"+file, fmt.Sprintf("root_dir: /play/%s\n%s\n", name, settings))
		return "/play/" + name
	}
	fingers := map[string]string{}
	for i, site := range []string{"oslo", "rome"} {
		pid := m.box.Start("unshare", "--net", "sleep", "infinity")
		m.await(fmt.Sprintf(`[ "$(readlink /proc/%d/ns/net)" != "$(readlink /proc/self/ns/net)" ]`, pid))
		m.sh(fmt.Sprintf(`ip link add %[1]s type veth peer name eth0 netns %[2]d; ip link set %[1]s master lan up
			nsenter -n -t %[2]d sh -ec 'ip link set lo up; ip address add 10.77.0.%[3]d/24 dev eth0; ip link set eth0 up'`, site, pid, i+1))
		dir := settle(site, "master", fmt.Sprintf("auto_accept: true\nret_port: %d\ndiscovery: {port: 4521, mapping: {site: %s, tier: 1}}", 5000+i, site))
		m.write("/usr/local/bin/in-"+site, fmt.Sprintf("#!/bin/sh\nexec nsenter -n -t %d brine \"$@\" -c %s\n", pid, dir))
		m.box.Start("/usr/local/bin/in-"+site, "controller")
		m.await("in-" + site + " key >/dev/null 2>&1")
		fingers[site] = m.sh("in-" + site + " key -f master.pub | grep -oE '([0-9a-f]{2}:){31}[0-9a-f]{2}' | head -1")
	}
	agent := func(id, finger, discovery string) string {
		return settle(id, "minion", fmt.Sprintf("id: %s\nmaster_tries: 2\nenable_fqdns_grains: false\nbrine_finger: [%s]\ndiscovery: {port: 4521, pause: 0, %s}", id, finger, discovery))
	}
	both := fmt.Sprintf("%q, %q", fingers["oslo"], fingers["rome"])
	for _, c := range []struct{ id, finger, discovery, site string }{
		{"all", both, "attempts: 60, match: all, mapping: {site: rome, tier: 1}", "rome"},
		{"any", both, "attempts: 60, mapping: {site: oslo, tier: 2}", "oslo"},
	} {
		m.box.Start("brine", "agent", "-c", agent(c.id, c.finger, c.discovery))
		m.await(fmt.Sprintf("in-%s exec -L %s test.ping >/dev/null 2>&1", c.site, c.id))
	}
	// The token's address is out of date, so only discovery leads to the controller.
	token := m.sh(`in-oslo token 2>/dev/null | grep -oE 'brine1\.[A-Za-z0-9_-]+' | head -1`)
	m.box.Start("brine", "agent", "-c", agent("joiner", "", "attempts: 60"), "--join", moved(t, token, "10.77.0.1:1"))
	m.await("in-oslo exec -L joiner test.ping >/dev/null 2>&1")

	for _, c := range []struct{ id, finger, discovery, cause string }{
		{"unpinned", "", "attempts: 1", "discovery needs brine_finger or a join token"},
		{"foreign", `"` + fingers["oslo"] + `"`, "attempts: 60, mapping: {site: rome}", "the server is not trusted"},
		{"choosy", both, "attempts: 2, match: all, mapping: {site: rome, tier: 2}", "none matches all of mapping"},
		{"misspelt", both, "atempts: 1", "there is no key 'atempts'"},
	} {
		if result := m.box.Run("brine agent -c " + agent(c.id, c.finger, c.discovery)); result.Exit != 1 || !strings.Contains(result.Stderr, c.cause) {
			t.Errorf("%s: got %+v, want a failure with %q", c.id, result, c.cause)
		}
	}
	m.expect("in-rome key -l accepted --out=json | tr -d ' \n'", `{"minions":["all"]}`)
}

func moved(t *testing.T, text, address string) string {
	t.Helper()
	token, err := trust.ParseJoinToken(text)
	if err != nil {
		t.Fatal(err)
	}
	token.Addresses = []string{address}
	return token.String()
}
