package accounts

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/brinemesh/brine/internal/fileops"
	"github.com/brinemesh/brine/internal/passwd"
	"github.com/brinemesh/brine/internal/process"
	"github.com/brinemesh/brine/internal/systool"
)

// changing keeps jobs and parallel states from failing on each other's lock files.
var changing sync.Mutex

func hasShadowUtils() bool {
	_, found := process.Which("usermod")
	return found
}

// run runs one of shadow-utils on the account with a name.
func (s System) run(tool, name string, flags ...string) error {
	return s.feed("", tool, slices.Concat(flags, []string{"--", name})...)
}

func (s System) feed(input, tool string, args ...string) error {
	if s.root != "" {
		args = append([]string{"--root", s.root}, args...)
	}
	changing.Lock()
	defer changing.Unlock()
	_, err := systool.Output(s.ctx, process.Command{Args: append([]string{tool}, args...), Stdin: []byte(input)})
	return err
}

// runBusyBox runs one of BusyBox's applets. Debian has scripts of the same names, which take other flags.
func (s System) runBusyBox(applet, name string, flags ...string) error {
	if _, found := process.Which("busybox"); !found {
		return errors.New("neither shadow-utils (usermod) nor BusyBox is installed")
	} else if s.root != "" {
		return errNeedsShadowUtils("root")
	}
	return s.run("busybox", name, append([]string{applet}, flags...)...)
}

func errNeedsShadowUtils(what string) error {
	return fmt.Errorf("%s needs shadow-utils (usermod), which is not installed", what)
}

// flags collects a tool's options.
type flags []string

func (f *flags) on(condition bool, flag string) {
	if condition {
		*f = append(*f, flag)
	}
}

func (f *flags) text(flag, argument string) {
	if argument != "" {
		*f = append(*f, flag, argument)
	}
}

// field is a part of an entry, and the tool of shadow-utils that sets it.
type field struct {
	list       passwd.Database
	index      int
	tool, flag string
}

func (s System) set(name string, f field, text string) error {
	if err := CheckField("the new value", text); err != nil {
		return err
	}
	if hasShadowUtils() {
		return s.run(f.tool, name, f.flag, text)
	}
	return s.editEntry(f.list, name, func(entry []string) { entry[f.index] = text })
}

func (s System) editEntry(list passwd.Database, name string, change func(entry []string)) error {
	if !s.isLocal(list, name) {
		return fmt.Errorf("'%s' is not in %s", name, list.Path(s.root))
	}
	return s.editEntries(list, func(entry []string) {
		if entry[0] == name {
			change(entry)
		}
	})
}

func (s System) isLocal(list passwd.Database, name string) bool {
	entries, _ := list.All(s.root)
	return slices.ContainsFunc(entries, func(entry []string) bool { return entry[0] == name })
}

// editEntries rewrites a list under BusyBox's lock, a file with a plus after the name.
func (s System) editEntries(list passwd.Database, change func(entry []string)) error {
	changing.Lock()
	defer changing.Unlock()
	path := fileops.RealPath(list.Path(s.root))
	lock, err := os.OpenFile(path+"+", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("another program is changing %s: %[1]s+ exists", path)
	} else if err != nil {
		return err
	}
	defer os.Remove(lock.Name())
	defer lock.Close()
	_, err = systool.Edit(path, false, func(lines []string) []string {
		for i, line := range lines {
			if entry := list.Split(line); entry != nil {
				change(entry)
				lines[i] = strings.Join(entry, ":")
			}
		}
		return lines
	})
	return err
}
