package system

import (
	"fmt"
	"strings"
	"testing"
)

// newOrigin returns a machine with a repository in /opt/origin, to which "commit TEXT" adds.
func newOrigin(t *testing.T) *machine {
	m := newMachine(t, "git")
	m.write("/etc/gitconfig", "[user]\nname = t\nemail = t@example.com\n[safe]\ndirectory = *\n")
	m.write("/usr/local/bin/commit", "#!/bin/sh\ncd /opt/origin && echo $1 >f && git add f && git commit -qm $1\n")
	m.sh("git init -qb main /opt/origin; commit one; git -C /opt/origin tag -am v1 v1; commit two")
	return m
}

func gitState(function, target, arguments string) string {
	return fmt.Sprintf("/opt/origin: {git.%s: [target: /opt/%s, %s]}", function, target, arguments)
}

func TestGitLatest(t *testing.T) {
	m := newOrigin(t)
	head := func() string { return m.sh("git -C /opt/origin rev-parse HEAD") }
	follow, first := gitState("latest", "a", "rev: main"), head()
	m.same(m.converge(follow), `{"new": "/opt/origin => /opt/a", "revision": {"old": null, "new": "`+first+`"}}`)
	m.sh("commit three; git -C /opt/origin tag v3; git -C /opt/a tag stray")
	m.same(m.converge(follow), `{"new_tags": ["v3"], "deleted_tags": ["stray"], "revision": {"old": "`+first+`", "new": "`+head()+`"}}`)

	m.run("local edits", func(m *machine) {
		m.sh("echo edited >/opt/a/f")
		m.settled(follow)
		m.settled(gitState("latest", "a", "force_reset: remote-changes"))
		m.refuse(gitState("latest", "a", "branch: other"), "force_checkout")
		m.same(m.converge(gitState("latest", "a", "force_reset: true")), `{"forced update": true}`)
		m.sh("echo edited >/opt/a/f; commit four")
		m.refuse(follow, "force_reset")
		m.converge(gitState("latest", "a", "force_reset: remote-changes"))
		m.expect("cat /opt/a/f", "four")
	})
	m.run("history that was rewritten", func(m *machine) {
		m.refuse(gitState("latest", "a", "rev: v1"), "no fast-forward")
		m.sh("git -C /opt/origin reset -q --hard HEAD~; commit other")
		if got := m.applyOne(follow); got.Result != "false" || !strings.Contains(got.Comment, "force_fetch") {
			m.t.Errorf("got %+v", got)
		}
		m.converge(gitState("latest", "a", "rev: main, force_fetch: true, force_reset: true"))
		m.expect("cat /opt/a/f", "other")
	})
	m.run("a tag that moves", func(m *machine) {
		stable := gitState("latest", "tagged", "rev: stable")
		m.sh("git -C /opt/origin tag stable v1^{}")
		m.converge(stable)
		m.sh("git -C /opt/origin tag -f stable")
		m.converge(stable)
		m.expect("cd /opt/tagged; git rev-parse HEAD stable", head()+"\n"+head())
		m.sh("git -C /opt/origin tag -f stable v1^{}")
		m.refuse(stable, "no fast-forward")
	})
	m.run("a user's link", func(m *machine) {
		m.sh("mkdir /opt/others; install -d -o daemon /opt/home; ln -s /opt/others /opt/home/app; chown -h daemon /opt/home/app")
		m.refuse(gitState("latest", "home/app", ""), "link")
		m.callFails("link", "git.clone", "/opt/home", "/opt/origin", "name=app")
	})
	m.run("branches", func(m *machine) {
		m.sh("git -C /opt/origin branch old v1")
		m.converge(gitState("latest", "a", "rev: old, branch: mine"))
		m.expect("cd /opt/a; cat f; git rev-parse --abbrev-ref HEAD @{upstream}", "one\nmine\norigin/old")
	})
	m.run("shallow and bare", func(m *machine) {
		shallow := `"file:///opt/origin": {git.latest: [target: /opt/shallow, rev: main, depth: 1]}`
		for _, text := range []string{"five", "six"} {
			m.sh("commit " + text)
			m.converge(shallow)
			m.converge(gitState("latest", "mirror", "mirror: true"))
		}
		m.expect("git -C /opt/shallow log --format=%s; git -C /opt/mirror log -1 --format=%s", "six\nfive\nsix")
	})
	m.run("submodules", func(m *machine) {
		m.sh("git config --system protocol.file.allow always; git init -qb main /opt/outer; cd /opt/outer; git submodule -q add /opt/origin inner; git commit -qm add")
		outer := `/opt/outer: {git.latest: [target: /opt/nested, submodules: true]}`
		m.converge(outer)
		m.sh("commit seven; cd /opt/outer; git -C inner pull -q; git commit -qam raise")
		m.converge(outer)
		m.expect("cat /opt/nested/inner/f", "seven")
	})
	m.run("a target in use, and another user", func(m *machine) {
		m.sh("mkdir /opt/used; touch /opt/used/precious; chown -R daemon /opt/used")
		m.refuse(gitState("latest", "used", ""), "force_clone")
		m.refuse(gitState("latest", "used", "rev: missing, force_clone: true"), "no revision")
		m.refuse(gitState("latest", "used", "rev: --help"), "dash")
		m.converge(gitState("latest", "used", "force_clone: true, user: daemon, rev: "+first[:10]))
		m.expect("cd /opt/used; ls; cat f; stat -c %U f", "f\ntwo\ndaemon")
		m.sh("mkdir /opt/roots; touch /opt/roots/precious; ln -s /opt/roots /opt/used/link; chown -h daemon /opt/used/link")
		m.refuse(gitState("latest", "used/link", "force_clone: true, user: daemon"), "symbolic link")
		m.refuse("/opt/used/link: {git.present: [force: true]}", "symbolic link")
		m.sh("ln -s roots /opt/link")
		m.converge("/opt/link: {git.present: [force: true]}")
		m.expect("test ! -e /opt/roots/precious; ls /opt/roots/HEAD", "/opt/roots/HEAD")
	})
	m.run("a key from the file server, with a stand-in for ssh", func(m *machine) {
		m.ignore("/tmp")
		m.write("/srv/salt/key", "secret\n")
		m.write("/usr/local/bin/ssh", "#!/bin/bash\nfor a; do [[ $b == -i ]] && { stat -c %a $a; cat $a; echo $a >/run/key; } >/run/seen; b=$a; done\nexec sh -c \"$a\"\n")
		m.converge(`"localhost:/opt/origin": {git.latest: [target: /opt/ssh, identity: "salt://key"]}`)
		m.expect("cat /run/seen; test ! -e $(cat /run/key)", "600\nsecret")
	})
}

