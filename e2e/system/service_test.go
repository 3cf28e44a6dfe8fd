package system

import (
	"slices"
	"strings"
	"testing"
)

// awaitAppLog waits until the daemon has noted exactly these events, and then forgets them.
func (m *machine) awaitAppLog(events ...string) {
	m.t.Helper()
	m.await(`[ "$(xargs </run/app.log)" = ` + quote(strings.Join(events, " ")) + " ]")
	m.sh(": >/run/app.log")
}

// applyWatching runs service.running for app after a change that it watches.
func (m *machine) applyWatching(arguments string, args ...string) outcome {
	m.t.Helper()
	return m.apply("change: test.succeed_with_changes\napp: {service.running: [watch: [test: change], "+arguments+"]}", args...)[1]
}

// checkLifecycle holds for the service app under every manager. The shell commands say if it runs, and if it is enabled.
func checkLifecycle(m *machine, isRunning, isEnabled string, restartEvents ...string) {
	m.write("/usr/local/bin/app", daemonScript)
	m.sh("touch /run/app.log")
	expect := func(want string) {
		m.t.Helper()
		m.expect("for check in "+quote(isRunning)+" "+quote(isEnabled)+`; do eval "$check" &>/dev/null && echo -n y || echo -n n; done`, want)
	}
	watch := func(arguments string, events ...string) {
		m.t.Helper()
		if got := m.applyWatching(arguments); got.Result != "true" || got.Changes != `{"app":true}` {
			m.t.Fatalf("watching with %q: got %+v", arguments, got)
		}
		m.awaitAppLog(events...)
	}
	m.same(m.converge("app: service.running"), `{"app": true}`)
	expect("yn")
	m.awaitAppLog("started")
	if got := m.applyWatching("", "test=True"); got.Result != "null" {
		m.t.Errorf("under test=True: %+v", got)
	}
	watch("reload: true", "reloaded")
	watch("", restartEvents...)
	watch("full_restart: true, enable: true", "started")
	expect("yy")
	m.same(m.converge("app: service.disabled"), `{"app": true}`)
	expect("yn")
	m.same(m.converge("app: service.dead"), `{"app": false}`)
	m.same(m.converge("app: service.enabled"), `{"app": true}`)
	expect("ny")
	m.same(m.call("service.status", "ap?"), `{"app": false}`)
	for function, listed := range map[string]bool{"get_all": true, "get_enabled": true, "get_disabled": false} {
		var names []string
		m.decode(m.call("service."+function), &names)
		if slices.Contains(names, "app") != listed {
			m.t.Errorf("%s: %q", function, names)
		}
	}
	watch("init_delay: 0.01", "started")
	m.converge("app: {service.dead: [enable: 'False']}")
	expect("nn")

	m.refuse("ghost: service.running", "not available")
	m.applyIdle("null", "ghost: service.running", "test=True")
	m.settled("ghost: {service.dead: [enable: false]}")
	m.same(m.call("service.missing", "ghost"), "true")
	m.same(m.call("service.enabled", "ghost"), "false")
}

func TestSysVServices(t *testing.T) {
	m := newMachine(t, "update-rc.d", "start-stop-daemon")
	m.writeInitScript("app", "/usr/local/bin/app")
	checkLifecycle(m, "service app status", "ls /etc/rc2.d/S??app", "restarting", "started")

	m.write("/etc/init.d/plain", "#!/bin/sh\ncase $1 in start) env >/run/env; sleep 987 & echo $! >/run/plain.pid ;; stop) kill $(cat /run/plain.pid) ;; *) exit 2 ;; esac\n")
	m.prefix = "SECRET=x"
	m.converge("plain: {service.running: [sig: sleep 98.]}")
	m.expect("grep -c SECRET /run/env || true", "0")
	m.converge("plain: {service.dead: [sig: sleep 98., init_delay: 1]}")
	m.refuse("plain: service.running", "status says otherwise")
	m.write("/etc/init.d/broken", "#!/bin/sh\necho bad settings >&2; exit 1\n")
	m.refuse("broken: service.running", "bad settings")
	m.refuse("../../bin/true: service.running", "path")
	m.refuse("app: {service.running: [enabled: true]}", "Did you mean enable?")
	m.callFails("systemd does not run", "service.systemctl_reload")
}

func TestOpenRCServices(t *testing.T) {
	m := newMachine(t)
	m.unpack("openrc", "rc-service", "rc-update")
	// OpenRC would otherwise put its services in control groups of the real machine.
	m.sh("mount -t tmpfs none /sys/fs/cgroup; rm -f /etc/init.d/*; mkdir -p /run/openrc; echo default >/run/openrc/softlevel; rc-update -u")
	m.write("/etc/init.d/app", `#!/sbin/openrc-run
command=/bin/sh
command_args=/usr/local/bin/app
command_background=yes
pidfile=/run/app.pid
extra_started_commands=reload
# Debian's build does not notice a crash by itself.
status() { _status || return; kill -0 $(cat $pidfile) || return 32; }
reload() { kill -HUP $(cat $pidfile); }
`)
	checkLifecycle(m, "rc-service app status", "test -L /etc/runlevels/default/app", "started")

	m.call("service.start", "app")
	m.sh("kill -KILL $(cat /run/app.pid)")
	m.await("! test -e /proc/$(cat /run/app.pid)")
	m.converge("app: service.running")
}

