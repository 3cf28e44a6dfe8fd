package system

import (
	"strings"
	"testing"
)

// agrees checks a part of a function's return, chosen with jq, against what a tool prints.
func (m *machine) agrees(call, filter, tool string) {
	m.t.Helper()
	want := m.sh(tool)
	if want == "" {
		m.t.Fatalf("%s printed nothing", tool)
	}
	m.expect("brine call --out=json "+call+" | jq -r "+quote(".local | "+filter), want)
}

func TestStatusAndDisk(t *testing.T) {
	m := newMachine(t, "jq", "w", "mkswap", "mount")
	m.sh("mkdir /opt/small; mount -t tmpfs -o size=1m,nr_inodes=50 small /opt/small; head -c 300000 /dev/zero >/opt/small/f")
	m.agrees("disk.usage", `.["/opt/small"] | join(" ")`, "df -P /opt/small | awk 'NR==2 {print $1,$2,$3,$4,$5}'")
	m.agrees("disk.inodeusage", `.["/opt/small"] | join(" ")`, "df -Pi /opt/small | awk 'NR==2 {print $2,$3,$4,$5,$1}'")
	m.same(m.call("disk.percent", "/opt/small"), `"29%"`)
	m.same(m.call("status.diskusage", "/opt/small"), `{"/opt/small": {"available": 745472, "total": 1048576}}`)
	m.sh("head -c 100000 /dev/zero >/opt/image; mkswap -L 'a b' /opt/image")
	m.agrees("disk.blkid /opt/image", `.["/opt/image"].LABEL`, "blkid -o value -s LABEL /opt/image")

	m.agrees("status.all_status", `.meminfo.MemTotal.value, .cpustats.btime, .netdev.lo.rx_errs, (.netstats.TcpExt.SyncookiesSent), (.loadavg | keys_unsorted[2])`,
		"awk '/^MemTotal/ {print $2}' /proc/meminfo; awk '/^btime/ {print $2}' /proc/stat; echo 0; echo 0; echo 15-min")
	m.agrees("status.nproc", ".", "nproc")
	m.same(m.call("status.time", "%z"), `"+0000"`)
}

func TestProcesses(t *testing.T) {
	m := newMachine(t, "jq", "pgrep")
	m.box.Start("sleep", "4321")
	pid := m.sh("pgrep -x sleep")
	m.same(m.call("ps.pgrep", "^sle+p$", "pattern_is_regex=True", "user=root"), "["+pid+"]")
	m.same(m.call("ps.pgrep", "sleep", "user=daemon"), "null")
	m.same(m.call("status.pid", "^sleep 4321"), `"`+pid+`"`)
	m.same(m.call("ps.proc_info", pid, "[cmdline, username]"), `{"cmdline": ["sleep", "4321"], "username": "root"}`)
	m.agrees("ps.top num_processes=1 interval=0.01", "length", "echo 1")
	m.agrees("ps.virtual_memory", ".total / 1024", "awk '/^MemTotal/ {print $2}' /proc/meminfo")
	m.callFails("one process", "ps.kill_pid", "pid=0", "signal=0")
	m.same(m.call("ps.pkill", "sleep"), `{"killed": [`+pid+`]}`)
	m.sh("while test -e /proc/" + pid + "; do sleep 0.05; done")
	m.same(m.call("ps.kill_pid", pid), "false")
}

func TestNetwork(t *testing.T) {
	m := newMachine(t, "ip")
	m.sh(`ip link add one address 02:00:00:00:00:01 type veth peer name two; ip link set one up; ip link set two up
		ip address add 10.1.2.3/16 broadcast + dev one; ip address add 9.0.0.1/24 dev two; ip route add default via 10.1.0.1`)
	for call, want := range map[string]string{
		"network.ip_addrs":              `["9.0.0.1", "10.1.2.3"]`,
		"network.ip_addrs type=private": `["10.1.2.3"]`,
		"network.ip_addrs t*,lo True":   `["9.0.0.1", "127.0.0.1"]`,
		"network.subnets":               `["9.0.0.0/24", "10.1.0.0/16"]`,
		"network.in_subnet 10.0.0.0/8":  `true`,
		"network.hw_addr one":           `"02:00:00:00:00:01"`,
		"network.interface one":         `[{"address": "10.1.2.3", "netmask": "255.255.0.0", "broadcast": "10.1.255.255", "label": "one"}]`,
		"network.get_route 10.9.9.9":    `{"destination": "10.9.9.9", "gateway": "10.1.0.1", "interface": "one", "source": "10.1.2.3"}`,
		"network.default_route inet":    `[{"addr_family": "inet", "destination": "0.0.0.0", "gateway": "10.1.0.1", "netmask": "0.0.0.0", "flags": "UG", "interface": "one"}]`,

		"network.calc_net 172.17.0.5 255.255.255.240": `"172.17.0.0/28"`,
		"network.ip_in_subnet 10.0.0.1 10.0.1.0/24":   `false`,
		"network.convert_cidr 172.31.5.0/16":          `{"network": "172.31.0.0", "netmask": "255.255.0.0", "broadcast": "172.31.255.255"}`,
	} {
		words := strings.Fields(call)
		m.same(m.call(words[0], words[1:]...), want)
	}
	m.callFails("not an IP address", "network.calc_net", "10.0.0.1", "255.0.255.0")
	m.same(m.call("dnsutil.A", "localhost"), `["127.0.0.1"]`)

	m.write("/etc/brine/grains", "dnsserial_example.com: '3000010107'\n")
	m.same(m.call("dnsutil.serial", "example.com", "update=True"), `"3000010108"`)
	m.same(m.call("dnsutil.serial", "example.com"), `"3000010108"`)
}
