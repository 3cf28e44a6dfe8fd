package system

import (
	"strings"
	"testing"
)

func TestTheDaemonsRunUnderSaltsUnits(t *testing.T) {
	m := newMachine(t)
	m.bootSystemd()
	m.write("/etc/brine/master", `interface: 127.0.0.1
auto_accept: true
syndic_master: 127.0.0.1
syndic_master_port: 1
rest_cherrypy: {host: 127.0.0.1, port: 8000, disable_ssl: true}
`)
	m.write("/etc/brine/minion", "id: web1\nmaster: 127.0.0.1\nenable_fqdns_grains: false\nacceptance_wait_time: 1\n")

	// systemctl returns only once the daemon has said that it is ready. None of them may wait for a controller first.
	for _, name := range []string{"salt-minion", "salt-api", "salt-syndic", "salt-master"} {
		m.writeUnit(name, "Type=notify\nNotifyAccess=all\nKillMode=process\nTimeoutStartSec=60\nExecStart=/under-test/"+name)
		m.sh(m.prefix + "systemctl start " + name)
	}

	m.await("brine exec -L web1 test.ping")
	m.same(m.sh(`brine exec --out=json web1 cmd.run 'echo "[$NOTIFY_SOCKET]"'`), `{"web1": "[]"}`)
	m.same(m.sh(`brine exec --out=json web1 environ.get NOTIFY_SOCKET`), `{"web1": ""}`)
}

// needrestart is set as on Ubuntu, to restart without asking. It would wait for the agent, and the agent for the job.
func TestNeedrestartLeavesTheAgentToItsJob(t *testing.T) {
	m := newAptMachine(t, "perl")
	m.unpack("needrestart", "needrestart")
	m.bootSystemd()
	m.write("/etc/needrestart/conf.d/auto.conf", "$nrconf{restart} = 'a'; $nrconf{kernelhints} = 0; $nrconf{ucodehints} = 0;\n")
	m.sh("cp " + quote(checkout(t)) + "/packaging/needrestart.conf /etc/needrestart/conf.d/brine.conf")
	m.write("/etc/brine/master", "interface: 127.0.0.1\nauto_accept: true\n")
	m.write("/etc/brine/minion", "id: web1\nmaster: 127.0.0.1\nenable_fqdns_grains: false\nacceptance_wait_time: 1\ndrain_timeout: 1\n")
	m.box.Start("brine", "controller")

	// The package replaces the agent's binary, and that of another service.
	m.sh(`export POSTINST='for name in brine other; do cp /opt/$name /opt/new; mv /opt/new /opt/$name; done'
		mkdeb update 1.0; mkdeb update 2.0; apt-get update -qq; cp /under-test/brine /opt/brine; cp /bin/sleep /opt/other`)
	m.writeUnit("other", "ExecStart=/opt/other 1000")
	systemctl := m.prefix + "systemctl "
	pidOf := func(unit string) string { return m.sh(systemctl + "show -P MainPID " + unit) }

	// install reports whether needrestart restarted the other service.
	install := func(unit, version string) bool {
		m.writeUnit(unit, "KillMode=process\nExecStart=/opt/brine agent")
		m.sh(systemctl + "start other " + unit)
		m.await("brine exec -L web1 test.ping")
		agent, other := pidOf(unit), pidOf("other")

		returned := m.sh("brine exec -t 120 --out=json web1 pkg.install update version=\\'" + version + "\\'")
		if !strings.Contains(returned, `"new": "`+version+`"`) || pidOf(unit) != agent {
			t.Errorf("under %s the job returned %s, and the agent went from process %s to %s", unit, returned, agent, pidOf(unit))
		}
		m.sh(systemctl + "stop " + unit)
		return pidOf("other") != other
	}
	if !install("brine-agent", "1.0") {
		t.Error("needrestart should still restart other services")
	}
	install("fleet", "2.0")
}

func TestAnInstallationOutlivesTheAgentsUnit(t *testing.T) {
	m := newAptMachine(t)
	m.bootSystemd()
	m.sh("mkfifo /run/release; POSTINST='touch /run/begun; cat /run/release' mkdeb slow 1.0; apt-get update -qq")
	m.writeUnit("job", "KillMode=control-group\nExecStart=/under-test/brine call pkg.install slow")

	m.sh(m.prefix + "systemctl start job")
	m.await("test -e /run/begun")
	m.sh(m.prefix + "systemctl stop job; timeout 60 sh -c ': >/run/release'")
	m.await("dpkg-query -s slow | grep -q 'ok installed'")
}
