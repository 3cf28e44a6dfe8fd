package system

import (
	"strings"
	"testing"
)

const authorizedKeys = "/home/ada/.ssh/authorized_keys"

func TestAuthorizedKeys(t *testing.T) {
	m := newMachine(t, "useradd")
	m.applyIdle("null", "AAAA: {ssh_auth.present: [user: ada]}", "test=True")
	m.refuse("AAAA: {ssh_auth.present: [user: ada]}", "'ada' does not exist")
	m.sh("useradd ada")
	m.refuse("AAAA: {ssh_auth.present: [user: ada]}", "/home/ada does not exist")
	m.sh("install -d -o ada /home/ada")
	m.same(m.converge("AAAA: {ssh_auth.present: [user: ada, enc: ed25519, comment: two words]}"), `{"AAAA": "New"}`)
	m.expect("stat -c '%a %U' /home/ada/.ssh "+authorizedKeys, "700 ada\n600 ada")

	m.sh(`printf '\n# ssh-rsa BBBB\nnot a key' >>` + authorizedKeys)
	const line = `command="echo ssh-rsa a,b \"c\"",no-pty sk-ssh-ed25519@openssh.com BBBB token`
	m.converge("'" + line + "': {ssh_auth.present: [user: ada]}")
	m.same(m.converge(`AAAA: {ssh_auth.present: [user: ada, enc: ed25519, comment: new, options: ['from="10.0.0.1,10.0.0.2"']]}`), `{"AAAA": "Updated"}`)
	m.expect("cat "+authorizedKeys, `from="10.0.0.1,10.0.0.2" ssh-ed25519 AAAA new`+"\n\n# ssh-rsa BBBB\nnot a key\n"+line)
	var keys map[string]struct{ Options []string }
	m.decode(m.call("ssh.auth_keys", "ada"), &keys)
	if len(keys) != 2 || len(keys["BBBB"].Options) != 2 {
		t.Errorf("got %+v", keys)
	}

	m.write("/srv/salt/team.pub", "\ufeffssh-rsa CCCC c\r\n\r\n# gone\r\nno-pty,restrict ssh-rsa DDDD d\r\n")
	m.same(m.converge("team: {ssh_auth.present: [user: ada, source: 'salt://team.pub', options: [restrict]]}"), `{"team": "New"}`)
	m.expect("tail -n2 "+authorizedKeys, "restrict ssh-rsa CCCC c\nno-pty,restrict ssh-rsa DDDD d")
	m.same(m.call("ssh.check_key_file", "ada", "salt://team.pub"), `{"CCCC": "update", "DDDD": "exists"}`)
	m.same(m.converge("team: {ssh_auth.absent: [user: ada, source: 'salt://team.pub']}"), `{"team": "Removed"}`)
	m.same(m.converge("all: {ssh_auth.manage: [user: ada, ssh_keys: [ssh-ed25519 AAAA a, EEEE e]]}"), `{"AAAA": "Updated", "BBBB": "Key removed", "EEEE": "New"}`)
	m.same(m.call("ssh.rm_auth_key", "ada", "EEEE"), `"Key removed"`)
	m.same(m.call("ssh.set_auth_key", "ada", "AAAA", "ed25519", "b"), `"replace"`)
	m.expect("cat "+authorizedKeys, "ssh-ed25519 AAAA b\n\n# ssh-rsa BBBB\nnot a key")

	m.converge("AAAA: {ssh_auth.present: [user: ada, config: /etc/ssh/keys/%u]}")
	m.expect("stat -c '%a %U' /etc/ssh/keys /etc/ssh/keys/ada", "755 root\n600 ada")

	m.settled("NO_KEY: {ssh_auth.absent: [user: ada]}")
	m.expect("brine call --out=json state.apply under_test | grep -c 'matches no key'", "1")

	m.write("/srv/salt/cut.pub", "ssh-rsa CCCC c\nssh-rsa CC\n")
	for arguments, cause := range map[string]string{
		"name: 'A!'":                  "base64",
		"enc: rot13":                  "enc",
		`comment: "a\nssh-rsa FFFF"`:  "one line",
		"options: [command=a b]":      "double quotes",
		"config: '%x'":                "percent",
		"source: 'salt://absent.pub'": "absent.pub",
		"source: 'salt://cut.pub'":    "line 2",
	} {
		m.refuse("FFFF: {ssh_auth.present: [user: ada, "+arguments+"]}", cause)
	}
}

