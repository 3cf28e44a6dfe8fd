package system

import "testing"

// mkrpm NAME VERSION [TAG...] adds a package to the folder /opt/rpms.
const mkrpm = `#!/bin/bash
set -e
name=$1 version=$2 top=$(mktemp -d)
shift 2
printf '%s\n' "Name: $name" "Version: $version" 'Release: 1' 'Summary: demo' 'License: MIT' 'BuildArch: noarch' "$@" '%description' demo \
	'%install' "mkdir -p %{buildroot}/opt; echo $version >%{buildroot}/opt/$name.txt" '%files' /opt/$name.txt >$top/spec
rpmbuild --quiet -bb --define "_topdir $top" --define '__os_install_post %{nil}' $top/spec >/dev/null 2>&1
mkdir -p /opt/rpms; mv $top/RPMS/noarch/*.rpm /opt/rpms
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
	m.converge("demo: pkgrepo.absent")
	m.same(m.call("pkg.list_repos"), `{}`)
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
	m.unpack("zypper", "zypper")   // Debian cannot install it beside dnf's plugins
	m.ignore("/opt/rpms/repodata") // zypper's cache has hard links to it
	m.converge("demo: {pkgrepo.managed: [baseurl: 'file:///opt/rpms', gpgcheck: false, refresh: true, priority: 50, gpgautoimport: true]}")
	m.same(m.call("pkg.get_repo", "demo"),
		`{"alias": "demo", "name": "demo", "baseurl": "file:///opt/rpms", "gpgcheck": false, "priority": "50", "enabled": true, "autorefresh": true}`)
	testRPMPackages(m, "/run/zypp.pid")
}
