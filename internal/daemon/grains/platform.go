package grains

import (
	"slices"
	"strings"
)

// platformFacts describe the system, the hardware and the process, and change with an upgrade, a resize or the
// way in which brine was started. Names, addresses and serial numbers say which machine it is, and are not among them.
var platformFacts = strings.Fields(`
	os os_family osarch osbuild oscodename osfinger osfullname osmajorrelease osmanufacturer osrelease osrelease_info
	osservicepack osversion lsb_distrib_codename lsb_distrib_description lsb_distrib_id lsb_distrib_release
	kernel kernelrelease kernelversion init systemd selinux locale_info timezone virtual virtual_subtype
	cpuarch cpu_flags cpu_model num_cpus num_gpus gpus mem_total swap_total disks ssds
	efi efi-secure-boot biosreleasedate biosvendor biosversion
	brineversion saltversion saltversioninfo pythonversion
	pid uid gid username groupname cwd path systempath shell ps`)

// IsPlatformFact reports whether a grain says what an agent runs on, as opposed to which machine it is or what it is
// for.
func IsPlatformFact(name string) bool { return slices.Contains(platformFacts, name) }
