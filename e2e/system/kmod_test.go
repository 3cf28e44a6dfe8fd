package system

import "testing"

// The kernel is the machine's own, so stand-ins play its tools.
func TestKernelModules(t *testing.T) {
	m := newMachine(t)
	m.write("/opt/loaded", "Module Size Used by\n")
	m.write("/usr/local/sbin/lsmod", "#!/bin/sh\ncat /opt/loaded\n")
	m.write("/usr/local/sbin/rmmod", "#!/bin/sh\nsed -i \"/^$1 /d\" /opt/loaded\n")
	m.write("/usr/local/sbin/modprobe", `#!/bin/sh
[ "$1" = made-up ] || { echo "Module $1 not found" >&2; exit 1; }
printf 'made_up 10 0\nhelper 20 1 made_up\n' >>/opt/loaded
`)
	m.sh("mkdir -p /run/systemd/system /lib/modules/$(uname -r); echo kernel/fs/inside.ko >/lib/modules/$(uname -r)/modules.builtin")
	const startup = "cat /etc/modules-load.d/salt_managed.conf"

	m.same(m.converge(`made-up: {kmod.present: [persist: true]}`), `{"made_up": "loaded", "helper": "loaded"}`)
	m.expect(startup, "made-up")
	m.same(m.call("kmod.lsmod"), `[{"module": "made_up", "size": "10", "depcount": "0", "deps": []}, {"module": "helper", "size": "20", "depcount": "1", "deps": ["made_up"]}]`)
	m.settled(`inside: kmod.present`)
	m.same(m.call("kmod.check_available", "inside"), "true")
	m.refuse(`missing: {kmod.present: [persist: true]}`, "not found")
	m.refuse(`"made-up\nother": {kmod.present: [persist: true]}`, "one line")
	m.refuse(`"-r": kmod.present`, "leading dash")
	m.same(m.converge(`both: {kmod.absent: [mods: [made-up, helper], persist: true]}`), `{"made_up": "removed", "helper": "removed"}`)
	m.expect(startup, "#made-up")
}
