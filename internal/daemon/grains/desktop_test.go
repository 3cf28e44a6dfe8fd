package grains

import (
	"testing"

	"github.com/brinemesh/brine/internal/lang/value"
)

func expectGrains(t *testing.T, g *value.Dict, want map[string]string) {
	t.Helper()
	for name, text := range want {
		if got := value.Text(g.At(name)); got != text {
			t.Errorf("%s is %s, want %s", name, got, text)
		}
	}
}

func TestWindowsReleases(t *testing.T) {
	expectGrains(t, windowsGrains("Windows 10 Pro", 10, 0, 22631), map[string]string{
		"osrelease": "11", "osmajorrelease": "11", "osfullname": "Microsoft Windows 11 Pro", "osversion": "10.0.22631", "osfinger": "Microsoft Windows 11 Pro-11",
	})
	expectGrains(t, windowsGrains("Windows Server 2022 Datacenter", 10, 0, 20348), map[string]string{"osrelease": "2022Server", "osrelease_info": "('2022Server',)", "osmajorrelease": "None"})
	expectGrains(t, windowsGrains("Windows Server 2012 R2 Standard", 6, 3, 9600), map[string]string{"osrelease": "2012ServerR2"})
	expectGrains(t, windowsGrains("Windows 10 Enterprise LTSC 2021", 10, 0, 19044), map[string]string{"osrelease": "10"})
}

func TestMacGrains(t *testing.T) {
	const sysctl = `kern.osrelease: 23.4.0
kern.version: Darwin Kernel Version 23.4.0: Fri Mar 15 00:10:42 PDT 2024; root:xnu-10063.101.17~1/RELEASE_ARM64_T6000
hw.machine: arm64
hw.ncpu: 10
hw.memsize: 17179869184
vm.swapusage: total = 2048,00M  used = 1017,25M  free = 1030,75M  (encrypted)
machdep.cpu.brand_string: Apple M1 Pro
`

	expectGrains(t, macGrains("ProductName:\t\tmacOS\nProductVersion:\t\t14.4.1\nBuildVersion:\t\t23E224\n", sysctl), map[string]string{
		"os": "MacOS", "osfullname": "macOS 14.4.1", "osrelease_info": "(14, 4, 1)", "osmajorrelease": "14", "osbuild": "23E224", "osfinger": "macOS 14.4.1-14",
		"kernelrelease": "23.4.0", "cpuarch": "arm64", "num_cpus": "10", "mem_total": "16384", "swap_total": "2048", "cpu_model": "Apple M1 Pro", "cpu_flags": "[]",
	})
	expectGrains(t, macGrains("", ""), map[string]string{"os": "MacOS", "swap_total": "0"})
}