func TestGitStates(t *testing.T) {
	m := newOrigin(t)
	m.converge(gitState("detached", "d", "rev: v1"))
	m.sh("commit three; git -C /opt/origin branch old v1")
	m.converge(gitState("detached", "d", "rev: main"))
	m.expect("cd /opt/d; cat f; git rev-parse --abbrev-ref HEAD", "three\nHEAD")

	m.same(m.converge(gitState("cloned", "c", "")), `{"new": "/opt/origin => /opt/c"}`)
	m.same(m.converge(gitState("cloned", "c", "branch: old")), `{"branch": {"old": "main", "new": "old"}}`)
	m.same(m.converge(`/opt/origin/inner.git: git.present`), `{"new": "/opt/origin/inner.git"}`)
	m.refuse(`/opt/c: git.present`, "force")

	m.same(m.converge(`a.b: {git.config_set: [multivar: [-x, z], repo: /opt/c]}`), `{"a.b": {"old": null, "new": ["-x", "z"]}}`)
	m.refuse(`a.b: {git.config_unset: [repo: /opt/c]}`, "Set all")
	m.same(m.converge(`'a\..*': {git.config_unset: [repo: /opt/c, all: true]}`), `{"a.b": ["-x", "z"]}`)
	m.converge(`user.name: {git.config_set: [value: Ada L, global: true]}`)
	m.expect("git config --global user.name", "Ada L")
}

func TestGitFunctions(t *testing.T) {
	m := newOrigin(t)
	m.call("git.clone", "/opt/w", "/opt/origin")
	m.same(m.call("git.checkout", "/opt/w", "opts=-b work"), `"Switched to a new branch 'work'"`)
	m.same(m.call("git.current_branch", "/opt/w"), `"work"`)
	m.sh("cd /opt/w; echo x >f; touch ./-new other")
	m.call("git.add", "/opt/w", "filename=-new")
	m.same(m.call("git.status", "/opt/w"), `{"new": ["-new"], "modified": ["f"], "untracked": ["other"]}`)
	m.call("git.commit", "/opt/w", "message=it's; done")
	m.same(m.call("git.tag", "/opt/w", "v2", "message=second"), `""`)
	m.same(m.call("git.describe", "/opt/w"), `"v2"`)
	m.call("git.push", "/opt/w", "origin", "work")
	m.expect("git -C /opt/origin log -1 --format=%s work; git -C /opt/origin branch more", "it's; done")
	m.same(m.call("git.fetch", "/opt/w"), `{"new branches": ["more"]}`)
	m.same(m.call("git.list_branches", "/opt/w"), `["main", "work"]`)
	m.same(m.call("git.diff", "/opt/w", "opts=--name-only", "paths=[f]"), `"f"`)
	m.same(m.call("git.remote_refs", "/opt/origin", "heads=True", "filter=work"), `{"refs/heads/work": `+m.call("git.revision", "/opt/w")+`}`)
	m.same(m.call("git.remote_set", "/opt/w", "https://localhost/r", "https_user=u", "https_pass=secret"), `{"fetch": "https://<redacted>@localhost/r", "push": "https://<redacted>@localhost/r"}`)
	m.same(m.call("git.config_get", "remote.origin.url", "/opt/w"), `"https://u@localhost/r"`)
	m.expect("stat -c %a /opt/w/.git/credentials; cat /opt/w/.git/credentials", "600\nhttps://u:secret@localhost")
	m.callFails("dash", "git.checkout", "/opt/w", "rev=--force")
}
