package grains

import (
	"cmp"
	"context"
	"runtime"
	"strconv"
	"strings"
	"unsafe"

	"github.com/shirou/gopsutil/v4/mem"
	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"

	"github.com/brinemesh/brine/internal/lang/value"
)

// systemGrains reads the registry, where Salt asks WMI, which can take seconds.
func systemGrains(ctx context.Context, _ bool) *value.Dict {
	const firmware = `HARDWARE\DESCRIPTION\System\BIOS`
	version := windows.RtlGetVersion()
	product := cmp.Or(setting(`SOFTWARE\Microsoft\Windows NT\CurrentVersion`, "ProductName"), "Windows")
	g := windowsGrains(product, version.MajorVersion, version.MinorVersion, version.BuildNumber)
	g.Set("osservicepack", value.None)
	if version.ServicePackMajor > 0 {
		g.Set("osservicepack", value.Str("SP"+strconv.Itoa(int(version.ServicePackMajor))))
	}

	arch := setting(`SYSTEM\CurrentControlSet\Control\Session Manager\Environment`, "PROCESSOR_ARCHITECTURE")
	arch = cmp.Or(arch, strings.ToUpper(runtime.GOARCH))
	maker, model := setting(firmware, "SystemManufacturer"), setting(firmware, "SystemProductName")
	g.Update(texts(
		"cpuarch", arch,
		"osarch", arch,
		"cpu_model", setting(`HARDWARE\DESCRIPTION\System\CentralProcessor\0`, "ProcessorNameString"),
		"manufacturer", maker,
		"productname", model,
		"virtual", windowsVirtual(maker, model),
		"biosversion", setting(firmware, "BIOSVersion"),
		"uuid", strings.ToLower(strings.Trim(setting(`SYSTEM\HardwareConfig`, "LastConfig"), "{}")),
		"timezone", timeZone(),
	))
	g.Set("motherboard", texts("productname", setting(firmware, "BaseBoardProduct")))
	g.Set("num_cpus", value.Int(runtime.NumCPU()))

	if memory, err := mem.VirtualMemoryWithContext(ctx); err == nil {
		g.Set("mem_total", value.Int(memory.Total>>20))
	}
	return g.Update(membership())
}

// setting returns a text of the machine's hive, or nothing.
func setting(path, name string) string {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, path, registry.QUERY_VALUE|registry.WOW64_64KEY)
	if err != nil {
		return ""
	}
	defer key.Close()
	text, _, _ := key.GetStringValue(name)
	return strings.TrimSpace(text)
}

func timeZone() string {
	name := setting(`SYSTEM\CurrentControlSet\Control\TimeZoneInformation`, "TimeZoneKeyName")
	return cmp.Or(setting(`SOFTWARE\Microsoft\Windows NT\CurrentVersion\Time Zones\`+name, "Display"), name)
}

func membership() *value.Dict {
	var name *uint16
	var status uint32
	if windows.NetGetJoinInformation(nil, &name, &status) != nil {
		return nil
	}
	defer windows.NetApiBufferFree((*byte)(unsafe.Pointer(name))) //nolint:errcheck // nothing can be done about it
	kinds := map[uint32]string{
		windows.NetSetupUnjoined:      "Unjoined",
		windows.NetSetupWorkgroupName: "Workgroup",
		windows.NetSetupDomainName:    "Domain",
	}
	return texts("windowsdomain", windows.UTF16PtrToString(name), "windowsdomaintype", cmp.Or(kinds[status], "Unknown"))
}

// windowsVirtual names the hypervisor that a machine's maker and model point to.
func windowsVirtual(maker, model string) string {
	for _, sign := range [][2]string{
		{"QEMU", "kvm"}, {"Bochs", "kvm"}, {"oVirt", "kvm"}, {"KVM", "kvm"}, {"Nutanix", "kvm"},
		{"VirtualBox", "VirtualBox"}, {"VMware", "VMware"},
		{"Virtual Machine", "VirtualPC"}, {"Parallels", "Parallels"}, {"HVM domU", "Xen"}, {"OpenStack", "OpenStack"},
		{"Amazon EC2", "EC2"},
	} {
		if strings.Contains(maker+"\n"+model, sign[0]) {
			return sign[1]
		}
	}
	return "physical"
}