func TestSystemdServices(t *testing.T) {
	m := newMachine(t)
	m.bootSystemd()
	systemctl := m.prefix + "systemctl "
	const reload = "\nExecReload=/bin/sh -c 'kill -HUP $MAINPID'"
	m.writeUnit("app", "ExecStart=/usr/local/bin/app"+reload)
	checkLifecycle(m, systemctl+"is-active app", systemctl+"is-enabled app", "started")

	m.run("masks", func(m *machine) {
		m.same(m.converge("app: service.masked"), `{"masked": {"old": false, "new": true}}`)
		m.refuse("app: service.running", "masked")
		m.converge("app: service.unmasked")
		m.same(m.converge("app: {service.masked: [runtime: true]}"), `{"runtime masked": {"old": false, "new": true}}`)
		m.call("service.mask", "app")
		m.converge("app: {service.running: [unmask: true, unmask_runtime: true, enable: true]}")
		m.awaitAppLog("started")
	})
	m.run("a changed unit is read, but not under test=True", func(m *machine) {
		m.writeUnit("app", "ExecStart=/usr/local/bin/app again"+reload)
		m.applyWatching("", "test=True")
		m.expect(systemctl+"show -P NeedDaemonReload app", "yes")
		m.applyWatching("")
		m.awaitAppLog("started", "again")
		m.write("/etc/systemd/system/app.service.d/more.conf", "[Unit]\nDescription=More\n")
		m.settled("app: service.running")
		var shown struct {
			Description string
			ExecStart   struct{ Path string }
		}

		m.decode(m.call("service.show", "app"), &shown)
		if shown.Description != "More" || shown.ExecStart.Path != "/usr/local/bin/app" {
			m.t.Errorf("got %+v", shown)
		}

		m.write("/etc/systemd/system/app.service", m.read("/usr/lib/systemd/system/app.service"))
		m.settled("app: service.running")
		m.expect(systemctl+"show -P FragmentPath app", "/etc/systemd/system/app.service")
		m.same(m.call("service.get_running"), `["app"]`)
		m.same(m.call("service.systemctl_reload"), "true")
	})
	m.run("other kinds of unit", func(m *machine) {
		m.writeUnit("worker@", "ExecStart=/bin/sleep 1000")
		m.converge("worker@1: {service.running: [enable: true]}")
		m.same(m.call("service.status", "worker*"), `{"worker@": false}`)
		m.sh("ln -s app.service /usr/lib/systemd/system/nickname.service")
		m.converge("nickname: service.disabled")
		m.expect(systemctl+"is-enabled app || true", "disabled")
		m.settled("basic.target: service.disabled")
		m.writeInitScript("legacy", "/bin/sleep -- 1000")
		m.converge("legacy: {service.running: [enable: true]}")
		m.expect("ls /etc/rc2.d; cat /proc/[0-9]*/cgroup 2>/dev/null | grep -c legacy.service", "S01legacy\n1")
	})
	m.run("what does not last until the next boot is not enabled", func(m *machine) {
		m.writeUnit("passing", "ExecStart=/bin/sleep 1000")
		m.sh(systemctl + "enable --runtime passing")
		m.same(m.call("service.enabled", "passing"), "false")
		m.converge("passing: service.enabled")
		m.expect(systemctl+"is-enabled passing", "enabled")

		m.sh(m.prefix + "systemd-run --unit=made sleep 1000")
		m.same(m.call("service.enabled", "made"), "false")
	})
	m.run("what a generator enables at every boot is enabled", func(m *machine) {
		m.write("/usr/lib/systemd/system/local.service", "[Service]\nExecStart=/bin/sleep 1000\n")
		m.write("/usr/lib/systemd/system-generators/local", `#!/bin/sh
mkdir -p "$1/multi-user.target.wants"
ln -s /usr/lib/systemd/system/local.service "$1/multi-user.target.wants/"
`)
		m.sh(systemctl + "daemon-reload")
		m.expect(systemctl+"is-enabled local", "enabled-runtime")
		m.settled("local: service.enabled")
	})
	m.run("a unit that stands for another", func(m *machine) {
		m.writeUnit("listener", "ExecStart=/bin/sleep 1000")
		m.write("/usr/lib/systemd/system/front.service", "[Service]\nExecStart=/bin/sleep 1000\n[Install]\nAlso=listener.service\n")
		m.converge("front: service.enabled")
		m.expect(systemctl+"is-enabled front listener", "indirect\nenabled")
		m.converge("front: service.disabled")
	})
	m.run("a reload that ends the service", func(m *machine) {
		m.writeUnit("frail", "ExecStart=/bin/sleep 1000\nExecReload=/bin/sh -c 'kill $MAINPID; while kill -0 $MAINPID; do :; done'")
		m.call("service.start", "frail")
		got := m.apply("change: test.succeed_with_changes\nfrail: {service.running: [reload: true, watch: [test: change]]}")[1]
		if got.Result != "false" {
			m.t.Errorf("got %+v", got)
		}
	})
	m.run("units that do not come up", func(m *machine) {
		m.writeUnit("broken", "Type=oneshot\nExecStart=/bin/false")
		m.refuse("broken: service.running", "broken.service failed")
		m.writeUnit("slow", "Type=oneshot\nExecStart=/bin/sleep 1000")
		if got := m.applyOne("slow: {service.running: [no_block: true]}"); got.Result != "true" {
			m.t.Errorf("got %+v", got)
		}
		m.await(systemctl + "show -P ActiveState slow | grep -q activating")
		m.converge("slow: service.dead")
	})
}
