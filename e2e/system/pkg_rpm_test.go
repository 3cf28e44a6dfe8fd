package system

import (
	"strings"
	"testing"
)

// mkrpm NAME VERSION [TAG...] adds a package to the folder $INTO, or else /opt/rpms.
const mkrpm = `#!/bin/bash
set -e
name=$1 version=$2 top=$(mktemp -d)
shift 2
printf '%s\n' "Name: $name" "Version: $version" 'Release: 1' 'Summary: demo' 'License: MIT' 'BuildArch: noarch' "$@" '%description' demo \
	'%install' "mkdir -p %{buildroot}/opt; echo $version >%{buildroot}/opt/$name.txt" '%files' /opt/$name.txt >$top/spec
rpmbuild --quiet -bb --define "_topdir $top" --define '__os_install_post %{nil}' $top/spec >/dev/null 2>&1
mkdir -p ${INTO:=/opt/rpms}; mv $top/RPMS/noarch/*.rpm $INTO
`

func newRPMMachine(t *testing.T, provider string, commands ...string) *machine {
	t.Helper()
	m := newMachine(t, append(commands, "rpmbuild", "createrepo_c")...)
	m.write("/usr/local/bin/mkrpm", mkrpm)
	m.write("/etc/brine/minion.d/pkg.conf", "providers: {pkg: "+provider+"}\n")

	// Debian's rpm keeps its database in the home folder.
	m.write("/etc/rpm/macros", "%_dbpath /var/lib/rpm\n")
	m.sh(`rpm --initdb; mkrpm a 1.0; mkrpm a 2.0; mkrpm a 3.0; mkrpm mailer 1.0 'Epoch: 2' 'Provides: mta'; mkrpm local 1.0
		mv /opt/rpms/local-* /srv/salt/local.rpm; createrepo_c -q /opt/rpms`)
	m.ignore("/var/cache", "/var/log", "/var/tmp", "/var/lib/dnf", "/var/lib/zypp", "/var/lib/rpm/rpmdb.sqlite-shm", "/var/lib/rpm/rpmdb.sqlite-wal", "/var/lib/rpm/.rpm.lock")
	return m
}

// testRPMPackages takes the file in which the tool looks for the id of a process that holds its lock.
func testRPMPackages(m *machine, lockFile string) {
	m.write(lockFile, "1")
	m.write("/etc/brine/minion.d/lock.conf", "pkg_lock_timeout: 0\n")
	m.callFails("pkg_lock_timeout", "pkg.install", "a")
	m.sh("rm " + lockFile)

	m.same(m.converge("x: {pkg.installed: [pkgs: [a: '2.0', mta], fromrepo: demo]}"), `{"a": {"old": "", "new": "2.0-1"}, "mailer": {"old": "", "new": "2:1.0-1"}}`)
	m.same(m.converge("a: {pkg.installed: [version: '<2']}"), `{"a": {"old": "2.0-1", "new": "1.0-1"}}`)
	m.same(m.call("pkg.list_upgrades", "refresh=False"), `{"a": "3.0-1"}`)
	m.converge("a: pkg.held")
	m.refuse("a: {pkg.latest: [refresh: false]}", "update_holds")
	m.same(m.applyOne("a: {pkg.installed: [version: 2.0-1, update_holds: true, refresh: false]}").Changes, `{"a": {"old": "1.0-1", "new": "2.0-1"}}`)
	m.converge("a: pkg.unheld")
	m.same(m.converge("x: pkg.uptodate"), `{"a": {"old": "2.0-1", "new": "3.0-1"}}`)
	m.same(m.call("pkg.owner", "/opt/a.txt", "/etc/passwd"), `{"/opt/a.txt": "a", "/etc/passwd": ""}`)
	m.same(m.call("pkg.file_dict", "a"), `{"errors": [], "packages": {"a": ["/opt/a.txt"]}}`)
	m.same(m.call("pkg.info_installed", "a", "attr=version,license"), `{"a": {"version": "3.0", "license": "MIT"}}`)
	m.same(m.converge("a: pkg.purged"), `{"a": {"old": "3.0-1", "new": ""}}`)
	m.same(m.converge("a: {pkg.latest: [refresh: false]}"), `{"a": {"old": "", "new": "3.0-1"}}`)
	m.same(m.converge("x: {pkg.installed: [sources: [local: salt://local.rpm], skip_verify: true, refresh: false]}"), `{"local": {"old": "", "new": "1.0-1"}}`)
	m.refuse("nope: {pkg.installed: [refresh: false]}", "nope")

	got := m.apply("local: pkg.installed\nrpm -e local: cmd.run\nagain: {pkg.removed: [name: local]}")
	if got[1].Result != "true" || got[2].Result != "true" || got[2].Changes != "{}" {
		m.t.Errorf("got %+v, want the package to be found removed", got)
	}
	testRPMPriorities(m)

	m.converge("demo: pkgrepo.absent")
	m.same(m.call("pkg.list_repos"), `{}`)
}

