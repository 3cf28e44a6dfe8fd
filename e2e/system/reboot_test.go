package system

import "testing"

// Stand-ins play the tools. Each notes its arguments, and whether the controller has the job's return by then.
func TestTheReturnPrecedesTheReboot(t *testing.T) {
	m := newMachine(t)
	for _, tool := range []string{"shutdown", "halt", "reboot", "poweroff"} {
		m.write("/usr/local/sbin/"+tool, `#!/bin/sh
test -e /run/broken && { echo refused >&2; exit 1; }
jid=$(brine jobs list --function state.apply | grep -oE "[0-9]{20}" | head -1)
echo "${0##*/} $* $(brine jobs show --out=json "$jid" | grep -c 'stdout.*finished')" >/run/note
mv /run/note /run/asked
`)
	}
	asked := func(want string) {
		t.Helper()
		m.await("test -e /run/asked")
		m.expect("cat /run/asked; rm /run/asked", want)
	}
	m.call("system.poweroff")
	asked("shutdown -h now 0")
	m.call("system.reboot", "5")
	asked("shutdown -r +5 0")
	m.callFails("at_time", "system.reboot", "at_time=-c")
	m.sh("touch /run/broken")
	m.callFails("refused", "system.halt")
	m.sh("rm /run/broken")

	m.write("/etc/brine/master", "interface: 127.0.0.1\nauto_accept: true\n")
	m.write("/etc/fleet/minion", "id: web1\nmaster: 127.0.0.1\nenable_fqdns_grains: false\nacceptance_wait_time: 1\n")
	m.write("/srv/salt/reboot.sls", `
system.reboot: module.run
echo finished: cmd.run
`)
	m.box.Start("brine", "controller")
	m.box.Start("brine", "agent", "-c", "/etc/fleet")
	m.await("brine exec -L web1 test.ping")
	m.sh("brine exec -L web1 state.apply reboot")
	asked("shutdown -r now 1")
}
