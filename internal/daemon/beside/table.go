package beside

import (
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// maxReadings is how often a new process's command line is read, since a wrapper may yet become Salt.
const maxReadings = 3

// machine serves all the agents of one process.
var machine table

// A table follows the machine's processes, and reads the command lines of new ones only.
type table struct {
	mu     sync.Mutex
	listed time.Time
	// read counts the readings of each process.
	read  map[int32]int
	found map[int32]daemon
}

// A daemon is a process with the command line of one of Salt's.
type daemon struct {
	pid     int32
	program string
	// dir and proxyID are empty unless the command line tells them.
	dir, proxyID string
}

// daemons returns them in the order of their ids.
func (t *table) daemons() []daemon {
	t.mu.Lock()
	defer t.mu.Unlock()

	if time.Since(t.listed) >= scanInterval/2 {
		t.listLocked()
	}
	return slices.SortedFunc(maps.Values(t.found), func(a, b daemon) int { return int(a.pid - b.pid) })
}

func (t *table) listLocked() {
	pids, err := process.Pids()
	if err != nil {
		return // the last list is the best guess
	}

	read, found := make(map[int32]int, len(pids)), map[int32]daemon{}
	for _, pid := range pids {
		read[pid] = min(t.read[pid]+1, maxReadings)
		if _, known := t.found[pid]; !known && t.read[pid] == maxReadings {
			continue
		}

		if d, ok := readDaemon(pid); ok {
			found[pid] = d
		}
	}
	t.listed, t.read, t.found = time.Now(), read, found
}

// readDaemon reads a process's command line. If that is not a daemon's, d has only the pid.
func readDaemon(pid int32) (d daemon, ok bool) {
	words, _ := (&process.Process{Pid: pid}).CmdlineSlice()
	d, ok = parseCommand(words)
	if !ok {
		d = daemon{}
	}
	d.pid = pid
	return d, ok
}

// parseCommand goes by the program, or by the script of an interpreter. A pager or systemctl may name Salt too.
func parseCommand(words []string) (d daemon, ok bool) {
	words = fromProgramOn(words)
	if len(words) == 0 || strings.Contains(words[0], "/init.d/") {
		return d, false
	}

	d.program = nameOf(words[0])
	if d.program == "run" && len(words) > 1 && strings.Contains(words[0], "saltstack") { // the packages of 3005
		d.program = "salt-" + words[1]
	}
	if !slices.Contains([]string{"salt-master", "salt-minion", "salt-proxy"}, d.program) {
		return d, false
	}
	if strings.Contains(words[0], "/venv-salt-minion/") { // SUSE's bundle has a folder of its own
		d.dir = "/etc/venv-salt-minion"
	}

	for i, word := range words {
		flag, text, joined := strings.Cut(word, "=")
		if !joined && i+1 < len(words) {
			text = words[i+1]
		}

		switch {
		case flag == "--version", flag == "--help", flag == "--versions-report":
			return d, false
		case flag == "-c", flag == "--config-dir":
			d.dir = text
		case flag == "--proxyid":
			d.proxyID = text
		case strings.HasPrefix(word, "-c"):
			d.dir = word[len("-c"):]
		}
	}
	return d, true
}

// fromProgramOn returns a command line without the interpreter that may start it, and without that one's options.
func fromProgramOn(words []string) []string {
	words = slices.DeleteFunc(slices.Clone(words), func(word string) bool { return word == "" })
	if len(words) == 1 && nameOf(words[0]) != "salt-minion" {
		words = strings.Fields(words[0]) // Salt's process titles are one word with spaces
	}

	if len(words) > 1 && isInterpreter(nameOf(words[0])) {
		words = words[1:]
		for len(words) > 1 && strings.HasPrefix(words[0], "-") && words[0] != "-c" {
			words = words[1:]
		}
	}
	return words
}

func nameOf(program string) string {
	return strings.TrimSuffix(path.Base(strings.ToLower(strings.ReplaceAll(program, `\`, "/"))), ".exe")
}

func isInterpreter(name string) bool {
	return strings.Contains(name, "python") || slices.Contains([]string{"sh", "bash", "dash"}, name)
}
