package accounts

import (
	"fmt"
	"strconv"

	"github.com/brinemesh/brine/internal/host/passwd"
)

// DeleteUser removes a user, with purge the home too, and with force even one who is logged in.
func (s System) DeleteUser(name string, purge, force bool) error {
	if err := s.runDeleteUser(name, purge, force); err != nil {
		return err
	}
	return s.confirmRemoved(passwd.Users, name)
}

func (s System) runDeleteUser(name string, purge, force bool) error {
	var f flags
	if s.hasShadowUtils() {
		f.addIf(purge, "-r")
		f.addIf(force, "-f")
		return s.run("userdel", name, f...)
	}

	// deluser does not look for logins, so it needs no force.
	f.addIf(purge, "--remove-home")
	return s.runBusyBox("deluser", name, f...)
}

// SetUID changes a user's number. With nonUnique, another user may have it too.
func (s System) SetUID(name, uid string, nonUnique bool) error {
	return s.setID(name, field{passwd.Users, idField, "usermod", "-u"}, uid, nonUnique)
}

// SetPrimaryGroup changes a user's primary group, given its name or number.
func (s System) SetPrimaryGroup(name, group string) error {
	primary, err := s.primaryGroup(group)
	if err != nil {
		return err
	}
	return s.set(name, field{passwd.Users, gidField, "usermod", "-g"}, strconv.Itoa(primary.GID))
}

// primaryGroup is FindGroup for one that must exist.
func (s System) primaryGroup(nameOrID string) (*Group, error) {
	group, err := s.FindGroup(nameOrID)
	if err == nil && group == nil {
		return nil, refusef("group '%s' does not exist", nameOrID)
	}
	return group, err
}

// SetGecos changes a user's comment field.
func (s System) SetGecos(name string, gecos Gecos) error {
	if err := gecos.Check(); err != nil {
		return err
	}
	return s.set(name, field{passwd.Users, gecosField, "usermod", "-c"}, gecos.String())
}

// SetHome changes where a user's home is, and with move takes the files along.
func (s System) SetHome(name, home string, move bool) error {
	f := field{passwd.Users, homeField, "usermod", "-d"}
	if move {
		if !s.hasShadowUtils() {
			return errNeedsShadowUtils("moving a home")
		}
		f.flag = "-md"
	}
	return s.set(name, f, home)
}

// SetShell changes a user's shell.
func (s System) SetShell(name, shell string) error {
	return s.set(name, field{passwd.Users, shellField, "usermod", "-s"}, shell)
}

// Rename changes a user's name.
func (s System) Rename(name, newName string) error {
	if !s.hasShadowUtils() {
		return errNeedsShadowUtils("renaming a user")
	}
	holder, err := s.User(newName)
	if err != nil {
		return err
	}
	if holder != nil {
		return fmt.Errorf("user '%s' already exists", newName)
	}

	if err := s.run("usermod", name, "-l", newName); err != nil {
		return err
	}
	return s.confirmAdded(passwd.Users, newName)
}
