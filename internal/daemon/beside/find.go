package beside

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/lang/value"
)

// findSalt returns a process of Salt's that runs from these settings, or from those that they were copied from.
func findSalt(settings *config.Common, proxyID string) (pid int32, found bool) {
	salt := settings.Salt
	doesOtherWork := func(d daemon) bool {
		return d.program != salt.Program || proxyID != "" && cmp.Or(d.proxyID, proxyID) != proxyID
	}
	for _, d := range machine.daemons() {
		if !doesOtherWork(d) && d.isSalt(settings) && d.uses(settings) {
			return d.pid, true
		}
	}

	// The command line may be none of Salt's usual ones. Or it may no longer tell
	// the folder: a title overwrites the variables, and -d leaves the working folder.
	pid, found = ownerOfPidFile(settings)
	if !found {
		return 0, false
	}
	d, usual := readDaemon(pid)
	if usual {
		return pid, salt.OwnPidFile && !doesOtherWork(d)
	}
	return pid, salt.OwnPidFile || d.uses(settings)
}

// isSalt ends by reading the command line again. Until a child of brine's starts its program it has
// brine's command line, which may be under Salt's name.
func (d daemon) isSalt(settings *config.Common) bool {
	if !mayBeSalt(d.pid, settings) {
		return false
	}
	now, _ := readDaemon(d.pid)
	return now == d
}

// SaltOwnsPidFile reports whether the pid file that brine is set to write is that of a Salt which is running.
func SaltOwnsPidFile(settings *config.Common) bool {
	if settings.PidFile != settings.Salt.PidFile {
		return false
	}
	_, found := ownerOfPidFile(settings)
	return found
}

func ownerOfPidFile(settings *config.Common) (pid int32, found bool) {
	// clockSlack allows for the coarse time of a process's start.
	const clockSlack = 2 * time.Second

	info, err := os.Stat(settings.Salt.PidFile)
	if err != nil || !info.Mode().IsRegular() {
		return 0, false
	}
	text, _ := os.ReadFile(settings.Salt.PidFile)
	number, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 32)
	if err != nil {
		return 0, false
	}

	// After a crash the file stays, and its number goes to a later process.
	p := &process.Process{Pid: int32(number)}
	started, err := p.CreateTime()
	if err != nil || time.UnixMilli(started).After(info.ModTime().Add(clockSlack)) {
		return 0, false
	}
	return p.Pid, mayBeSalt(p.Pid, settings)
}

// mayBeSalt rules out a process that has ended, brine under one of Salt's names, and an ordinary user's imitation.
func mayBeSalt(pid int32, settings *config.Common) bool {
	p := &process.Process{Pid: pid}
	if isBrine(p) {
		return false
	}
	// This comes second, since a brine that has just ended cannot be told by its program.
	if words, err := p.CmdlineSlice(); err != nil || len(words) == 0 {
		return false
	}

	uids, err := p.Uids()
	if err == nil && len(uids) > 0 && (uids[0] == 0 || int(uids[0]) == os.Getuid()) {
		return true
	}
	name, err := p.Username()
	accounts := []string{"salt", `NT AUTHORITY\SYSTEM`, value.Text(settings.Opts.At("user"))}
	return err == nil && slices.Contains(accounts, name)
}

// isBrine counts the parent too, which may be a script that has taken Salt's name.
func isBrine(p *process.Process) bool {
	if int(p.Pid) == os.Getpid() || int(p.Pid) == os.Getppid() {
		return true
	}

	program, err := p.Exe()
	own, _ := os.Executable()
	return err == nil && (strings.HasPrefix(filepath.Base(program), "brine") || sameFile(program, own))
}

// uses reports whether the daemon's settings are these, or ask for some of the same work.
func (d daemon) uses(settings *config.Common) bool {
	p := &process.Process{Pid: d.pid}
	dir := d.dir
	if dir == "" {
		variables, _ := p.Environ() // another account's are closed
		for _, variable := range variables {
			if named, ok := strings.CutPrefix(variable, "SALT_CONFIG_DIR="); ok {
				dir = named
			}
		}
	}
	dir = cmp.Or(dir, config.SaltsDir())
	if !filepath.IsAbs(dir) {
		cwd, _ := p.Cwd()
		dir = filepath.Join(cwd, dir)
	}

	// The processes of a container are listed too, and its /etc/salt is another.
	if root := filepath.Join("/proc", strconv.Itoa(int(d.pid)), "root"); runtime.GOOS == "linux" {
		if _, err := os.Stat(root); err == nil && !sameFile(root, "/") {
			return sameFile(filepath.Join(root, dir), settings.Dir)
		}
	}
	return sameFile(dir, settings.Dir) || settings.SharesWorkWith(dir)
}

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	return err == nil && os.SameFile(first, second)
}
