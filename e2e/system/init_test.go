package system

import "strconv"

// daemonScript runs until it is ended, and notes in /run/app.log when it starts and is reloaded.
const daemonScript = `#!/bin/sh
trap 'echo reloaded >>/run/app.log' HUP
echo started "$@" >>/run/app.log
while :; do sleep 0.1; done
`

// writeInitScript installs a SysV script for a command.
func (m *machine) writeInitScript(name, command string) {
	m.write("/etc/init.d/"+name, `#!/bin/sh
### BEGIN INIT INFO
# Provides: `+name+`
# Required-Start:
# Required-Stop:
# Default-Start: 2 3 4 5
# Default-Stop: 0 1 6
### END INIT INFO
control() { start-stop-daemon --pidfile /run/`+name+`.pid "$@"; }
case $1 in
start) control --start --oknodo --background --make-pidfile --startas `+command+` ;;
stop) control --stop --oknodo --remove-pidfile --retry 120 ;;
restart) echo restarting >>/run/app.log; "$0" stop && "$0" start ;;
reload | force-reload) control --stop --signal HUP ;;
status) control --status ;;
esac
`)
}

// writeUnit installs a systemd service, and does not tell systemd.
func (m *machine) writeUnit(name, service string) {
	m.write("/usr/lib/systemd/system/"+name+".service", "[Unit]\nStartLimitIntervalSec=0\n[Service]\n"+service+"\n[Install]\nWantedBy=multi-user.target\n")
}

// bootScript runs in new namespaces. It leaves systemd no unit, device or kernel setting of the real machine to act on.
const bootScript = `#!/bin/bash
set -e
mount -t tmpfs -o mode=755 none /dev
for device in null:3 zero:5 random:8 urandom:9; do mknod -m 666 /dev/${device%:*} c 1 ${device#*:}; done
touch /dev/console && mount --bind /run/console /dev/console
mount -t tmpfs -o mode=755 none /sys
mkdir -p /sys/fs/cgroup && mount -t cgroup2 none /sys/fs/cgroup && mount -o remount,ro /sys
mount --bind -o ro /proc/sys /proc/sys
export container=sandbox
exec setpriv --bounding-set -sys_module,-sys_time,-sys_boot,-sys_rawio,-syslog,-mknod /lib/systemd/systemd --unit=multi-user.target --log-target=console
`

// bootSystemd starts systemd as process 1 of nested namespaces, in a control group of its own. brine then runs in
// there, and so does a shell command that starts with m.prefix.
func (m *machine) bootSystemd() {
	m.t.Helper()
	m.unpack("systemd", "systemctl", "mount", "unshare", "nsenter", "setpriv", "findmnt", "pgrep")
	m.write("/run/boot", bootScript)
	group := m.sh(`rm -rf /etc/systemd/system/* /usr/lib/systemd/system/* /lib/systemd/system/* /etc/init.d/* /etc/rc?.d/*
		find /lib/systemd/system-generators -mindepth 1 ! -name systemd-sysv-generator -delete
		for target in sysinit basic multi-user shutdown; do printf '[Unit]\nDefaultDependencies=no\n' >/usr/lib/systemd/system/$target.target; done
		touch /run/console; chmod 755 /run; tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
		mount=$(findmnt -n -o TARGET -t cgroup2 | tail -n1); test -d "$mount"
		mktemp -d "$mount$(sed -n 's/^0:://p' /proc/self/cgroup)/brine-test-XXXXXX"`)

	outer := m.box.Start("sh", "-c", `echo 0 >"$0/cgroup.procs" && exec unshare --pid --mount-proc --cgroup --kill-child /run/boot`, group)
	m.t.Cleanup(func() {
		if m.t.Failed() {
			m.t.Log(m.sh("tail -n40 /run/console"))
		}
		m.box.Run("kill -KILL " + strconv.Itoa(outer))
		m.await("find " + quote(group) + " -depth -type d -delete 2>/dev/null")
	})

	m.await("test -S /run/systemd/private")
	m.prefix = "nsenter --pid --mount --cgroup --root --wd --target " + m.sh("pgrep -P "+strconv.Itoa(outer)) + " "
	m.await(m.prefix + "systemctl -q is-active multi-user.target")
}
