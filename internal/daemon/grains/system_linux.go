package grains

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/hex"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/lang/value"
)

func systemGrains(ctx context.Context, gpus bool) *value.Dict {
	var kernel unix.Utsname
	_ = unix.Uname(&kernel) // fails only on a bad pointer
	machine := unix.ByteSliceToString(kernel.Machine[:])
	g := distroGrains(cmp.Or(read("/etc/os-release"), read("/usr/lib/os-release")), read("/etc/lsb-release"), read("/etc/centos-release"))
	arch := machine
	if g.At("os_family") == value.Str("Debian") {
		arch = cmp.Or(map[string]string{"x86_64": "amd64", "aarch64": "arm64", "i686": "i386", "armv6l": "armhf", "armv7l": "armhf", "ppc64le": "ppc64el"}[machine], machine)
	}
	g.Update(texts("kernel", "Linux", "kernelrelease", unix.ByteSliceToString(kernel.Release[:]),
		"kernelversion", unix.ByteSliceToString(kernel.Version[:]), "cpuarch", machine, "osarch", arch, "init", initSystem(), "ps", "ps -efHww"))
	if id := cmp.Or(read("/etc/machine-id"), read("/var/lib/dbus/machine-id")); id != "" {
		g.Set("machine_id", value.Str(id))
	}
	params := value.NewList()
	for word := range strings.FieldsSeq(read("/proc/cmdline")) {
		if name, setting, ok := strings.Cut(word, "="); ok {
			params.Append(value.Tuple{value.Str(name), value.Str(strings.Trim(setting, `"`))})
		} else {
			params.Append(value.Tuple{value.Str(name), value.None})
		}
	}
	gw4, gw6 := gateway(read("/proc/net/route"), false), gateway(read("/proc/net/ipv6_route"), true)
	g.Set("kernelparams", params).Set("ip4_gw", gw4).Set("ip6_gw", gw6).Set("ip_gw", value.Bool(value.Truth(gw4) || value.Truth(gw6)))
	if lines := strings.Split(tool(ctx, "systemctl", "--version"), "\n"); len(lines) > 1 && len(strings.Fields(lines[0])) > 1 {
		g.Set("systemd", texts("version", strings.Fields(lines[0])[1], "features", lines[1]))
	}
	if _, found := process.Which("selinuxenabled"); found {
		mode := map[string]string{"1": "Enforcing", "0": "Permissive"}[read("/sys/fs/selinux/enforce")]
		g.Set("selinux", texts("enforced", cmp.Or(mode, "Disabled")).Set("enabled", value.Bool(mode != "")))
	}
	cards := value.NewList()
	if gpus {
		cards = graphicsCards(tool(ctx, "lspci", "-vmm"))
	}
	g.Set("gpus", cards).Set("num_gpus", value.Int(len(cards.Items))).Set("efi-secure-boot", value.Bool(secureBoot()))
	return g.Update(hardwareGrains()).Update(virtualGrains())
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// secureBoot reads the firmware's variable: four bytes of attributes, then the flag.
func secureBoot() bool {
	variable, _ := os.ReadFile("/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c")
	return len(variable) > 4 && variable[4] == 1
}

func initSystem() string {
	switch name := read("/proc/1/comm"); {
	case exists("/run/systemd/system"):
		return "systemd"
	case slices.Contains([]string{"supervisord", "dumb-init", "tini", "runit"}, name):
		return name
	case name == "init" && exists("/run/initctl"):
		return "sysvinit"
	}
	return "unknown"
}

// gateway returns the default route's next hop, True if it has none, or False without such a route.
func gateway(routes string, v6 bool) value.Value {
	device, mask, hop := 0, 7, 2
	if v6 {
		device, mask, hop = 9, 1, 4
	}
	for line := range strings.Lines(routes) {
		fields := strings.Fields(line)
		if len(fields) < 10 || fields[device] == "lo" || strings.Trim(fields[mask], "0") != "" {
			continue
		}
		address, _ := hex.DecodeString(fields[hop])
		if net.IP(address).IsUnspecified() {
			return value.True
		}
		if !v6 && len(address) == net.IPv4len {
			address = binary.NativeEndian.AppendUint32(nil, binary.BigEndian.Uint32(address))
		}
		return value.Str(net.IP(address).String())
	}
	return value.False
}

func hardwareGrains() *value.Dict {
	processors := read("/proc/cpuinfo")
	cpu, memory := table(processors, ":"), table(read("/proc/meminfo"), ":")
	mebibytes := func(name string) value.Value {
		size, _ := strconv.Atoi(strings.TrimSuffix(memory[name], " kB"))
		return value.Int(size >> 10)
	}
	g := texts("cpu_model", cmp.Or(cpu["model name"], cpu["cpu"], cpu["vendor_id"], "Unknown")).
		Set("cpu_flags", value.StrList(strings.Fields(cmp.Or(cpu["flags"], cpu["Features"])))).
		Set("num_cpus", value.Int(strings.Count("\n"+processors, "\nprocessor"))).
		Set("mem_total", mebibytes("MemTotal")).Set("swap_total", mebibytes("SwapTotal")).Set("efi", value.Bool(exists("/sys/firmware/efi")))
	for _, pair := range [][2]string{
		{"biosversion", "bios_version"}, {"biosvendor", "bios_vendor"}, {"biosreleasedate", "bios_date"}, {"boardname", "board_name"},
		{"productname", "product_name"}, {"manufacturer", "sys_vendor"}, {"uuid", "product_uuid"}, {"serialnumber", "product_serial"},
	} {
		if text := read("/sys/class/dmi/id/" + pair[1]); text != "" {
			g.Set(pair[0], value.Str(text))
		}
	}
	byRotation := map[string][]string{}
	devices, _ := filepath.Glob("/sys/block/*")
	for _, device := range devices {
		if target, _ := os.Readlink(device); !strings.Contains(target, "/devices/virtual/") {
			flag := read(device + "/queue/rotational")
			byRotation[flag] = append(byRotation[flag], filepath.Base(device))
		}
	}
	return g.Set("disks", value.StrList(byRotation["1"])).Set("ssds", value.StrList(byRotation["0"]))
}

func virtualGrains() *value.Dict {
	evidence := strings.Join([]string{read("/proc/1/cgroup"), "container=" + read("/run/systemd/container"),
		read("/sys/class/dmi/id/sys_vendor"), read("/sys/class/dmi/id/product_name"), read("/sys/hypervisor/type")}, "\n")
	if exists("/.dockerenv") {
		evidence += "container=docker"
	} else if exists("/run/.containerenv") {
		evidence += "container=podman"
	}
	for _, sign := range [][3]string{
		{"container=docker", "container", "Docker"}, {":/docker/", "container", "Docker"}, {"container=podman", "container", "Podman"},
		{"container=lxc", "container", "LXC"}, {":/lxc/", "container", "LXC"}, {"Amazon EC2", "Nitro", "Amazon EC2"},
		{"Google", "gce"}, {"VirtualBox", "VirtualBox"}, {"VMware", "VMware"}, {"Parallels", "Parallels"}, {"BHYVE", "bhyve"},
		{"QEMU", "kvm"}, {"KVM", "kvm"}, {"OpenStack", "kvm"}, {"Virtual Machine", "VirtualPC"}, {"\nxen", "xen"},
	} {
		if found := strings.Contains(evidence, sign[0]); found && sign[2] != "" {
			return texts("virtual", sign[1], "virtual_subtype", sign[2])
		} else if found {
			return texts("virtual", sign[1])
		}
	}
	return texts("virtual", "physical")
}

func graphicsCards(listing string) *value.List {
	cards := value.NewList()
	for record := range strings.SplitSeq(listing, "\n\n") {
		device := table(record, ":")
		if !slices.Contains([]string{"VGA compatible controller", "3D controller", "Display controller"}, device["Class"]) {
			continue
		}
		vendor, words := "unknown", " "+strings.NewReplacer("[", " ", "]", " ", "/", " ", ",", " ").Replace(strings.ToLower(device["Vendor"]))+" "
		for _, known := range []string{"nvidia", "amd", "ati", "intel", "cirrus logic", "vmware", "matrox", "aspeed"} {
			if strings.Contains(words, " "+known+" ") {
				vendor = known
				break
			}
		}
		cards.Append(texts("vendor", vendor, "model", device["Device"]))
	}
	return cards
}
