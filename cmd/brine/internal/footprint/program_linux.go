package footprint

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// unmapProgram lets go of the binary's read-only pages. The start touches most of them,
// and a daemon then uses few. They stay in the kernel's cache until it needs the room.
func unmapProgram() {
	self, err := os.Executable()
	if err != nil {
		return
	}
	smaps, _ := os.ReadFile("/proc/self/smaps") // without /proc they stay
	for _, r := range unchangedRanges(string(smaps), self) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, r.start, r.end-r.start, unix.MADV_DONTNEED)
	}
}

type addressRange struct{ start, end uintptr }

// unchangedRanges leaves out a range with any page of its own, such as one that
// was relocated and then made read-only: that would come back as the file has it.
func unchangedRanges(smaps, file string) (ranges []addressRange) {
	var current addressRange
	ofFile, unchanged := false, false
	for line := range strings.Lines(smaps) {
		switch fields := strings.Fields(line); {
		case len(fields) < 2:
		case !strings.HasSuffix(fields[0], ":"):
			_, err := fmt.Sscanf(fields[0], "%x-%x", &current.start, &current.end)
			ofFile = err == nil && !strings.Contains(fields[1], "w") && strings.HasSuffix(line, " "+file+"\n")
		case fields[0] == "Anonymous:":
			unchanged = fields[1] == "0"
		case fields[0] == "Swap:" && fields[1] == "0" && ofFile && unchanged:
			ranges = append(ranges, current)
		}
	}

	return ranges
}