// testRPMPriorities adds a repository that has higher versions than demo, but comes after it.
func testRPMPriorities(m *machine) {
	m.sh(`mkrpm b 1.0; mkrpm b 1.1; mkrpm b 2.0; createrepo_c -q /opt/rpms
		export INTO=/opt/extras; mkrpm a 9.0; mkrpm b 1.5; mkrpm b 9.0; createrepo_c -q $INTO`)
	m.call("pkg.mod_repo", "extras", "baseurl=file:///opt/extras", "gpgcheck=0", "priority=150", "enabled=True")

	m.same(m.call("pkg.latest_version", "a", "b", "nope"), `{"a": "", "b": "2.0-1", "nope": ""}`)
	m.same(m.call("pkg.list_upgrades", "refresh=False"), `{}`)
	got := m.apply(`
a: {pkg.latest: [refresh: false]}
range: {pkg.installed: [name: b, version: '1.*', refresh: false]}
b: {pkg.latest: [refresh: false]}`)
	m.same("["+got[0].Changes+","+got[1].Changes+","+got[2].Changes+"]",
		`[{}, {"b": {"old": "", "new": "1.1-1"}}, {"b": {"old": "1.1-1", "new": "2.0-1"}}]`)
	if got[0].Result != "true" {
		m.t.Errorf("got %+v", got)
	}
	m.callFails("does not have a state", "pkg.unhold", "nope")
	m.call("pkg.del_repo", "extras")
}

// dnf5 refuses and waits as dnf 5 does, which Debian lacks, and leaves the rest to dnf 4.
const dnf5 = `#!/bin/sh
case $* in *--disableexcludes*) echo 'Unknown argument "--disableexcludes"' >&2; exit 2 ;; esac
python3 -c 'import fcntl; fcntl.lockf(open("/var/lib/dnf/system-repo.lock", "w"), fcntl.LOCK_EX)'
exec /usr/bin/dnf "$@"
`

// yum has no repoquery of its own. It wraps long rows, and takes its kinds of list as words.
const yum = `#!/bin/sh
case $* in
*repoquery* | *--available*) echo 'No such command' >&2; exit 1 ;;
*' list available --showduplicates a') printf 'Available Packages\na.noarch   1.0-1   demo\na.noarch\n   2:3.0-1   demo\na.src   4-1   demo\n' ;;
*' check-update') printf '\na.noarch   2.0-1\n    demo\nObsoleting Packages\nb.noarch   1-1   demo\n    c.noarch   1-1   installed\n'; exit 100 ;;
esac
`

