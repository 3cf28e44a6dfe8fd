package system

import (
	"strings"
	"testing"
)

func TestProxyOverSSH(t *testing.T) {
	m := newMachine(t, "useradd", "chpasswd")
	m.unpack("openssh-server", "sshd", "ssh-keygen")
	m.sh(`useradd -m -s /bin/sh ada; echo ada:opensesame | chpasswd; id sshd || useradd -r sshd; mkdir /run/sshd; chmod 755 /run; rm -f /etc/ssh/ssh_host_*
		for type in ed25519 ecdsa; do ssh-keygen -q -N '' -t $type -f /etc/ssh/ssh_host_${type}_key; done
		ssh-keygen -q -N phrase -t ed25519 -f key; install -D -o ada key.pub /home/ada/.ssh/authorized_keys
		echo "127.0.0.1 $(cat /etc/ssh/ssh_host_ecdsa_key.pub)" >known_hosts
		/usr/sbin/sshd -f /dev/null -o ListenAddress=127.0.0.1`)

	m.await("(: </dev/tcp/127.0.0.1/22) 2>/dev/null")
	pinned := "host_key: '" + m.sh("ssh-keygen -l -f /etc/ssh/ssh_host_ed25519_key.pub | cut -d' ' -f2") + "'"
	m.write("/etc/brine/proxy", "file_client: local\n")
	m.write("/srv/pillar/top.sls", "base: {'*': ['{{ grains.id }}']}")
	for id, keys := range map[string]string{
		"key":       "private_key_file: /play/key, passphrase: phrase, known_hosts: /play/known_hosts",
		"password":  "password: opensesame, " + pinned,
		"wrong":     "password: other, " + pinned,
		"impostor":  "password: opensesame, host_key: '" + m.sh("cat key.pub") + "'",
		"unchecked": "password: opensesame",
		"down":      "password: opensesame, port: 23, " + pinned,
	} {
		m.write("/srv/pillar/"+id+".sls", "proxy: {proxytype: ssh, host: 127.0.0.1, username: ada, "+keys+"}")
	}

	m.write("/srv/salt/who.sh", "#!/bin/sh\ndirname \"$0\" >folder\necho \"$(whoami) got $1\"\n")
	m.write("/srv/salt/once.sls", "touch made: {cmd.run: [creates: made, onlyif: 'test $(whoami) = ada']}")
	for _, c := range []struct {
		words string
		exit  int
		want  string
	}{
		{"key cmd.run whoami", 0, "ada"},
		{"password grains.item username os_family --out=txt", 0, "'username': 'ada', 'os_family': 'Debian'"},
		{`key cmd.run 'echo "$PWD $A $(cat)"' cwd=/tmp env="{A: \"it's; x\"}" stdin=in`, 0, "/tmp it's; x in"},
		{"key cmd.run_all 'echo oops >&2; exit 3' --out=txt", 1, "'retcode': 3, 'stdout': '', 'stderr': 'oops'"},
		{"key cmd.script salt://who.sh args=one", 0, "ada got one"},
		{"key cmd.which sh", 0, "bin/sh"},
		{"key cmd.run 'sleep 987' timeout=1", 1, "Timed out"},
		{"key state.apply once", 0, `Command "touch made" run`},
		{"key state.apply once", 0, "made exists"},
		{"key cmd.run id runas=root", 1, "'runas'"},
		{"wrong test.ping", 1, "unable to authenticate"},
		{"impostor test.ping", 1, "is not one that host_key or known_hosts trusts"},
		{"unchecked test.ping", 1, "needs host_key or known_hosts"},
		{"down state.apply once", 1, "connection refused"},
	} {
		result := m.box.Run("brine call --proxyid " + c.words)
		if said := result.Stdout + result.Stderr; result.Exit != c.exit || !strings.Contains(said, c.want) || strings.Contains(said, "opensesame") {
			t.Errorf("%s: got %+v, want status %d and %q", c.words, result, c.exit, c.want)
		}
	}

	m.expect(`stat -c %U /home/ada/made /home/ada/folder; test ! -e "$(cat /home/ada/folder)"`, "ada\nada")
	m.await("! grep -qsa '^sleep.987' /proc/[0-9]*/cmdline")
}
