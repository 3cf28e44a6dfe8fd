package accounts

import (
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/host/passwd"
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
	if err := s.runAddGroup(name, gid, system, nonUnique); err != nil {
		return err
	}
	return s.confirmAdded(passwd.Groups, name)
}

func (s System) runAddGroup(name, gid string, system, nonUnique bool) error {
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
	var err error
	if hasShadowUtils() {
		err = s.run("groupdel", name)
	} else {
		err = s.runBusyBox("delgroup", name)
	}
	if err != nil {
		return err
	}
	return s.confirmRemoved(passwd.Groups, name)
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

// SetMembers replaces a group's list of members.
func (s System) SetMembers(group string, members []string) error {
	var names []string
	for _, member := range members {
		user, err := s.ExistingUser(member)
		if err != nil {
			return err
		}
		names = append(names, user.Name)
	}
	return s.set(group, field{passwd.Groups, membersField, "gpasswd", "-M"}, strings.Join(names, ","))
}

// Join adds a user to some groups, and takes the user out of others. One who only leaves need not exist.
func (s System) Join(user string, join, leave []string) error {
	for _, name := range slices.Concat(join, leave) {
		if _, err := s.ExistingGroup(name); err != nil {
			return err
		}
	}
	// A login finds its groups under the name that the account itself has.
	if len(join) > 0 {
		found, err := s.ExistingUser(user)
		if err != nil {
			return err
		}
		user = found.Name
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
		err = s.run("gpasswd", name, "-a", user)
	case hasShadowUtils():
		err = s.run("gpasswd", name, "-d", user)
	default:
		err = s.editEntry(passwd.Groups, name, func(entry []string) {
			members := Without(passwd.Members(entry), user)
			if member {
				members = append(members, user)
			}
			entry[membersField] = strings.Join(members, ",")
		})
	}
	if err != nil {
		return err
	}

	return s.confirm(passwd.Groups, name, func(entry []string) bool {
		return slices.Contains(passwd.Members(entry), user) == member
	})
}