func TestPkgOnDNFsKin(t *testing.T) {
	m := newRPMMachine(t, "yumpkg", "dnf", "python3")
	m.write("/etc/dnf/vars/releasever", "1\n")
	m.write("/etc/dnf/dnf.conf", "[main]\nplugins=0\nbest=0\nexcludepkgs=mailer\n")
	m.write("/etc/yum.repos.d/demo.repo", "[demo]\nname=demo\nbaseurl=file:///opt/rpms\ngpgcheck=0\n")

	m.sh("mkrpm odd.$(uname -m) 1.0; mkrpm stuck 1.0; mkrpm stuck 2.0 'Requires: nothing'; createrepo_c -q /opt/rpms")

	m.run("a name that ends in an architecture", func(m *machine) {
		m.converge("odd.{{ grains.cpuarch }}: {pkg.installed: [normalize: false, refresh: false]}")
		m.settled("odd.{{ grains.cpuarch }}.noarch: pkg.installed")
	})
	m.run("an upgrade that dnf skips", func(m *machine) {
		m.call("pkg.install", "stuck", "version=1.0-1")
		if got := m.applyOne("x: pkg.uptodate"); got.Result != "false" || !strings.Contains(got.Comment, "not upgraded: stuck") {
			m.t.Errorf("got %+v", got)
		}
	})
	m.run("a stand-in for dnf 5", func(m *machine) {
		m.write("/opt/dnf5/dnf", dnf5)
		m.prefix = "PATH=/opt/dnf5:$PATH"
		m.same(m.call("pkg.install", "mailer", "disableexcludes=all"), `{"mailer": {"old": "", "new": "2:1.0-1"}}`)

		m.box.Start("python3", "-c", `import fcntl, signal
f = open("/var/lib/dnf/system-repo.lock", "w"); fcntl.lockf(f, fcntl.LOCK_EX); open("/run/locked", "w"); signal.pause()`)
		m.await("test -e /run/locked")
		m.write("/etc/brine/minion.d/lock.conf", "pkg_lock_timeout: 0\n")
		m.callFails("pkg_lock_timeout", "pkg.install", "a")
	})
	m.run("a stand-in for yum without yum-utils", func(m *machine) {
		m.sh("rm /usr/bin/dnf")
		m.write("/usr/local/bin/yum", yum)
		m.same(m.call("pkg.list_repo_pkgs", "a"), `{"a": ["2:3.0-1", "1.0-1"]}`)
		m.same(m.call("pkg.list_upgrades", "refresh=False"), `{"a": "2.0-1"}`)
	})
}

func TestPkgOnDNF(t *testing.T) {
	m := newRPMMachine(t, "yumpkg", "dnf")
	m.write("/etc/dnf/vars/releasever", "1\n")
	m.write("/etc/dnf/plugins/local.conf", "[main]\nenabled = false\n")
	m.same(m.converge("demo: {pkgrepo.managed: [humanname: A demo, baseurl: 'file:///opt/rpms', gpgcheck: 0, refresh_db: true]}"), `{"repo": "demo"}`)
	m.expect("cat /etc/yum.repos.d/demo.repo", "[demo]\nbaseurl=file:///opt/rpms\ngpgcheck=0\nname=A demo\nenabled=1\n")
	testRPMPackages(m, "/var/lib/dnf/rpmdb_lock.pid")
}

func TestPkgOnZypper(t *testing.T) {
	m := newRPMMachine(t, "zypperpkg")
	m.unpack("zypper", "zypper")                           // Debian cannot install it beside dnf's plugins
	m.ignore("/opt/rpms/repodata", "/opt/extras/repodata") // zypper's cache has hard links to it
	m.converge("demo: {pkgrepo.managed: [baseurl: 'file:///opt/rpms', gpgcheck: false, refresh: true, priority: 50, gpgautoimport: true]}")
	m.same(m.call("pkg.get_repo", "demo"),
		`{"alias": "demo", "name": "demo", "baseurl": "file:///opt/rpms", "gpgcheck": false, "priority": "50", "enabled": true, "autorefresh": true}`)
	testRPMPackages(m, "/run/zypp.pid")
}
