package system

import (
	"strings"
	"testing"
)

// mkdeb NAME VERSION [FIELD...] adds a package to the repository in /opt/repo. $POSTINST is its script.
const mkdeb = `#!/bin/bash
set -e
name=$1 version=$2 tree=$(mktemp -d) file=$1_${2#*:}.deb
shift 2
chmod 755 $tree; mkdir -p $tree/DEBIAN $tree/etc /opt/repo; cd /opt/repo
printf '%s\n' "Package: $name" "Version: $version" 'Architecture: all' 'Maintainer: T <t@example.com>' "$@" 'Description: demo' >$tree/DEBIAN/control
echo /etc/$name.conf >$tree/DEBIAN/conffiles; echo $version >$tree/etc/$name.conf
[ -z "$POSTINST" ] || { printf '#!/bin/sh\n%s\n' "$POSTINST" >$tree/DEBIAN/postinst; chmod 755 $tree/DEBIAN/postinst; }
dpkg-deb -Znone -b $tree $file >/dev/null
{ cat $tree/DEBIAN/control; printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' $file $(stat -c %s $file) $(sha256sum $file | cut -c-64); } >>Packages
`

// newAptMachine returns a machine whose dpkg knows no packages, which keeps apt quick, and whose only repository is /opt/repo.
func newAptMachine(t *testing.T, commands ...string) *machine {
	t.Helper()
	m := newMachine(t, append(commands, "apt-get", "dpkg-deb")...)
	m.write("/usr/local/bin/mkdeb", mkdeb)
	m.sh(`rm -rf /etc/apt/sources.list.d/* /etc/apt/apt.conf.d/* /var/lib/apt/lists/* /var/lib/apt/extended_states /var/lib/dpkg/triggers/*
		: >/var/lib/dpkg/status; mkdir -p /opt/repo; : >/opt/repo/Packages
		echo 'deb [trusted=yes] file:/opt/repo ./' >/etc/apt/sources.list`)
	m.ignore("/var/lib/apt/lists", "/var/cache/apt", "/var/log/apt")
	return m
}

// logCalls makes a program note its arguments in /run/calls.
func (m *machine) logCalls(program string) {
	m.write("/usr/local/sbin/"+program, "#!/bin/sh\necho "+program+` "$*" | head -1 >>/run/calls`+"\nexec /usr/bin/"+program+` "$@"`+"\n")
	m.prefix = "PATH=/usr/local/sbin:$PATH"
}

