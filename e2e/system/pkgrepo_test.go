package system

import (
	"strings"
	"testing"
)

func TestPkgrepoLinesOnApt(t *testing.T) {
	m := newAptMachine(t)
	m.write("/etc/apt/sources.list", "# deb is the first word\ndeb  file:/opt/one/ stable main contrib # mine\n\n# deb file:/opt/two stable main\n")
	m.settled("deb file:/opt/one stable contrib main: pkgrepo.managed")
	m.same(m.converge("deb file:/opt/two stable main: {pkgrepo.managed: [refresh: false]}"),
		`{"disabled": {"old": true, "new": false}, "line": {"old": "# deb file:/opt/two stable main", "new": "deb file:/opt/two stable main"}}`)
	m.converge("deb file:/opt/one stable contrib: {pkgrepo.absent: [refresh: false]}")
	m.converge("deb file:/opt/two stable main: {pkgrepo.managed: [refresh_db: false, architectures: 'amd64,arm64', disabled: true, file: /etc/apt/sources.list.d/two.list]}")
	m.expect("cat /etc/apt/sources.list /etc/apt/sources.list.d/two.list",
		"# deb is the first word\ndeb file:/opt/one/ stable main #mine\n\n# deb [arch=amd64,arm64] file:/opt/two stable main")
	m.converge("deb file:/opt/three ./: {pkgrepo.managed: [refresh: false, clean_file: true, file: /etc/apt/sources.list.d/two.list]}")
	m.expect("cat /etc/apt/sources.list.d/two.list", "deb file:/opt/three ./")
	m.call("pkg.del_repo", "deb file:/opt/three ./", "refresh=False")
	m.expect("ls /etc/apt/sources.list.d", "")
	m.callFails("does not exist", "pkg.del_repo", "deb file:/opt/three ./")
	m.same(m.call("pkg.list_repos"), `{"file:/opt/one/": [{"file": "/etc/apt/sources.list", "comps": ["main"], "disabled": false, "enabled": true, "dist": "stable",
		"type": "deb", "uri": "file:/opt/one/", "line": "deb file:/opt/one/ stable main #mine", "architectures": [], "signedby": ""}]}`)
	for sls, cause := range map[string]string{
		"nonsense: pkgrepo.managed":                                                 "must be a line",
		"deb file:/x stable: pkgrepo.managed":                                       "components",
		`deb file:/x a b: {pkgrepo.managed: [dist: "a\ndeb file:/y"]}`:              "one line",
		"deb file:/x a b: {pkgrepo.managed: [file: x.list]}":                        "absolute",
		"deb file:/x a b: {pkgrepo.managed: [key_text: '<html>']}":                  "not an OpenPGP public key",
		"deb file:/x a b: {pkgrepo.managed: [key_url: salt://none]}":                "none",
		"deb file:/x a b: {pkgrepo.managed: [keyid: --x, keyserver: localhost]}":    "hexadecimal",
		"deb file:/x a b: {pkgrepo.managed: [key_url: salt://none, aptkey: false]}": "signed-by",
	} {
		m.refuse(sls, cause)
	}
	if got := m.applyOne("deb file:/opt/missing ./: pkgrepo.managed"); got.Result != "false" || got.Changes == "{}" || !strings.Contains(got.Comment, "refresh") {
		t.Errorf("a failed refresh gave %+v, want a failure with the change that was made", got)
	}

	m.run("a stand-in for add-apt-repository", func(m *machine) {
		m.write("/usr/local/bin/add-apt-repository", "#!/bin/sh\nf=/etc/apt/sources.list.d/ppa.sources\n"+
			"case \"$*\" in --remove*ppa:me/tools) rm $f ;; *ppa:me/tools) echo URIs: https://ppa.launchpadcontent.net/me/tools/ubuntu/ >$f ;; esac\n")
		m.write("/etc/brine/grains", "os: Ubuntu\n")
		m.converge("x: {pkgrepo.managed: [ppa: me/tools, refresh: false]}")
		m.converge("x: {pkgrepo.absent: [ppa: me/tools, refresh: false]}")
	})
}