func TestAUsersLinksLeadRootNowhereElse(t *testing.T) {
	m := newMachine(t, "useradd", "runuser")
	m.sh("useradd -m ada; useradd -m bob; install -d -o bob /home/bob/.ssh; echo secret >/etc/private")
	const present = "AAAA: {ssh_auth.present: [user: ada]}"
	asAda := func(script string) {
		m.sh("rm -rf /home/ada/.ssh; cd /home/ada; runuser -u ada -- sh -c " + quote(script))
	}
	for script, cause := range map[string]string{
		"ln -s /etc .ssh":        "symbolic link",
		"ln -s /etc/new .ssh":    "symbolic link",
		"ln -s ../bob/.ssh .ssh": "symbolic link",
		"ln -s .ssh .ssh":        "too many",
		"mkdir .ssh; ln -s /etc/private .ssh/authorized_keys": "symbolic link",
		"mkdir .ssh; mkfifo .ssh/authorized_keys":             "not a regular file",
		"mkdir .ssh; truncate -s 1G .ssh/authorized_keys":     "larger than",
	} {
		asAda(script)
		m.refuse(present, cause)
	}
	asAda("mkdir .ssh; ln -s /etc/private .ssh/known_hosts; ln -s /etc/private .ssh/id_rsa")
	m.refuse("box: {ssh_known_hosts.present: [config: /home/ada/.ssh/known_hosts, key: AAAA, enc: rsa]}", "symbolic link")
	m.callFails("symbolic link", "ssh.user_keys", "ada")
	m.sh("ln /etc/private " + authorizedKeys)
	m.refuse(present, "hard link")

	// Links that root made on the way to the home, and the user's own within it, are followed.
	asAda("mkdir -p dotfiles/ssh; ln -s /home/ada/dotfiles/ssh .ssh")
	m.sh("mv /home/ada /srv/ada; ln -s ../srv/ada /home/ada")
	m.converge(present)
	m.expect("cat /srv/ada/dotfiles/ssh/authorized_keys", "ssh-rsa AAAA ")
}