func TestPkgVersionsOnApt(t *testing.T) {
	m := newAptMachine(t)
	m.sh("mkdeb a 1.0; mkdeb a 1.5; mkdeb a 2.0; mkdeb e 3:1.0-1; mkdeb e 3:1.1-1; mkdeb c++ 1.0")
	m.same(m.converge("a: {pkg.installed: [version: '1.*']}"), `{"a": {"old": "", "new": "1.5"}}`)
	m.settled("a: {pkg.installed: [version: '1.0', allow_updates: true]}")
	m.same(m.converge("x: {pkg.installed: [pkgs: [a: '>=0.9,<1.5', e: 1.0-1, c++]]}"),
		`{"a": {"old": "1.5", "new": "1.0"}, "e": {"old": "", "new": "3:1.0-1"}, "c++": {"old": "", "new": "1.0"}}`)
	m.same(m.call("pkg.latest_version", "a", "c++", "nope"), `{"a": "2.0", "c++": "", "nope": ""}`)
	m.same(m.call("pkg.list_upgrades", "refresh=False"), `{"a": "2.0", "e": "3:1.1-1"}`)
	m.same(m.call("pkg.list_repo_pkgs", "a"), `{"a": ["2.0", "1.5", "1.0"]}`)
	m.same(m.converge("x: {pkg.uptodate: [pkgs: [e]]}"), `{"e": {"old": "3:1.0-1", "new": "3:1.1-1"}}`)
	m.sh("echo mine >/etc/a.conf")
	m.same(m.converge("a: pkg.latest"), `{"a": {"old": "1.0", "new": "2.0"}}`)
	m.expect("cat /etc/a.conf", "mine")
	m.sh("mkdeb a 3.0")
	m.same(m.converge("x: {pkg.uptodate: [refresh: true]}"), `{"a": {"old": "2.0", "new": "3.0"}}`)
	m.same(m.call("pkg.install", "a", "reinstall=True"), `{"a": {"old": "3.0", "new": "3.0"}}`)
	m.settled("a: {pkg.removed: [version: '<3']}")
	m.same(m.converge("x: {pkg.removed: [pkgs: [a, nope]]}"), `{"a": {"old": "3.0", "new": ""}}`)
	m.same(m.call("pkg.list_pkgs", "removed=True"), `{"a": "3.0"}`)
	m.same(m.converge("a: pkg.purged"), `{"installed": {}, "removed": {"a": {"old": "3.0", "new": ""}}}`)
	m.expect("ls /etc/a.conf 2>/dev/null || echo gone", "gone")

	m.same(m.call("pkg.version", "e", "a"), `{"e": "3:1.1-1", "a": ""}`)
	m.same(m.call("pkg.version", "c*"), `{"c++": "1.0"}`)
	m.same(m.call("pkg.owner", "/etc/e.conf", "/etc/passwd"), `{"/etc/e.conf": "e", "/etc/passwd": ""}`)
	m.same(m.call("pkg.file_list", "e"), `{"errors": [], "files": ["/.", "/etc", "/etc/e.conf"]}`)
	m.same(m.call("pkg.info_installed", "e", "attr=version,packager"), `{"e": {"version": "3:1.1-1", "packager": "T <t@example.com>"}}`)
	m.callFails("not installed", "pkg.info_installed", "a")
}

func TestPkgHoldsFilesAndVirtualsOnApt(t *testing.T) {
	m := newAptMachine(t)
	m.sh("mkdeb a 1.0; mkdeb a 2.0; mkdeb b 1.0; mkdeb mailer 1.0 'Provides: mta, b (= 1.0)' 'Recommends: extra'; mkdeb extra 1.0; mkdeb dep 1.0")
	m.same(m.converge("a: {pkg.installed: [version: '1.0', hold: true]}"), `{"a": {"old": "install", "new": "1.0\nhold"}}`)
	m.settled("x: pkg.uptodate")
	m.same(m.converge("a: {pkg.installed: [version: '2.0', hold: true, update_holds: true]}"), `{"a": {"old": "1.0", "new": "2.0"}}`)
	m.expect("apt-mark showhold", "a")
	m.sh("mkdeb a 3.0 'Depends: nothing'")
	if got := m.applyOne("a: pkg.latest"); got.Result != "false" || !strings.Contains(got.Comment, "apt-get failed") {
		t.Errorf("an upgrade that cannot be made gave %+v", got)
	}
	m.expect("apt-mark showhold", "a")

	m.same(m.converge("mta: {pkg.installed: [install_recommends: false]}"), `{"mailer": {"old": "", "new": "1.0"}}`)
	m.same(m.converge("b: pkg.installed"), `{"b": {"old": "", "new": "1.0"}}`)
	m.converge("b: {pkg.held: [replace: true]}")
	m.expect("apt-mark showhold", "b")
	m.same(m.converge("b: pkg.unheld"),
		`{"b": {"name": "b", "changes": {"old": "hold", "new": "install"}, "result": true, "comment": "Package b is no longer being held."}}`)

	m.sh("mkdeb local 1.0 'Depends: dep'; mv /opt/repo/local_1.0.deb '/srv/salt/a b;c'")
	const fromFile = "x: {pkg.installed: [refresh: false, sources: [local: 'salt://a b;c']]}"
	m.same(m.converge(fromFile), `{"dep": {"old": "", "new": "1.0"}, "local": {"old": "", "new": "1.0"}}`)
	m.sh("mkdeb local 0.9; mv /opt/repo/local_0.9.deb '/srv/salt/a b;c'")
	m.same(m.converge(fromFile), `{"local": {"old": "1.0", "new": "0.9"}}`)
	m.refuse("x: {pkg.installed: [sources: [b: 'salt://a b;c']]}", "holds the package local")
	m.same(m.call("pkg.autoremove"), `{"dep": {"old": "1.0", "new": ""}}`)
}

