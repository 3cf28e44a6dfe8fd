package grains

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
)

// withRelease adds osrelease and the grains that follow from it and osfullname.
func withRelease(g *value.Dict, release string) *value.Dict {
	var parts value.Tuple
	for part := range strings.SplitSeq(release, ".") {
		if number, err := strconv.Atoi(part); err == nil {
			parts = append(parts, value.Int(number))
		} else {
			parts = append(parts, value.Str(part))
		}
	}

	if major, ok := parts[0].(value.Int); ok {
		g.Set("osmajorrelease", major)
	}
	g.Set("osrelease", value.Str(release))
	g.Set("osfinger", value.Str(value.Text(g.At("osfullname"))+"-"+value.Text(parts[0])))
	return g.Set("osrelease_info", parts)
}

// windowsGrains takes the ProductName of the registry, and the kernel's version.
func windowsGrains(product string, major, minor, build uint32) *value.Dict {
	const firstBuildOf11 = 22000
	if build >= firstBuildOf11 { // its registry still says 10
		product = strings.Replace(product, "Windows 10", "Windows 11", 1)
	}

	words, release := strings.Fields(product), ""
	isNumber := func(word string) bool { return word[0] >= '0' && word[0] <= '9' }
	if at := slices.IndexFunc(words, isNumber); at >= 0 {
		release = words[at]
	}
	if slices.Contains(words, "Server") {
		release = cmp.Or(release, "2019") + "Server" // Salt's name for the releases that have no year
		if slices.Contains(words, "R2") {
			release += "R2"
		}
	}

	version := fmt.Sprintf("%d.%d.%d", major, minor, build)
	g := texts(
		"kernel", "Windows",
		"os", "Windows",
		"os_family", "Windows",
		"init", "Windows",
		"ps", "tasklist.exe",
		"kernelrelease", version,
		"kernelversion", version,
		"osversion", version,
		"osmanufacturer", "Microsoft Corporation",
		"osfullname", "Microsoft "+strings.TrimPrefix(product, "Microsoft "),
	)
	return withRelease(g, cmp.Or(release, strconv.Itoa(int(major))))
}

// macGrains takes what sw_vers and sysctl print.
func macGrains(versions, sysctl string) *value.Dict {
	product, kernel := table(versions, ":"), table(sysctl, ":")
	memory, _ := strconv.ParseInt(kernel["hw.memsize"], 10, 64)
	processors, _ := strconv.Atoi(kernel["hw.ncpu"])
	var swap float64
	if words := strings.Fields(kernel["vm.swapusage"]); len(words) > 2 { // total = 2048.00M  used = ...
		size, unit := words[2][:len(words[2])-1], words[2][len(words[2])-1]
		swap, _ = strconv.ParseFloat(strings.Replace(size, ",", ".", 1), 64)
		swap *= map[byte]float64{'K': 1.0 / 1024, 'M': 1, 'G': 1024}[unit]
	}

	g := texts(
		"kernel", "Darwin",
		"os", "MacOS",
		"os_family", "MacOS",
		"init", "launchd",
		"ps", "ps auxwww",
		"kernelrelease", kernel["kern.osrelease"],
		"kernelversion", kernel["kern.version"],
		"cpuarch", kernel["hw.machine"],
		"osarch", kernel["hw.machine"],
		"osfullname", product["ProductName"]+" "+product["ProductVersion"],
		"osbuild", product["BuildVersion"],
		"cpu_model", kernel["machdep.cpu.brand_string"],
		"productname", kernel["hw.model"],
	)
	g.Set("cpu_flags", value.StrList(strings.Fields(kernel["machdep.cpu.features"])))
	g.Set("num_cpus", value.Int(processors))
	g.Set("mem_total", value.Int(memory>>20))
	g.Set("swap_total", value.Int(swap))
	return withRelease(g, product["ProductVersion"])
}
