package lineage

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Boot names the present start of the machine. It is empty except on Linux.
func Boot() string { return readLine("/proc/sys/kernel/random/boot_id") }

// place is where a folder is, in terms that outlast a crash or a loss of power.
// A copy of the files has another inode or path, and a copy of the whole disk is in other hardware.
type place struct {
	Path string `json:"path"`
	// Inode and Changed are those of the daemon's lock, which is never written.
	Inode    uint64   `json:"inode,omitempty"`
	Changed  int64    `json:"changed,omitempty"`
	Hardware []string `json:"hardware,omitempty"`
}

func placeOf(dir string) place {
	path, err := filepath.Abs(dir)
	if err != nil {
		path = dir
	}

	here := place{Path: path, Hardware: hardware()}
	here.Inode, here.Changed = inode(filepath.Join(dir, "lock"))
	return here
}

// likeness is how far two places agree.
type likeness int

const (
	identical likeness = iota
	// altered is the same folder after a `chown -R` or a change of network adapters, but also after
	// a copy has been written over its files.
	altered
	different
)

func (p place) compare(other place) likeness {
	sameHardware := slices.Equal(p.Hardware, other.Hardware)
	shared := slices.ContainsFunc(p.Hardware, func(name string) bool { return slices.Contains(other.Hardware, name) })

	switch {
	case p.Path != other.Path, p.Inode != other.Inode, !sameHardware && !shared:
		return different
	case p.Changed != other.Changed, !sameHardware:
		return altered
	}
	return identical
}

// hardware returns the names that the machine has, in order.
func hardware() []string {
	if uuid := readLine("/sys/class/dmi/id/product_uuid"); uuid != "" {
		return []string{uuid}
	}

	// Addresses that were made up, such as those of bridges and containers, come and go.
	const madeUp = 0x02
	interfaces, _ := net.Interfaces()
	var addresses []string
	for _, each := range interfaces {
		if len(each.HardwareAddr) > 0 && each.HardwareAddr[0]&madeUp == 0 {
			addresses = append(addresses, each.HardwareAddr.String())
		}
	}

	slices.Sort(addresses)
	return slices.Compact(addresses)
}

func readLine(path string) string {
	data, _ := os.ReadFile(path)
	return strings.TrimSpace(string(data))
}