func TestPkgrepoKeysOnApt(t *testing.T) {
	m := newAptMachine(t, "gpg", "dirmngr", "python3")
	fingerprint := m.sh(`: >/etc/apt/sources.list; mkdeb a 1.0; export GNUPGHOME=/run/gpg; mkdir -m 700 $GNUPGHOME; cd /opt/repo
		gpg -q --batch --passphrase '' --quick-generate-key t@example.com ed25519 sign 2>/dev/null
		printf 'Date: %s\nSHA256:\n %s %s Packages\n' "$(date -Ru)" $(sha256sum Packages | cut -c-64) $(stat -c %s Packages) | gpg -q --clearsign >InRelease
		mkdir -p /opt/keys/pks; gpg --armor --export | tee /opt/keys/pks/lookup >/srv/salt/key.asc
		gpg --list-keys --with-colons 2>/dev/null | grep ^fpr | cut -d: -f10`)
	m.callFails("NO_PUBKEY", "pkg.mod_repo", "deb file:/opt/repo ./")
	const own = "deb [signed-by=/etc/apt/keyrings/demo.gpg] file:/opt/repo ./: {pkgrepo.managed: [key_url: salt://key.asc, aptkey: false]}"
	m.converge(own)
	m.same(m.call("pkg.latest_version", "a"), `"1.0"`)
	m.sh("rm /etc/apt/keyrings/demo.gpg")
	m.same(m.converge(own), `{"key": {"old": null, "new": "/etc/apt/keyrings/demo.gpg"}}`)
	m.converge("deb file:/opt/repo ./: pkgrepo.absent")

	m.box.Start("python3", "-m", "http.server", "--bind", "127.0.0.1", "--directory", "/opt/keys", "11371")
	m.await("(: </dev/tcp/127.0.0.1/11371) 2>/dev/null")
	m.converge("deb file:/opt/repo ./: {pkgrepo.managed: [keyid: '" + fingerprint + "', keyserver: 'hkp://127.0.0.1']}")
	m.same(m.call("pkg.latest_version", "a"), `"1.0"`)
	m.converge("deb file:/opt/repo ./: {pkgrepo.absent: [keyid: '" + fingerprint + "']}")
	m.callFails("NO_PUBKEY", "pkg.mod_repo", "deb file:/opt/repo ./")
}

func TestPkgrepoKeepsTheRestOfARepoFile(t *testing.T) {
	m := newMachine(t)
	m.write("/etc/brine/minion.d/pkg.conf", "providers: {pkg: yumpkg}\n")
	const other = "[other]\nname = Other\nbaseurl = file:///other\n"
	m.write("/etc/yum.repos.d/all.repo", "# header\n[one]\nname=one\nmirrorlist=file:///list\ngpgcheck=yes\ngpgkey=file:///a\n  file:///b\n\n"+other)
	m.settled("one: {pkgrepo.managed: [mirrorlist: 'file:///list', gpgcheck: true, gpgkey: ['file:///a', 'file:///b']]}")
	m.converge("one: {pkgrepo.managed: [baseurl: 'file:///one', gpgkey: 'file:///c', enabled: false, comments: [note]]}")
	m.expect("cat /etc/yum.repos.d/all.repo; echo .", "# header\n[one]\nname=one\ngpgcheck=yes\ngpgkey=file:///c\nbaseurl=file:///one\nenabled=0\n# note\n\n"+other+".")
	m.converge("one: pkgrepo.absent")
	m.expect("cat /etc/yum.repos.d/all.repo; echo .", "# header\n"+other+".")
	m.refuse("../x: {pkgrepo.managed: [baseurl: 'file:///x']}", "not the name")
	m.refuse("x: pkgrepo.managed", "baseurl")
}
