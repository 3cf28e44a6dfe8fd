package system

import "testing"

// fakeApk stands in for apk, which Debian lacks. It notes its arguments, prints the formats of apk's manual, and
// swaps in the database and the world that the test has prepared.
const fakeApk = `#!/bin/sh
shift
echo "$*" >>/run/calls
case $1 in
policy) printf 'a policy:\n  1.0-r0:\n    lib/apk/db/installed\n    /opt/repo\n  1.1_rc1-r0:\n    /opt/repo\n  1.1-r2:\n    /opt/repo\n' ;;
version) printf 'Installed:          Available:\nlib-x-1.0-r0      < 1.2-r0 \n' ;;
add | del) cp /run/installed /lib/apk/db/installed; cp /run/world /etc/apk/world ;;
esac
`

func TestPkgOnAStandInForApk(t *testing.T) {
	m := newMachine(t, "tar", "gzip")
	m.write("/etc/brine/minion.d/pkg.conf", "providers: {pkg: apkpkg}\n")
	m.write("/usr/local/bin/apk", fakeApk)
	const base = "P:lib-x\nV:1.0-r0\np:so:libx.so.1=1.0 cmd:x\nF:usr/bin\nR:x\n\n"
	m.write("/lib/apk/db/installed", base)
	m.write("/etc/apk/world", "lib-x\n")
	step := func(sls, version, world, command string) {
		t.Helper()
		m.write("/run/installed", base)
		if version != "" {
			m.write("/run/installed", base+"P:a\nV:"+version+"\n\n")
		}
		m.write("/run/world", "lib-x\n"+world+"\n")
		m.write("/run/calls", "")
		m.converge(sls)
		m.expect("grep -E '^(add|del)' /run/calls", command)
	}
	step("a: {pkg.installed: [version: '<1.1']}", "1.1_rc1-r0", "a=1.1_rc1-r0", "add -- a=1.1_rc1-r0")
	step("a: pkg.unheld", "1.1_rc1-r0", "a", "add -- a")
	step("a: pkg.latest", "1.1-r2", "a", "add --upgrade -- a")
	step("a: pkg.held", "1.1-r2", "a=1.1-r2", "add -- a=1.1-r2")
	step("a: pkg.purged", "", "", "del --purge -- a")
	m.sh("printf 'pkgname = a\\npkgver = 5-r0\\n' >.PKGINFO; tar czf /opt/a.apk .PKGINFO")
	step("x: {pkg.installed: [sources: [a: /opt/a.apk]]}", "5-r0", "a", "add -- /opt/a.apk")
	m.settled("cmd:x: pkg.installed")
	m.same(m.call("pkg.list_upgrades"), `{"lib-x": "1.2-r0"}`)
	m.same(m.call("pkg.owner", "/usr/bin/x"), `"lib-x"`)

	m.write("/etc/apk/repositories", "# mirrors\n/opt/main\n#@edge /opt/edge\n")
	m.converge("'@edge /opt/edge': pkgrepo.managed")
	m.converge("/opt/more: pkgrepo.managed")
	m.converge("/opt/main: pkgrepo.absent")
	m.expect("cat /etc/apk/repositories", "# mirrors\n@edge /opt/edge\n/opt/more")
}
