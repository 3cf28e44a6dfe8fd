package system

import "testing"

// fakeApk stands in for apk, which Debian lacks. It notes its arguments, prints what apk-tools 2.14 and 3.0
// print, and swaps in the database and the world that the test has prepared.
const fakeApk = `#!/bin/sh
shift
echo "$*" >>/run/calls
case $* in
policy*) printf 'a policy:\n  1.1_rc1-r0:\n    /opt/repo\n  1.1-r2:\n    /opt/repo\n  2.0-r0:\n    @edge /opt/edge\n' ;;
'add --simulate --upgrade -- a') grep -qx V:1.1-r2 /lib/apk/db/installed || echo '(1/1) Upgrading a (1.1_rc1-r0 -> 1.1-r2)' ;;
'add --simulate --upgrade -- a@edge') grep -qx V:2.0-r0 /lib/apk/db/installed || echo '(1/1) Upgrading a@edge (1.1-r2 -> 2.0-r0)' ;;
'upgrade --simulate'*) printf '( 1/10) Upgrading lib-x (1.0-r0 -> 1.2-r0)\nOK: 0 B in 1 packages\n' ;;
'del -- lib-x') printf 'World updated, but the following packages are not removed due to:\n  lib-x: a\n' ;;
add* | del*) cp /run/installed /lib/apk/db/installed; cp /run/world /etc/apk/world ;;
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
		m.expect("grep -E '^(add|del)' /run/calls | grep -v simulate", command)
	}
	step("a: {pkg.installed: [version: '<1.1']}", "1.1_rc1-r0", "a=1.1_rc1-r0", "add -- a=1.1_rc1-r0")
	step("a: pkg.unheld", "1.1_rc1-r0", "a", "add -- a")
	step("a: pkg.latest", "1.1-r2", "a", "add --upgrade -- a")
	m.write("/run/calls", "")
	m.settled("a: pkg.latest")
	m.expect("grep -c simulate /run/calls || true", "0")
	step("a: pkg.held", "1.1-r2", "a=1.1-r2", "add -- a=1.1-r2")
	step("a: pkg.unheld", "1.1-r2", "a", "add -- a")
	step("a@edge: pkg.latest", "2.0-r0", "a@edge", "add --upgrade -- a@edge")
	step("a: pkg.held", "2.0-r0", "a@edge=2.0-r0", "add -- a@edge=2.0-r0")
	m.callFails("did not remove lib-x", "pkg.remove", "lib-x")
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
