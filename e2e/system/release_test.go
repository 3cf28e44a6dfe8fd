package system

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
)

// checkout returns the top folder of the source, which a machine has at the same place.
func checkout(t *testing.T) string {
	t.Helper()
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	return root
}

// buildPackages packs the binary under test into /play, as each version, and takes it off the PATH.
func (m *machine) buildPackages(formats string, versions ...string) {
	m.t.Helper()
	m.box.Require("dpkg", "apt-get")
	m.borrow("nfpm")
	m.sh(`cd ` + quote(checkout(m.t)) + `; packaging/extras brine /tmp/stage; cp /under-test/brine /tmp/stage
		for version in ` + strings.Join(versions, " ") + `; do packaging/packages $version $(dpkg --print-architecture) /tmp/stage /play ` + quote(formats) + `; done
		rm -r /tmp/stage /etc/brine/minion; umount /under-test/brine; rm /under-test/*`)
}

// bootInstalled boots systemd, and returns a function that runs bash lines under it.
func (m *machine) bootInstalled() (sh func(script string) string) {
	m.t.Helper()
	m.bootSystemd()
	m.sh("hostname web1; echo 127.0.1.1 web1 >>/etc/hosts")
	return func(script string) string {
		m.t.Helper()
		return m.sh(m.prefix + "bash -ec " + quote("cd /play\n"+script))
	}
}

// The state after the upgrade outlasts drain_timeout, so it would be killed if the package had stopped the agent.
const packageUpgradeSLS = `
upgrade:
  cmd.run: [name: dpkg -i /play/brine_1.0.0_*.deb]
afterwards:
  cmd.run: [name: sleep 2; echo finished, require: [cmd: upgrade]]
`