func TestKnownHostsFromARealServer(t *testing.T) {
	m := newMachine(t, "useradd")
	m.unpack("openssh-server", "sshd", "ssh", "ssh-keyscan")
	m.sh(`useradd -m -p '*' ada; id sshd || useradd -r sshd; mkdir /run/sshd; chmod 755 /run; rm -f /etc/ssh/ssh_host_* /etc/ssh/ssh_known_hosts
		for type in ed25519 ecdsa; do ssh-keygen -q -N '' -t $type -f /etc/ssh/ssh_host_${type}_key; done
		runuser -u ada -- ssh-keygen -q -N '' -t ed25519 -f /home/ada/key
		/usr/sbin/sshd -f /dev/null -o ListenAddress=127.0.0.1 -p 22 -p 2222`)
	m.await("ssh-keyscan -p 2222 127.0.0.1 >/dev/null")
	key := m.sh("cut -d' ' -f2 /etc/ssh/ssh_host_ed25519_key.pub")
	fingerprint := m.sh("ssh-keygen -l -E md5 -f /etc/ssh/ssh_host_ed25519_key.pub | cut -d' ' -f2 | cut -d: -f2-")
	const login = "runuser -u ada -- ssh -i /home/ada/key -o BatchMode=yes -o StrictHostKeyChecking=yes -o UpdateHostKeys=no "

	m.converge("key: {ssh_auth.present: [user: ada, source: /home/ada/key.pub]}")
	m.expect(login+"localhost whoami 2>/dev/null || echo refused", "refused")
	m.refuse("localhost: {ssh_known_hosts.present: [user: ada, fingerprint: 'aa:bb']}", "fingerprint")
	m.refuse("localhost: {ssh_known_hosts.present: [port: 2223]}", "did not answer")
	m.refuse("localhost: {ssh_known_hosts.present: [key: AAAA]}", "needs enc")
	m.refuse("localhost: {ssh_known_hosts.present: [config: relative]}", "absolute")
	m.refuse("-f/etc/hosts: ssh_known_hosts.present", "dash")

	m.converge("localhost: {ssh_known_hosts.present: [user: ada]}")
	m.expect(login+"localhost whoami; cut -c1-3 /home/ada/.ssh/known_hosts; stat -c '%a %U' /home/ada/.ssh/known_hosts", "ada\n|1|\n|1|\n600 ada")
	m.converge("localhost: {ssh_known_hosts.absent: [user: ada]}")
	m.expect("cat /home/ada/.ssh/known_hosts", "")

	const others = "@revoked * ssh-rsa AAAA\n*.example.com ssh-rsa BBBB\n"
	m.write("/etc/ssh/ssh_known_hosts", others+"[localhost]:2222,web ssh-ed25519 CCCC old\n")
	changes := m.converge("localhost: {ssh_known_hosts.present: [port: 2222, hash_known_hosts: false, fingerprint_hash_type: md5, fingerprint: '" + fingerprint + "']}")
	if want := `"new":[{"hostname":"[localhost]:2222","key":"` + key + `","enc":"ssh-ed25519","fingerprint":"` + fingerprint + `"}]`; !strings.Contains(changes, want) || !strings.Contains(changes, "CCCC") {
		t.Errorf("got %s, want %s and the old key", changes, want)
	}
	m.expect("cat /etc/ssh/ssh_known_hosts; "+login+"-p 2222 localhost whoami", others+"web ssh-ed25519 CCCC old\n[localhost]:2222 ssh-ed25519 "+key+"\nada")
	m.call("ssh.hash_known_hosts")
	m.expect("grep -c '^|1|' /etc/ssh/ssh_known_hosts; "+login+"-p 2222 localhost whoami", "2\nada")
	m.settled("localhost: {ssh_known_hosts.present: [port: 2222, fingerprint: '" + m.sh("ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub | cut -d' ' -f2") + "']}")

	m.same(m.converge("far.invalid: {ssh_known_hosts.present: [config: /etc/new/hosts, enc: ssh-ed25519, key: '"+key+"']}"),
		`{"old": null, "new": [{"hostname": "far.invalid", "enc": "ssh-ed25519", "key": "`+key+`"}]}`)
	m.expect("ssh-keygen -F far.invalid -f /etc/new/hosts | grep -c "+quote(key)+"; stat -c %a /etc/new/hosts", "1\n644")
	m.same(m.call("ssh.set_known_host", "hostname=127.0.0.1", "enc=ed25519", "config=/etc/new/hosts")[:19]+"}", `{"status": "updated"}`)
	m.same(m.call("ssh.set_known_host", "hostname=127.0.0.1", "config=/etc/new/hosts"), `{"status": "exists", "keys": ["`+key+`"]}`)
	var hostKeys map[string]string
	m.decode(m.call("ssh.host_keys", "private=False"), &hostKeys)
	if len(hostKeys) != 2 || !strings.Contains(hostKeys["ed25519.pub"], key) {
		t.Errorf("got %v", hostKeys)
	}
}

func TestKnownHostsWithKeyAndFingerprint(t *testing.T) {
	m := newMachine(t)
	const host = "far.invalid: {ssh_known_hosts.present: [config: /opt/hosts, enc: ssh-rsa, hash_known_hosts: false, fingerprint_hash_type: md5, "
	fingerprint := m.sh("echo AAAA | base64 -d | md5sum | cut -c-32 | sed 's/../&:/g; s/:$//'")
	m.converge(host + "key: AAAA, fingerprint: '" + fingerprint + "']}")
	m.refuse(host+"key: BBBB, fingerprint: '"+fingerprint+"']}", "does not have the fingerprint")
	m.refuse(host+`key: "A\n* ssh-rsa BBBB"]}`, "one word")
	m.converge(host + "key: PUBLICKEY, fingerprint: '" + fingerprint + "']}")
	m.expect("cat /opt/hosts; brine call --out=json state.apply under_test | grep -c 'not valid base64'", "far.invalid ssh-rsa PUBLICKEY\n1")
}