func TestPkgRefusals(t *testing.T) {
	m := newAptMachine(t)
	m.sh("mkdeb axb 1.0; mkdeb keep 1.0; POSTINST='echo no disk; exit 1' mkdeb broken 1.0")
	m.call("pkg.install", "keep", "refresh=True")
	m.ignore("/var/lib/dpkg/lock", "/var/lib/dpkg/lock-frontend")
	for sls, cause := range map[string]string{
		"--purge: pkg.installed":                              "not the name of a package",
		"keep-: pkg.installed":                                "not the name of a package",
		"'a;touch${IFS}/etc/x': pkg.installed":                "Unable to locate package",
		"a.b: pkg.installed":                                  "Unable to locate package",
		"axb: {pkg.installed: [version: '9']}":                "available: 1.0",
		"axb: {pkg.installed: [version: '=>1']}":              "not a version",
		"x: {pkg.installed: [pkgs: [axb], sources: [a: /a]]}": "only one of",
		"x: {pkg.installed: [sources: [a: salt://none.deb]]}": "none.deb",
		"x: {pkg.installed: [sources: [a: /etc/passwd]]}":     "read the package file",
		"axb: {pkg.installed: [pkg_verify: true]}":            "pkg_verify",
		"axb: {pkg.installed: [fromrepo: nowhere]}":           "nowhere",
		"nope: pkg.latest":                                    "Unable to locate package",
		"nope: pkg.held":                                      "nope",
	} {
		m.refuse(sls, cause)
	}

	got := m.applyOne("x: {pkg.installed: [pkgs: [axb, broken]]}")
	if got.Result != "false" || !strings.Contains(got.Comment, "no disk") {
		t.Errorf("a failing script gave %+v", got)
	}

	m.same(got.Changes, `{"axb": {"old": "", "new": "1.0"}}`)
	if got := m.applyOne("broken: pkg.purged"); got.Result != "true" {
		t.Errorf("purging a half-configured package gave %+v", got)
	}
	m.expect("dpkg-query -W -f '${Package} '", "axb keep ")
}

func TestPkgLooksOnceAndRefreshesOnce(t *testing.T) {
	m := newAptMachine(t)
	m.sh("for name in a b c; do mkdeb $name 1.0; done")
	m.logCalls("apt-get")
	m.logCalls("dpkg-query")
	const sls = "a: pkg.installed\nb: pkg.installed\nnope: pkg.removed\nbehind: {cmd.run: [name: dpkg -i /opt/repo/c_1.0.deb, creates: /etc/c.conf]}\nc: pkg.installed\n"
	if got := m.apply(sls); got[1].Changes == "{}" || got[3].Changes == "{}" || got[4].Result != "true" || got[4].Changes != "{}" {
		t.Errorf("got %+v, want c to be found installed", got)
	}

	m.expect("grep -c 'apt-get.* update' /run/calls; grep -c 'apt-get.* install' /run/calls; : >/run/calls", "1\n2")
	m.apply(sls)
	m.expect("cut -d' ' -f1 /run/calls", "dpkg-query")
}

