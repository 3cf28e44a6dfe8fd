package accounts

import (
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/passwd"
)

const (
	gidField     = 3 // of a user
	membersField = 3 // of a group
)

// AddGroup adds a group. An empty gid leaves the number to the system.
func (s System) AddGroup(name, gid string, system, nonUnique bool) error {
	if err := CheckName(name); err != nil {
		return err
	}
	var f flags
	f.text("-g", gid)
	if hasShadowUtils() {
		f.on(system, "-r")
		f.on(nonUnique && gid != "", "-o")
		return s.run("groupadd", name, f...)
	} else if nonUnique {
		return errNeedsShadowUtils("non_unique")
	}
	f.on(system, "-S")
	return s.runBusyBox("addgroup", name, f...)
}

// DeleteGroup removes a group.
func (s System) DeleteGroup(name string) error {
	if hasShadowUtils() {
		return s.run("groupdel", name)
	}
	return s.runBusyBox("delgroup", name)
}

// SetGID changes a group's number, also for the users whose primary group it is.
func (s System) SetGID(group *Group, gid string, nonUnique bool) error {
	if err := s.setID(group.Name, field{passwd.Groups, 2, "groupmod", "-g"}, gid, nonUnique); err != nil || hasShadowUtils() {
		return err
	}
	return s.editEntries(passwd.Users, func(user []string) {
		if user[gidField] == strconv.Itoa(group.GID) {
			user[gidField] = gid
		}
	})
}

// checkUsers fails unless all the users exist.
func (s System) checkUsers(names []string) error {
	for _, name := range names {
		if _, err := s.ExistingUser(name); err != nil {
			return err
		}
	}
	return nil
}

// SetMembers replaces a group's list of members.
func (s System) SetMembers(group string, members []string) error {
	if err := s.checkUsers(members); err != nil {
		return err
	}
	return s.set(group, field{passwd.Groups, membersField, "gpasswd", "-M"}, strings.Join(members, ","))
}

// Join adds a user to some groups, and takes the user out of others.
func (s System) Join(user string, join, leave []string) error {
	for _, name := range slices.Concat(join, leave) {
		if _, err := s.ExistingGroup(name); err != nil {
			return err
		}
	}
	if len(join) > 0 {
		if _, err := s.ExistingUser(user); err != nil {
			return err
		}
	}
	for i, group := range slices.Concat(join, leave) {
		if err := s.setMember(group, user, i < len(join)); err != nil {
			return err
		}
	}
	return nil
}

func (s System) setMember(name, user string, member bool) error {
	group, err := s.ExistingGroup(name)
	switch {
	case err != nil || slices.Contains(group.Members, user) == member:
		return err
	case hasShadowUtils() && member:
		return s.run("gpasswd", name, "-a", user)
	case hasShadowUtils():
		return s.run("gpasswd", name, "-d", user)
	}
	return s.editEntry(passwd.Groups, name, func(entry []string) {
		members := Without(passwd.Members(entry), user)
		if member {
			members = append(members, user)
		}
		entry[membersField] = strings.Join(members, ",")
	})
}
