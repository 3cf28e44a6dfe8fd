package system

import (
	"encoding/base64"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
)

func TestEverySpellingOfAKeyIsRevoked(t *testing.T) {
	m := newMachine(t, "useradd")
	m.unpack("openssh-server", "sshd", "ssh", "ssh-keyscan")
	m.sh(`useradd -m -p '*' ada; id sshd || useradd -r sshd; mkdir /run/sshd; chmod 755 /run
		ssh-keygen -q -N '' -t ed25519 -f /run/host; ssh-keygen -q -N '' -t rsa -b 1024 -f /run/key
		install -d -o ada /home/ada/.ssh
		/usr/sbin/sshd -f /dev/null -h /run/host -o ListenAddress=127.0.0.1 -E /run/sshd.log`)
	m.await("ssh-keyscan 127.0.0.1 >/dev/null")
	m.ignore("/run/sshd.log")
	const login = "ssh -i /run/key -o BatchMode=yes -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null " +
		"ada@127.0.0.1 whoami 2>/dev/null || echo refused"

	key := m.sh("cut -d' ' -f2 /run/key.pub")
	var parts struct{ Type, Exponent, Modulus string }
	blob, _ := base64.StdEncoding.DecodeString(key)
	if err := ssh.Unmarshal(blob, &parts); err != nil {
		t.Fatal(err)
	}
	parts.Type, parts.Exponent = "rsa-sha2-256", "\x00"+parts.Exponent

	lines := []string{
		"ssh-rsa " + base64.StdEncoding.EncodeToString(ssh.Marshal(parts)),
		"\t no-pty,from=\"127.0.0.1\"\trsa-sha2-512\t" + key + "\r",
		"ssh-rsa " + key[:9] + "\v" + key[9:],
	}
	for _, line := range lines {
		m.write(authorizedKeys, line+"\n")
		if got := m.sh(login); got != "ada" {
			t.Errorf("sshd does not take the line %q: %s", line, m.read("/run/sshd.log"))
		}
	}

	lines = append(lines, "ssh-rsa "+key+"\rcomment")
	const other = "ssh-rsa AAAA other\n"
	for _, name := range []string{key, "no-pty " + key + "\ta comment"} {
		m.write(authorizedKeys, "\ufeffssh-rsa "+key+"\n"+other+strings.Join(lines, "\n"))
		m.converge("'" + name + "': {ssh_auth.absent: [user: ada]}")
		m.expect(login+"; cat "+authorizedKeys, "refused\n"+strings.TrimSpace(other))
	}

	// sshd does not read a line behind a byte order mark.
	m.write(authorizedKeys, "\ufeffssh-rsa "+key+" \n")
	m.expect(login, "refused")
	m.converge(key + ": {ssh_auth.present: [user: ada]}")
	m.expect(login, "ada")

	m.refuse("'SHA256:abc': {ssh_auth.absent: [user: ada]}", "fingerprint")
}

func TestAKeyOutsideTheHomeIsRevokedWithoutItsUser(t *testing.T) {
	m := newMachine(t)
	m.write("/etc/ssh/keys/gone", "ssh-rsa AAAA\n")

	m.converge("AAAA: {ssh_auth.absent: [user: gone, config: /etc/ssh/keys/%u]}")
	m.expect("cat /etc/ssh/keys/gone", "")
}

func TestNoOptionOfAKeyIsDropped(t *testing.T) {
	m := newMachine(t, "useradd")
	m.sh("useradd -m ada")
	m.write("/srv/salt/team.pub", "ssh-rsa BBBB\nno-pty ssh-rsa CCCC\n")

	m.refuse(`no-pty ssh-rsa AAAA: {ssh_auth.present: [user: ada, options: ['from="10.0.0.1"']]}`, "one place")
	m.refuse("team: {ssh_auth.present: [user: ada, source: 'salt://team.pub', options: [restrict]]}", "one place")
	m.converge("restrict,no-pty ssh-rsa AAAA a: {ssh_auth.present: [user: ada, options: [no-pty]]}")
	m.expect("cat "+authorizedKeys, "restrict,no-pty ssh-rsa AAAA a")
}
