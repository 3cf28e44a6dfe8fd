package lineage

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Boot names the present start of the machine. It is empty except on Linux.
func Boot() string { return readLine("/proc/sys/kernel/random/boot_id") }

// place returns a name for a folder that outlasts a crash or a loss of power, and that no copy has.
// A copy of the files has another inode or path, and a copy of the whole disk is in other hardware.
func place(dir string) string {
	path, err := filepath.Abs(dir)
	if err != nil {
		path = dir
	}

	// The daemon's lock is never written, so it also tells when a copy has been put back into the same folder.
	sum := sha256.Sum256(fmt.Append(nil, path, inode(filepath.Join(dir, "lock")), hardware()))
	return hex.EncodeToString(sum[:16])
}

func hardware() string {
	if uuid := readLine("/sys/class/dmi/id/product_uuid"); uuid != "" {
		return uuid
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

	if len(addresses) == 0 {
		return ""
	}
	return slices.Min(addresses)
}

func readLine(path string) string {
	data, _ := os.ReadFile(path)
	return strings.TrimSpace(string(data))
}
