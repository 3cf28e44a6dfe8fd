package system

import "testing"

// Only parameters of the sandbox's own network may be set: the others are the machine's.
func TestSysctl(t *testing.T) {
	m := newMachine(t)
	m.write("/etc/sysctl.conf", "# net.ipv4.ip_default_ttl = 1\nnet.ipv4.ip_default_ttl=64\n")
	const ttl = `net.ipv4.ip_default_ttl: {sysctl.present: [value: 77]}`
	m.applyIdle("null", ttl, "test=True")
	m.expect("cat /proc/sys/net/ipv4/ip_default_ttl", "64")
	m.same(m.converge(ttl), `{"net.ipv4.ip_default_ttl": 77}`)
	m.expect("cat /proc/sys/net/ipv4/ip_default_ttl /etc/sysctl.conf", "77\n# net.ipv4.ip_default_ttl = 1\nnet.ipv4.ip_default_ttl = 77")

	m.call("sysctl.assign", "net.ipv4.ip_default_ttl", "50")
	m.converge(ttl)
	m.converge(`net.ipv4.ip_local_port_range: {sysctl.present: [value: 20000 30000, config: /etc/sysctl.d/ports.conf]}`)
	m.same(m.call("sysctl.get", "net.ipv4.ip_local_port_range"), `"20000\t30000"`)
	m.same(m.call("sysctl.show", "/etc/sysctl.d/ports.conf"), `{"net.ipv4.ip_local_port_range": "20000 30000"}`)
	m.expect("brine call --out=json sysctl.show | grep ip_default_ttl | tr -d ' '", `"net.ipv4.ip_default_ttl":"77",`)

	m.refuse(`net.ipv4.ip_default_ttl: {sysctl.present: [value: many]}`, "invalid argument")
	m.refuse(`net.ipv4.nothing: {sysctl.present: [value: 1]}`, "no parameter")
	m.refuse(`net/../../../opt/file: {sysctl.present: [value: 1]}`, "not the name")
}
