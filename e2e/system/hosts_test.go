package system

import "testing"

func TestHosts(t *testing.T) {
	m := newMachine(t, "mount")
	m.write("/etc/hosts", "# mine\n127.0.0.1   localhost\n\n10.0.0.1 old keep # note")
	m.same(m.converge(`db: {host.present: [ip: [10.0.0.1, "fd00::1"]]}`), `{"added": {"10.0.0.1": ["db"], "fd00::1": ["db"]}}`)
	m.same(m.converge(`db: {host.present: [ip: 10.0.0.2, clean: true, comment: new]}`),
		`{"added": {"10.0.0.2": ["db"]}, "comment_added": {"10.0.0.2": ["new"]}, "removed": {"10.0.0.1": ["db"], "fd00::1": ["db"]}}`)
	m.same(m.converge(`old: {host.absent: [ip: 10.0.0.1]}`), `{"host": "old"}`)
	m.same(m.converge(`10.0.0.2: {host.only: [hostnames: [a, b]]}`), `{"10.0.0.2": {"old": "db", "new": "a b"}}`)
	m.expect("cat /etc/hosts", "# mine\n127.0.0.1   localhost\n\n10.0.0.1\t\tkeep\t\t# note\n10.0.0.2\t\ta b\t\t# new")
	m.refuse(`db: {host.present: [ip: 10.0.0.256]}`, "not an IP address")
	m.refuse(`db: {host.present: [ip: 10.0.0.3, comment: "a\n10.6.6.6 bank"]}`, "one line")

	m.call("hosts.set_host", "10.0.0.2", "")
	m.call("hosts.add_host", "10.0.0.1", "more")
	m.same(m.call("hosts.get_ip", "more"), `"10.0.0.1"`)
	m.same(m.call("hosts.list_hosts"), `{"comment-0": ["# mine"], "127.0.0.1": {"aliases": ["localhost"]}, "10.0.0.1": {"aliases": ["keep", "more"], "comment": "note"}}`)

	m.run("a bind-mounted file, as in a container", func(m *machine) {
		m.sh("cp /etc/hosts /play/hosts; mount --bind /play/hosts /etc/hosts")
		m.call("hosts.rm_host", "10.0.0.1", "more")
		m.expect("grep -c more /play/hosts || true", "0")
	})
}
