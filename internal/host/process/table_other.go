//go:build unix && !linux

package process

import (
	"fmt"
	"os/exec"
	"runtime"
	"strings"
)

// processTable asks ps. A process is related by its process group or its marker.
func (t *tree) processTable() []entry {
	withEnvironment := "-e"
	if runtime.GOOS == "darwin" {
		withEnvironment = "-E"
	}
	ps := exec.Command("/bin/ps", "-axww", withEnvironment,
		"-o", "pid=", "-o", "ppid=", "-o", "pgid=", "-o", "command=")
	listing, _ := ps.Output()

	var table []entry
	for line := range strings.Lines(string(listing)) {
		var pid, parent, group int
		if _, err := fmt.Sscan(line, &pid, &parent, &group); err == nil {
			table = append(table, entry{pid, parent, group == t.root || strings.Contains(line, t.marker)})
		}
	}
	return table
}
