package process

import (
	"bytes"
	"os"
	"strconv"
)

// processTable reads /proc. A process is related by its session or its marker.
func (t *tree) processTable() []entry {
	folders, _ := os.ReadDir("/proc")
	var table []entry
	for _, folder := range folders {
		pid, err := strconv.Atoi(folder.Name())
		if err != nil {
			continue
		}

		// pid (name) state parent group session ...; the name may hold anything.
		stat, _ := os.ReadFile("/proc/" + folder.Name() + "/stat")
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		if len(fields) < 4 {
			continue
		}

		parent, _ := strconv.Atoi(string(fields[1]))
		session, _ := strconv.Atoi(string(fields[3]))
		table = append(table, entry{pid, parent, session == t.root || t.marks(folder.Name())})
	}

	return table
}

func (t *tree) marks(pid string) bool {
	environment, _ := os.ReadFile("/proc/" + pid + "/environ")
	return bytes.Contains(environment, []byte(t.marker))
}
