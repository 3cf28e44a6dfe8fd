package system

import (
	"strings"
	"testing"
)

// The state after the restart outlasts drain_timeout, so it would be killed if the agent were already stopping.
const upgradeSLS = `
/opt/brine:
  file.managed: [source: /opt/next, mode: '0755']
fleet:
  service.running: [watch: [file: /opt/brine]]
afterwards:
  cmd.run: [name: sleep 1; echo finished, require: [service: fleet]]
`

func TestTheAgentUpgradesItself(t *testing.T) {
	const agent = "agent -c /etc/fleet --pid-file /run/agent.pid"
	for name, install := range map[string]func(*machine){
		"systemd": func(m *machine) {
			m.bootSystemd()
			m.writeUnit("fleet", "ExecStart=/opt/brine "+agent+"\nKillMode=control-group")
		},
		"SysV": func(m *machine) { m.writeInitScript("fleet", "/opt/brine -- "+agent) },
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, "start-stop-daemon")
			install(m)
			m.write("/etc/brine/master", "interface: 127.0.0.1\nauto_accept: true\n")
			m.write("/etc/fleet/minion", "id: web1\nmaster: 127.0.0.1\nenable_fqdns_grains: false\nacceptance_wait_time: 1\ndrain_timeout: 0.1\n")
			m.write("/srv/salt/upgrade.sls", upgradeSLS)
			m.sh("cp /under-test/brine /opt/brine; cp /opt/brine /opt/next; echo next >>/opt/next")
			m.box.Start("brine", "controller")
			m.call("service.start", "fleet")
			const execute = "brine exec -L web1 --out=json "
			m.await(execute + "test.ping")

			// restarting runs a job, and waits for the agent that follows to answer.
			restarting := func(job string) string {
				old := m.sh("cat /run/agent.pid")
				returned := m.sh(execute + job)
				m.await(execute + `cmd.run 'echo pid=$PPID' | grep pid= | grep -vw ` + old)
				return returned
			}
			returned := restarting("state.apply upgrade")
			if strings.Count(returned, `"result": true`) != 3 || !strings.Contains(returned, `"stdout": "finished"`) || !strings.Contains(returned, `"fleet": true`) {
				t.Errorf("got %s", returned)
			}
			m.same(m.sh(execute+`cmd.run 'tail -c5 /proc/$PPID/exe'`), `{"web1": "next"}`)
			m.same(restarting("service.restart fleet"), `{"web1": true}`)
			m.same(m.sh(execute+"service.stop fleet"), `{"web1": true}`)
			m.await("! test -e /run/agent.pid")
		})
	}
}
