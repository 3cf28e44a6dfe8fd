package system

import "testing"

func TestAliases(t *testing.T) {
	m := newMachine(t)
	m.unpack("postfix", "newaliases", "postalias")
	m.sh("useradd -r postfix || id postfix; groupadd -rf postdrop")
	m.write("/etc/postfix/main.cf", "compatibility_level = 3.6\nmyhostname = mail.test\nalias_database = hash:/etc/aliases\n"+
		"inet_interfaces = loopback-only\ninet_protocols = ipv4\n")
	m.write("/etc/aliases", "# People\nroot:\tada  # for now\nteam: ada,\n\tbob\n\nlog: \"|logger -t a #1\"")
	m.same(m.call("aliases.list_aliases"), `{"root": "ada", "team": "ada, bob", "log": "\"|logger -t a #1\""}`)
	m.settled("team: {alias.present: [target: [ada, bob]]}")
	m.same(m.converge("root: {alias.present: [target: bob@example.com]}"), `{"alias": "root"}`)
	m.converge("list: {alias.present: [target: ':include:/etc/list']}")
	m.converge("team: alias.absent")
	m.refuse(`x: {alias.present: [target: "a\nroot: eve"]}`, "one line")
	m.refuse(`x: {alias.present: [target: ""]}`, "empty")
	m.expect("cat /etc/aliases", "# People\nroot: bob@example.com  # for now\n\nlog: \"|logger -t a #1\"\nlist: :include:/etc/list")
	m.expect("postalias -q list /etc/aliases; postalias -q team /etc/aliases || echo gone", ":include:/etc/list\ngone")

	m.write("/etc/brine/minion.d/mail.conf", "aliases.file: /etc/mail/aliases\n")
	m.converge("root: {alias.present: [target: eve]}")
	m.expect("cat /etc/mail/aliases", "root: eve")
}

func TestAFailedRebuildOfAliasesIsTriedAgain(t *testing.T) {
	m := newMachine(t)
	m.write("/usr/local/sbin/newaliases", "#!/bin/sh\ncp /etc/aliases /opt/mail/aliases.db\n")
	const sls = "root: {alias.present: [target: bob]}"
	fails := func() {
		t.Helper()
		if got := m.applyOne(sls); got.Result != "false" {
			t.Fatalf("got %+v, want a failure", got)
		}
	}

	m.sh("rm -f /etc/aliases")
	fails()
	m.sh("test ! -e /etc/aliases")

	m.write("/etc/aliases", "root:\tada")
	fails()
	m.expect("cat -A /etc/aliases", "root:^Iada")

	m.sh("mkdir /opt/mail")
	m.converge(sls)
	m.expect("cat /opt/mail/aliases.db", "root: bob")
}
