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
		"deb file:/x a b: {pkgrepo.managed: [architectures: amd64 trusted=yes]}":    "no space",
		"deb file:/x a b: {pkgrepo.managed: [architectures: 'amd64,trusted=yes']}":  "not an option",
		"deb [arch=amd64, arm64] file:/x a b: pkgrepo.managed":                      "not an option",
		"deb file:/x a b: {pkgrepo.managed: [signedby: /k trusted=yes]}":            "no space",
		"deb file:/x a b: {pkgrepo.managed: [signedby: key.gpg]}":                   "absolute",
		"deb file:/x a b: {pkgrepo.managed: [comps: 'main,[b']}":                    "cannot be a word",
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

	m.run("a comma that ends an option, which apt allows", func(m *machine) {
		const state = "deb [arch=amd64, trusted=yes] file:/opt/three stable main: "
		m.converge(state + "{pkgrepo.managed: [refresh: false, file: /etc/apt/sources.list.d/three.list]}")
		m.sh("apt-get indextargets --no-release-info | grep /opt/three; rm /etc/apt/sources.list.d/three.list")
	})
	m.run("a stand-in for add-apt-repository", func(m *machine) {
		m.write("/usr/local/bin/add-apt-repository", "#!/bin/sh\nf=/etc/apt/sources.list.d/ppa.sources\n"+
			"case \"$*\" in --remove*ppa:me/tools) rm $f ;; *ppa:me/tools) printf '%s\\n' 'Types: deb' 'URIs: https://ppa.launchpadcontent.net/me/tools/ubuntu/' 'Suites: noble' 'Components: main' >$f ;; esac\n")
		m.write("/etc/brine/grains", "os: Ubuntu\n")
		m.converge("x: {pkgrepo.managed: [ppa: me/tools, refresh: false]}")
		m.converge("x: {pkgrepo.absent: [ppa: me/tools, refresh: false]}")
	})
}

func TestPkgrepoStanzasOnApt(t *testing.T) {
	m := newAptMachine(t)
	const file = "/etc/apt/sources.list.d/all.sources"
	const inline = "types: deb\nURIs: file:/opt/two\nSuites: ./\nEnabled: no\nSigned-By:\n -----BEGIN PGP PUBLIC KEY BLOCK-----\n .\n AAAA\n -----END PGP PUBLIC KEY BLOCK-----\n"
	m.write("/etc/apt/sources.list", "")
	m.write(file, "# mine\nTypes: deb deb-src\nURIs: file:/opt/one\nSuites: stable\n updates\nComponents: main contrib\nSigned-By: /etc/one.gpg\n\n"+inline)
	m.same(m.call("pkg.get_repo", "deb-src file:/opt/one updates main"), `{"file": "`+file+`", "comps": ["main", "contrib"], "disabled": false, "enabled": true, "dist": "updates", "type": "deb-src",
		"uri": "file:/opt/one", "line": "deb-src [signed-by=/etc/one.gpg] file:/opt/one updates main contrib", "architectures": [], "signedby": "/etc/one.gpg"}`)
	var listed map[string][]struct{ Disabled bool }
	m.decode(m.call("pkg.list_repos"), &listed)
	if len(listed["file:/opt/one"]) != 4 || len(listed["file:/opt/two"]) != 1 || !listed["file:/opt/two"][0].Disabled {
		t.Errorf("listed %+v, want four sources and one that is disabled", listed)
	}
	m.settled("deb file:/opt/one/ stable contrib main: pkgrepo.managed")

	m.converge("deb file:/opt/one updates main contrib: {pkgrepo.absent: [refresh: false]}")
	m.converge("deb-src file:/opt/one stable contrib: {pkgrepo.absent: [refresh: false]}")
	m.converge("deb [arch=arm64] file:/opt/one stable main non-free: {pkgrepo.managed: [refresh: false]}")
	m.converge("deb file:/opt/two ./: {pkgrepo.managed: [refresh: false]}")
	stanza := func(kind, suite, components string) string {
		return "Types: " + kind + "\nURIs: file:/opt/one\nSuites: " + suite + "\nComponents: " + components + "\nSigned-By: /etc/one.gpg\n"
	}
	m.expect("cat /etc/apt/sources.list "+file+"; echo .", "# mine\n"+stanza("deb-src", "updates", "main contrib")+"\n"+stanza("deb-src", "stable", "main")+"\n"+
		stanza("deb", "stable", "main non-free")+"Architectures: arm64\n\n"+strings.Replace(inline, "Enabled: no", "Enabled: yes", 1)+".")
	m.expect(`apt-get indextargets --no-release-info --format '$(RELEASE) $(COMPONENT)' 'Created-By: Sources' | sort`, "stable main\nupdates contrib\nupdates main")

	m.write(file, inline)
	m.converge("deb file:/opt/two ./: {pkgrepo.managed: [refresh: false, file: /etc/apt/sources.list.d/two.list]}")
	m.expect("cd /etc/apt/sources.list.d; ls; cat two.list", "two.list\ndeb file:/opt/two ./")
}

func TestPkgrepoKeysOnApt(t *testing.T) {
	m := newAptMachine(t, "gpg", "dirmngr", "python3")
	fingerprint := m.sh(`: >/etc/apt/sources.list; mkdeb a 1.0; export GNUPGHOME=/run/gpg; mkdir -m 700 $GNUPGHOME; cd /opt/repo
		gpg -q --batch --passphrase '' --quick-generate-key t@example.com ed25519 sign 2>/dev/null
		printf 'Date: %s\nSHA256:\n %s %s Packages\n' "$(date -Ru)" $(sha256sum Packages | cut -c-64) $(stat -c %s Packages) | gpg -q --clearsign >InRelease
		mkdir -p /opt/keys/pks; gpg --armor --export | tee /opt/keys/pks/lookup >/srv/salt/key.asc
		gpg --list-keys --with-colons 2>/dev/null | grep ^fpr | cut -d: -f10`)
	m.callFails("is not signed", "pkg.mod_repo", "deb file:/opt/repo ./")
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
	m.callFails("is not signed", "pkg.mod_repo", "deb file:/opt/repo ./")

	m.sh("rm -f /usr/bin/apt-key; cp /srv/salt/key.asc /etc/apt/trusted.gpg.d/by-hand.asc")
	got := m.applyOne("deb file:/opt/repo ./: {pkgrepo.absent: [keyid: '" + fingerprint + "']}")
	if got.Result != "false" || !strings.Contains(got.Comment, "by-hand.asc") {
		t.Errorf("a key that is still trusted gave %+v", got)
	}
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
	m.refuse("main: {pkgrepo.managed: [baseurl: 'file:///x']}", "not the name")
	m.refuse(`x: {pkgrepo.managed: [baseurl: "file:///x\n[more]"]}`, "structure")
	m.refuse("x: {pkgrepo.managed: [baseurl: 'file:///x', gpgkey: ['file:///a', gpgcheck=0]]}", "structure")
	m.refuse(`x: {pkgrepo.managed: [baseurl: 'file:///x', humanname: "a\nb"]}`, "one line")

	m.write("/etc/yum.repos.d/all.repo", "[kept]\r\nbaseurl=file:///kept\r\n[twice]\r\nbaseurl=file:///a\r\n")
	m.write("/etc/yum.repos.d/twice.repo", "[twice]\nbaseurl=file:///b\n")
	m.converge("twice: pkgrepo.absent")
	m.converge("kept: {pkgrepo.managed: [saltenv: base]}")
	m.expect("cat /etc/yum.repos.d/*", "[kept]\r\nbaseurl=file:///kept\r\nname=kept\r")
}
