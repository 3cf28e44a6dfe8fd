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
	osRelease := cmp.Or(read("/etc/os-release"), read("/usr/lib/os-release"))
	g := distroGrains(osRelease, read("/etc/lsb-release"), read("/etc/centos-release"))

	var kernel unix.Utsname
	_ = unix.Uname(&kernel) // fails only on a bad pointer
	machine := unix.ByteSliceToString(kernel.Machine[:])
	arch := machine
	if g.At("os_family") == value.Str("Debian") {
		arch = debianArch(machine)
	}
	g.Update(texts(
		"kernel", "Linux",
		"kernelrelease", unix.ByteSliceToString(kernel.Release[:]),
		"kernelversion", unix.ByteSliceToString(kernel.Version[:]),
		"cpuarch", machine,
		"osarch", arch,
		"init", initSystem(),
		"ps", "ps -efHww",
	))
	if id := cmp.Or(read("/etc/machine-id"), read("/var/lib/dbus/machine-id")); id != "" {
		g.Set("machine_id", value.Str(id))
	}
	g.Set("kernelparams", kernelParams())

	gw4, gw6 := gateway(read("/proc/net/route"), false), gateway(read("/proc/net/ipv6_route"), true)
	g.Set("ip4_gw", gw4).Set("ip6_gw", gw6)
	g.Set("ip_gw", value.Bool(value.Truth(gw4) || value.Truth(gw6)))

	// The first line is like "systemd 252 (252.22-1)", and the second lists the features.
	lines := strings.Split(tool(ctx, "systemctl", "--version"), "\n")
	if heading := strings.Fields(lines[0]); len(lines) > 1 && len(heading) > 1 {
		g.Set("systemd", texts("version", heading[1], "features", lines[1]))
	}
	if _, found := process.Which("selinuxenabled"); found {
		mode := map[string]string{"1": "Enforcing", "0": "Permissive"}[read("/sys/fs/selinux/enforce")]
		g.Set("selinux", texts("enforced", cmp.Or(mode, "Disabled")).Set("enabled", value.Bool(mode != "")))
	}

	cards := value.NewList()
	if gpus {
		cards = graphicsCards(tool(ctx, "lspci", "-vmm"))
	}
	g.Set("gpus", cards).Set("num_gpus", value.Int(len(cards.Items)))
	g.Set("efi-secure-boot", value.Bool(secureBoot()))
	return g.Update(hardwareGrains()).Update(virtualGrains())
}

// debianArch returns dpkg's name for a kernel's machine type.
func debianArch(machine string) string {
	names := map[string]string{
		"x86_64": "amd64", "aarch64": "arm64", "i686": "i386",
		"armv6l": "armhf", "armv7l": "armhf", "ppc64le": "ppc64el",
	}
	return cmp.Or(names[machine], machine)
}

func kernelParams() *value.List {
	params := value.NewList()
	for word := range strings.FieldsSeq(read("/proc/cmdline")) {
		if name, setting, ok := strings.Cut(word, "="); ok {
			params.Append(value.Tuple{value.Str(name), value.Str(strings.Trim(setting, `"`))})
		} else {
			params.Append(value.Tuple{value.Str(name), value.None})
		}
	}
	return params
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
	// These are columns of /proc/net/route, or of ipv6_route.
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
		if !v6 && len(address) == net.IPv4len { // it is printed as a number in the machine's byte order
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
		Set("mem_total", mebibytes("MemTotal")).
		Set("swap_total", mebibytes("SwapTotal")).
		Set("efi", value.Bool(exists("/sys/firmware/efi")))

	for _, dmi := range []struct{ grain, file string }{
		{"biosversion", "bios_version"},
		{"biosvendor", "bios_vendor"},
		{"biosreleasedate", "bios_date"},
		{"boardname", "board_name"},
		{"productname", "product_name"},
		{"manufacturer", "sys_vendor"},
		{"uuid", "product_uuid"},
		{"serialnumber", "product_serial"},
	} {
		if text := read("/sys/class/dmi/id/" + dmi.file); text != "" {
			g.Set(dmi.grain, value.Str(text))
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
	evidence := strings.Join([]string{
		read("/proc/1/cgroup"),
		"container=" + read("/run/systemd/container"),
		read("/sys/class/dmi/id/sys_vendor"),
		read("/sys/class/dmi/id/product_name"),
		read("/sys/hypervisor/type"),
	}, "\n")
	if exists("/.dockerenv") {
		evidence += "container=docker"
	} else if exists("/run/.containerenv") {
		evidence += "container=podman"
	}

	// The first that fits wins, so containers come before the machines that they run on.
	signs := []struct{ text, virtual, subtype string }{
		{"container=docker", "container", "Docker"},
		{":/docker/", "container", "Docker"},
		{"container=podman", "container", "Podman"},
		{"container=lxc", "container", "LXC"},
		{":/lxc/", "container", "LXC"},
		{"Amazon EC2", "Nitro", "Amazon EC2"},
		{"Google", "gce", ""},
		{"VirtualBox", "VirtualBox", ""},
		{"VMware", "VMware", ""},
		{"Parallels", "Parallels", ""},
		{"BHYVE", "bhyve", ""},
		{"QEMU", "kvm", ""},
		{"KVM", "kvm", ""},
		{"OpenStack", "kvm", ""},
		{"Virtual Machine", "VirtualPC", ""},
		{"\nxen", "xen", ""},
	}
	for _, sign := range signs {
		if !strings.Contains(evidence, sign.text) {
			continue
		}
		if sign.subtype == "" {
			return texts("virtual", sign.virtual)
		}
		return texts("virtual", sign.virtual, "virtual_subtype", sign.subtype)
	}
	return texts("virtual", "physical")
}

func graphicsCards(listing string) *value.List {
	classes := []string{"VGA compatible controller", "3D controller", "Display controller"}

	cards := value.NewList()
	for record := range strings.SplitSeq(listing, "\n\n") {
		if device := table(record, ":"); slices.Contains(classes, device["Class"]) {
			cards.Append(texts("vendor", shortVendor(device["Vendor"]), "model", device["Device"]))
		}
	}
	return cards
}

// shortVendor looks for whole words in a vendor's name, since "Corporation" holds "ati".
func shortVendor(name string) string {
	punctuation := strings.NewReplacer("[", " ", "]", " ", "/", " ", ",", " ")
	words := " " + punctuation.Replace(strings.ToLower(name)) + " "

	for _, known := range []string{"nvidia", "amd", "ati", "intel", "cirrus logic", "vmware", "matrox", "aspeed"} {
		if strings.Contains(words, " "+known+" ") {
			return known
		}
	}
	return "unknown"
}
