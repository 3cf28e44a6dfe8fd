package grains

import (
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/daemon/version"
	"github.com/brinemesh/brine/internal/lang/value"
)

// identity holds the grains that do not describe a machine.
func (s *Store) identity() *value.Dict {
	g := texts(
		"id", s.options.ID,
		"master", s.options.Master,
		"saltversion", version.Salt,
		"brineversion", version.Brine(),
	)
	return g.Set("saltversioninfo", version.SaltInfo()).Set("server_id", s.serverID())
}

// ofDevice returns a proxy agent's core grains. A device cannot replace its identity.
func (s *Store) ofDevice(reported *value.Dict) *value.Dict {
	g := value.NewDict()
	for _, name := range []string{"kernel", "kernelrelease", "os", "os_family", "osfullname", "osrelease"} {
		g.Set(name, value.Str("proxy"))
	}
	return g.Update(reported).Update(s.identity())
}

// ShellScript prints what FromShell reads, on any system with a POSIX shell.
const ShellScript = `for ask in 'uname -s' 'uname -r' 'uname -v' 'uname -m' 'uname -n' 'id -un' \
	'getconf _NPROCESSORS_ONLN' 'cat /etc/machine-id' 'cat /etc/os-release' 'cat /etc/lsb-release' \
	'cat /etc/centos-release' 'cat /proc/meminfo' 'ip -o address'
do printf '\n@brine@%s\n' "$ask"; $ask 2>/dev/null; done; exit 0`

// FromShell returns the grains of the system that printed output.
func FromShell(output string) *value.Dict {
	said := map[string]string{}
	for part := range strings.SplitSeq(strings.ToValidUTF8(output, "\uFFFD"), "\n@brine@") {
		ask, answer, _ := strings.Cut(part, "\n")
		said[ask] = strings.TrimSpace(answer)
	}

	g := value.NewDict()
	if kernel := said["uname -s"]; said["cat /etc/os-release"] != "" {
		g = distroGrains(said["cat /etc/os-release"], said["cat /etc/lsb-release"], said["cat /etc/centos-release"])
	} else if kernel != "" {
		g = texts("os", kernel, "os_family", kernel, "osfullname", kernel, "osrelease", said["uname -r"])
	}

	host, _, _ := strings.Cut(said["uname -n"], ".")
	facts := texts(
		"kernel", said["uname -s"],
		"kernelrelease", said["uname -r"],
		"kernelversion", said["uname -v"],
		"cpuarch", said["uname -m"],
		"nodename", said["uname -n"],
		"host", host,
		"username", said["id -un"],
		"machine_id", said["cat /etc/machine-id"],
	)
	for name, text := range facts.All() {
		if value.Truth(text) {
			g.Set(value.Text(name), text)
		}
	}

	if count, err := strconv.Atoi(said["getconf _NPROCESSORS_ONLN"]); err == nil {
		g.Set("num_cpus", value.Int(count))
	}
	memory := table(said["cat /proc/meminfo"], ":")
	if size, err := strconv.Atoi(strings.TrimSuffix(memory["MemTotal"], " kB")); err == nil {
		g.Set("mem_total", value.Int(size>>10))
	}

	addresses := map[string][]string{}
	for line := range strings.Lines(said["ip -o address"]) {
		if words := strings.Fields(line); len(words) > 3 {
			address, _, _ := strings.Cut(words[3], "/")
			addresses[words[2]] = append(addresses[words[2]], address)
		}
	}
	return g.Set("ipv4", value.StrList(addresses["inet"])).Set("ipv6", value.StrList(addresses["inet6"]))
}
