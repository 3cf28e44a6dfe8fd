package system

import (
	"strings"
	"testing"
)

// Each agent has a unit and a binary of its own, and both are named after its id.
const rolloutSLS = `
/opt/{{ grains.id }}:
  file.managed: [source: {{ pillar.binary }}, mode: '0755']
{{ grains.id }}:
  service.running: [watch: [file: /opt/{{ grains.id }}]]
`

func TestABatchWaitsForTheUnitsThatItRestarts(t *testing.T) {
	m := newMachine(t)
	m.bootSystemd()
	m.write("/etc/brine/master", "interface: 127.0.0.1\nauto_accept: true\n")
	m.write("/srv/salt/upgrade.sls", rolloutSLS)
	m.write("/srv/salt/script.sls", "/opt/upgrade {{ grains.id }}: cmd.run\n")
	m.write("/opt/upgrade", "#!/bin/sh\ncp /opt/broken /opt/$1\n(sleep 0.3; systemctl restart $1) >/dev/null 2>&1 &\n")
	m.write("/opt/good", "#!/bin/sh\nexec /under-test/brine \"$@\"\n")
	m.write("/opt/broken", "#!/bin/sh\nexit 1\n")
	m.sh("cp /opt/good /opt/next; echo '# next' >>/opt/next")
	m.box.Start("brine", "controller")

	systemctl := m.prefix + "systemctl "
	start := func(id string) {
		m.sh("cp /opt/good /opt/" + id + "; " + systemctl + "restart " + id)
		m.await("brine exec -L " + id + " test.ping")
	}
	for _, id := range []string{"web1", "web2"} {
		m.write("/etc/"+id+"/minion", "id: "+id+"\nmaster: 127.0.0.1\ndata_dir: /var/lib/"+id+
			"\nenable_fqdns_grains: false\nacceptance_wait_time: 1\n")
		m.writeUnit(id, "Restart=always\nRestartSec=2\nKillMode=process\nExecStart=/opt/"+id+" agent -c /etc/"+id)
		start(id)
	}

	pidOf := func(id string) string { return m.sh(systemctl + "show -P MainPID " + id) }
	roll := func(job string) string {
		return m.sh("brine exec -b 1 --canary 1 'web*' " + job + " 2>&1 && echo status 0 || echo status $?")
	}

	old := pidOf("web2")
	printed := roll("state.apply upgrade 'pillar={binary: /opt/next}'")
	if !strings.HasSuffix(printed, "status 0") || pidOf("web2") == old {
		t.Fatalf("the good upgrade printed %s", printed)
	}
	m.sh("brine status")

	old = pidOf("web2")
	for _, job := range []string{"upgrade 'pillar={binary: /opt/broken}'", "script"} {
		start("web1")
		printed = roll("--restart-timeout 1 state.apply " + job)
		if !strings.Contains(printed, "web1 did not ") || !strings.HasSuffix(printed, "status 1") || pidOf("web2") != old {
			t.Errorf("state.apply %s printed %s", job, printed)
		}
	}
}