func TestPkgLocksAndInterruptions(t *testing.T) {
	m := newAptMachine(t, "python3")
	m.sh("mkdeb a 1.0; apt-get update -qq; mkfifo /run/release")
	m.logCalls("apt-get")
	m.box.Start("python3", "-c", "import fcntl; f = open('/var/lib/dpkg/lock-frontend', 'w'); fcntl.lockf(f, fcntl.LOCK_EX); open('/run/locked', 'w'); open('/run/release').read()")
	m.await("test -e /run/locked")
	m.write("/etc/brine/minion.d/lock.conf", "pkg_lock_timeout: 0.1\n")
	m.callFails("pkg_lock_timeout", "pkg.install", "a")
	m.sh("rm /etc/brine/minion.d/lock.conf")

	start := func(name string) (pid string) {
		return m.sh(": >/run/calls; " + m.prefix + " brine call pkg.install " + name + " >/run/output 2>&1 & echo $!")
	}
	stop := func(signal, pid string) {
		m.sh("kill -" + signal + " " + pid)
		m.await("! grep -qs '^State:.[^Z]' /proc/" + pid + "/status")
	}
	const triedTwice = "[ $(wc -l </run/calls) -ge 2 ]"
	pid := start("a")
	m.await(triedTwice)
	stop("TERM", pid)
	start("a")
	m.await(triedTwice)
	m.sh(": >/run/release")
	m.await("grep -q new: /run/output")

	for _, signal := range []string{"TERM", "KILL"} {
		name := "slow-" + strings.ToLower(signal)
		m.sh("POSTINST='touch /run/" + name + "; cat /run/release; echo still talking' mkdeb " + name + " 1.0; apt-get update -qq")
		pid := start(name)
		m.await("test -e /run/" + name)
		stop(signal, pid)
		m.sh(": >/run/release")
		m.await("dpkg-query -s " + name + " | grep -q 'ok installed'")
	}

	m.run("a hold that was lifted returns", func(m *machine) {
		m.sh("mkdeb kept 1.0; POSTINST='touch /run/kept; cat /run/release' mkdeb kept 2.0; apt-get update -qq; dpkg -i /opt/repo/kept_1.0.deb; apt-mark hold kept")
		pid := start("kept version=latest")
		m.await("test -e /run/kept")
		m.expect("apt-mark showhold", "")
		stop("KILL", pid)
		m.sh(": >/run/release")
		m.await("dpkg-query -W -f '${Status} ${Version}' kept | grep -qx 'hold ok installed 2.0'")
	})
}

func TestPkgHeedsAptsPins(t *testing.T) {
	m := newAptMachine(t)
	m.sh("for version in 1.0 1.1 1.2 2.0 3.0; do mkdeb a $version; done; mkdeb b 1.0; mkdeb b 2.0 'Depends: new'; mkdeb new 1.0")
	m.write("/etc/apt/preferences.d/a", `Package: a
Pin: version 3.0
Pin-Priority: -1

Package: a
Pin: version 1.2
Pin-Priority: 1
`)
	m.same(m.converge("a: {pkg.installed: [version: '1.*']}"), `{"a": {"old": "", "new": "1.1"}}`)
	m.same(m.converge("a: pkg.latest"), `{"a": {"old": "1.1", "new": "2.0"}}`)

	// A plain upgrade keeps b back, since it needs a new package.
	m.callFails("must be given", "pkg.install", "b=1.0") // the command line makes a keyword of it
	m.call("pkg.install", "name=b=1.0")
	m.settled("x: pkg.uptodate")
	m.settled("x: {pkg.uptodate: [pkgs: [], dist_upgrade: true]}")
	m.same(m.converge("x: {pkg.uptodate: [pkgs: [b, missing]]}"), `{"b": {"old": "1.0", "new": "2.0"}, "new": {"old": "", "new": "1.0"}}`)

	m.sh("mkdeb absent 1.0; mkdeb a 2.1")
	got := m.applyOne("x: {pkg.latest: [pkgs: [a, absent], only_upgrade: true]}")
	if got.Result != "false" || !strings.Contains(got.Comment, "absent (only_upgrade") {
		t.Errorf("only_upgrade of a missing package gave %+v", got)
	}
	m.same(got.Changes, `{"a": {"old": "2.0", "new": "2.1"}}`)

	m.callFails("Package nope does not have a state", "pkg.unhold", "nope")
	m.call("pkg.unhold", "a")
	m.refuse("a: {pkg.held: [version: '1.0']}", "2.1 is installed")
	m.refuse("x: {pkg.uptodate: [security: true]}", "'security'")
	m.refuse("x: {pkg.uptodate: [exclude: a]}", "'exclude'")
	m.refuse("x: {pkg.uptodate: [pkgs: [a: '1.0']]}", "takes no version")
}