func TestThePackages(t *testing.T) {
	m := newMachine(t, "rpm", "man")
	m.buildPackages("deb rpm", "1.0.0-rc1", "1.0.0")
	sh := m.bootInstalled()
	const (
		states = "echo $(systemctl is-active brine-controller brine-agent brine-api; systemctl is-enabled brine-controller brine-agent)"
		pids   = "systemctl show --value -p MainPID brine-controller brine-agent"
	)
	expectStates := func(when, want string) {
		t.Helper()
		if got := sh(states); got != want {
			t.Errorf("%s, the units are %q, want %q", when, got, want)
		}
	}
	expectRestart := func(upgrade func()) {
		t.Helper()
		old := strings.Fields(sh(pids))
		upgrade()
		m.await(m.prefix + pids + " | grep -vxE '|0|" + strings.Join(old, "|") + "' | wc -l | grep -qx 2")
		m.await("brine exec -L web1 test.ping")
	}
	expectRemoval := func() {
		t.Helper()
		m.await("! pgrep -x brine")
		m.sh("test ! -e /usr/bin/brine; test -s /var/lib/brine/controller/secret; test -s /var/lib/brine/agent/web1/agent.key; test -s /etc/brine/minion")
		m.expect("find /etc/systemd/system -name 'brine*'", "")
	}

	// The first release's unit ended its whole group. An upgrade from it must not.
	sh("dpkg -i brine_1.0.0~rc1_*.deb; sed -i s/^KillMode=.*/KillMode=mixed/ /usr/lib/systemd/system/brine-agent.service; systemctl daemon-reload")
	expectStates("after the installation", "inactive inactive inactive disabled disabled")
	m.expect("ls -A /etc/brine; dpkg -L brine | grep -c salt || true", "0")
	m.sh("cd /; brine demo | tee /tmp/demo; grep -q 'cleaned up' /tmp/demo")
	m.sh(`dpkg-deb -x brine_1.0.0_*.deb /tmp/files; cd /tmp/files/usr/share
		for page in man/man1/*; do man --warnings -l $page; done >/tmp/pages 2>/tmp/warnings
		grep -q -- '--join TOKEN' /tmp/pages; grep -q 'brine controller nats-config' /tmp/pages`)
	m.expect("cat /tmp/warnings", "")
	m.expect(`. /tmp/files/usr/share/bash-completion/completions/brine; COMP_LINE='brine tok' COMP_POINT=9; _brine; echo $COMPREPLY`, "token")
	m.expect("dpkg -i brine-salt-names_1.0.0_all.deb >/dev/null; salt-call --version | cut -d' ' -f1,2", "salt-call 3006.0")

	m.write("/etc/brine/master", "interface: 127.0.0.1\nauto_accept: true\n")
	m.write("/etc/brine/minion", "master: 127.0.0.1\nenable_fqdns_grains: false\nacceptance_wait_time: 1\ndrain_timeout: 0.1\n")
	m.write("/srv/salt/upgrade.sls", packageUpgradeSLS)
	sh("systemctl enable --now brine-controller brine-agent")
	m.await("brine exec -L web1 test.ping")
	m.same(m.sh("brine exec --out=json web1 cmd.run 'sleep 4321 >/dev/null 2>&1 & ulimit -Sn'"), `{"web1": "8192"}`)
	expectDaemon := func() {
		t.Helper()
		m.expect("pgrep -cfx 'sleep 4321' || true", "1")
	}
	expectRestart(func() {
		if returned := m.sh("brine exec -t 120 --out=json web1 state.apply upgrade"); !strings.Contains(returned, `"stdout": "finished"`) {
			t.Errorf("the upgrade returned %s", returned)
		}
	})
	expectStates("after the upgrade", "active active inactive enabled enabled")
	expectDaemon()
	sh("systemctl restart brine-agent")
	expectDaemon()
	m.await("brine exec -L web1 test.ping")

	// The agent is still stopping when its unit's file has gone.
	sh(`agent=$(systemctl show -P MainPID brine-agent)
		printf '[Service]\nKillSignal=SIGWINCH\n' | install -D /dev/stdin /run/systemd/system/brine-agent.service.d/slow.conf
		systemctl daemon-reload; dpkg --purge brine-salt-names brine; kill $agent; rm -r /run/systemd/system/brine-agent.service.d`)
	expectRemoval()
	m.await("! " + m.prefix + "systemctl is-active brine-agent | grep deactivating")
	expectDaemon()

	// The rpm finds the data that the deb has left. Debian's rpm has no record of /bin/sh.
	const rpm = "rpm --dbpath /tmp/rpm --force-debian "
	sh(rpm + "--nodeps -i brine-1.0.0~rc1-*.rpm; " + rpm + "-i brine-salt-names-1.0.0-*.rpm; salt --version")
	m.expect("ls /run/systemd/system", "")
	expectStates("after rpm's installation", "inactive inactive inactive disabled disabled")
	sh("systemctl enable --now brine-controller brine-agent")
	m.await("brine exec -L web1 test.ping")
	expectRestart(func() { sh(rpm + "--nodeps -U brine-1.0.0-*.rpm") })
	expectStates("after rpm's upgrade", "active active inactive enabled enabled")
	sh(rpm + "-e brine-salt-names brine")
	expectRemoval()
}

func TestTheExampleStateEnrolsAMinion(t *testing.T) {
	m := newMachine(t)
	m.sh("cp /under-test/brine /opt/brine; ln -s brine /opt/salt-call")
	m.buildPackages("deb", "1.0.0")
	sh := m.bootInstalled()
	m.write("/etc/hub/master", "interface: 127.0.0.1\n")
	m.write("/etc/salt/minion", "id: minion7\nmaster: 127.0.0.1\nenable_fqdns_grains: false\n")
	m.write("/srv/pillar/top.sls", "base: {'*': [brine]}")
	m.box.Start("/opt/brine", "controller", "-c", "/etc/hub")
	m.await("/opt/brine token -c /etc/hub >token")
	example := filepath.Join(checkout(t), "examples/enrol")
	m.sh("cp -r " + quote(example) + "/states/brine /srv/salt; cp brine_*.deb /srv/salt/brine")
	m.write("/srv/pillar/brine.sls", strings.Replace(mesh.ReadFile(example+"/pillar/brine.sls"), "TOKEN", m.sh("cat token"), 1))

	const apply = "/opt/salt-call --local --retcode-passthrough state.apply brine"
	if said := sh(apply); strings.Contains(said, m.sh("cat token")) {
		t.Errorf("the token is in the return: %s", said)
	}
	m.await("brine exec -c /etc/hub -L minion7 test.ping")
	m.expect("stat -c %a /etc/default/brine-agent", "600")
	if again := sh(apply); strings.Contains(again, "changed=") {
		t.Errorf("the second run: %s", again)
	}
}
