package accounts

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/host/passwd"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/host/systool"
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
	_, found := process.Which("busybox")
	switch {
	case !found:
		return errors.New("neither shadow-utils (usermod) nor BusyBox is installed")
	case s.root != "":
		return errNeedsShadowUtils("root")
	}

	// deluser and delgroup count their words, and would take "--" for a name.
	if err := CheckName(name); err != nil {
		return err
	}
	return s.feed("", "busybox", slices.Concat([]string{applet}, flags, []string{name})...)
}

// confirmAdded fails unless an account exists.
func (s System) confirmAdded(list passwd.Database, name string) error {
	entry, err := list.Lookup(s.ctx, s.root, name)
	if entry == nil && err == nil {
		return refusef("the tool reported success, but '%s' is not in %s", name, list.Path(s.root))
	}
	return err
}

// confirmRemoved fails if an account exists.
func (s System) confirmRemoved(list passwd.Database, name string) error {
	entry, err := list.Lookup(s.ctx, s.root, name)
	if entry != nil {
		return refusef("the tool reported success, but '%s' still exists", name)
	}
	return err
}

// confirm fails unless an account's entry is as wanted.
func (s System) confirm(list passwd.Database, name string, wanted func(entry []string) bool) error {
	entry, err := list.Lookup(s.ctx, s.root, name)
	if err == nil && (entry == nil || !wanted(entry)) {
		return refusef("the tool reported success, but '%s' in %s is not as asked", name, list.Path(s.root))
	}
	return err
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
	if !hasShadowUtils() {
		return s.editEntry(f.list, name, func(entry []string) { entry[f.index] = text })
	}

	if err := s.run(f.tool, name, f.flag, text); err != nil {
		return err
	}
	// chage stores -1 as nothing.
	return s.confirm(f.list, name, func(entry []string) bool {
		return entry[f.index] == text || entry[f.index] == "" && text == strconv.Itoa(unset)
	})
}

func (s System) editEntry(list passwd.Database, name string, change func(entry []string)) error {
	entries, err := list.All(s.root)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(entries, func(entry []string) bool { return entry[0] == name }) {
		return refusef("'%s' is not in %s", name, list.Path(s.root))
	}

	return s.editEntries(list, func(entry []string) {
		if entry[0] == name {
			change(entry)
		}
	})
}

// editEntries rewrites a list under BusyBox's lock, a file with a plus after the name.
func (s System) editEntries(list passwd.Database, change func(entry []string)) error {
	changing.Lock()
	defer changing.Unlock()
	path, err := fileops.Resolve(list.Path(s.root))
	if err != nil {
		return err
	}
	lock, err := os.OpenFile(path+"+", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("another program is changing %s: %[1]s+ exists", path)
	} else if err != nil {
		return err
	}
	defer os.Remove(lock.Name())
	defer lock.Close()
	_, err = linefile.Edit(path, false, func(lines []string) []string {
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
