package accounts

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/host/passwd"
)

// The places of the fields in an entry.
const (
	nameField = 0
	hashField = 1
	// idField holds a user's uid, or a group's gid.
	idField = 2

	// Of a user.
	gidField   = 3
	gecosField = 4
	homeField  = 5
	shellField = 6

	// Of a group.
	membersField = 3

	// Of a shadow entry. The other counts of days follow it, in the order of Age.
	lastChangeField = 2
)

// field is a part of an entry, and the tool of shadow-utils that sets it.
type field struct {
	list       passwd.Database
	index      int
	tool, flag string
}

// set changes one field of an account.
func (s System) set(name string, f field, text string) error {
	if err := CheckField("the new value", text); err != nil {
		return err
	}
	if !s.hasShadowUtils() {
		return s.editEntry(f.list, name, func(entry []string) { entry[f.index] = text })
	}

	if err := s.run(f.tool, name, f.flag, text); err != nil {
		return err
	}

	// chage stores -1 as nothing.
	return s.confirm(f.list, name, func(entry []string) bool {
		return entry[f.index] == text || entry[f.index] == "" && text == strconv.Itoa(Unset)
	})
}

// setID changes a uid or a gid. With nonUnique, another account may have it too.
func (s System) setID(name string, f field, text string, nonUnique bool) error {
	id, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return invalidf("an id must be a whole number, and not negative")
	}
	text = strconv.FormatUint(id, 10)

	if nonUnique {
		f.flag = "-o" + f.flag[1:]
		return s.set(name, f, text)
	}

	holder, err := f.list.LookupID(s.ctx, s.root, int(id))
	if err != nil {
		return err
	}
	if holder != nil && holder[nameField] != name {
		return refusef("the id %d is already taken by %s", id, holder[nameField])
	}
	return s.set(name, f, text)
}

// editEntry changes an account in its file, where there is no tool for that.
func (s System) editEntry(list passwd.Database, name string, change func(entry []string)) error {
	entries, err := list.All(s.root)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(entries, func(entry []string) bool { return entry[nameField] == name }) {
		return refusef("'%s' is not in %s", name, list.Path(s.root))
	}

	return s.editEntries(list, func(entry []string) {
		if entry[nameField] == name {
			change(entry)
		}
	})
}

// editEntries passes each entry of a file through change.
func (s System) editEntries(list passwd.Database, change func(entry []string)) error {
	path, err := fileops.Resolve(list.Path(s.root))
	if err != nil {
		return err
	}
	release, err := s.lock()
	if err != nil {
		return err
	}
	defer release()

	// BusyBox's lock is a file with a plus after the name.
	lock, err := os.OpenFile(path+"+", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("another program is changing %s: %[1]s+ exists", path)
	}
	if err != nil {
		return err
	}
	defer os.Remove(lock.Name())
	defer lock.Close()

	_, err = linefile.Change(s.ctx, s.lockDir, path, func(lines []string) []string {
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

// confirmAdded fails unless an account exists.
func (s System) confirmAdded(list passwd.Database, name string) error {
	entry, err := list.Lookup(s.ctx, s.root, name)
	if err == nil && entry == nil {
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
