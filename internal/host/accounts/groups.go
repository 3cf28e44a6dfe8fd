package accounts

import (
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/host/passwd"
)

// NewGroup describes a group to add.
type NewGroup struct {
	// An empty GID leaves the number to the system.
	Name, GID         string
	System, NonUnique bool
}

// AddGroup adds a group.
func (s System) AddGroup(g NewGroup) error {
	if err := CheckName(g.Name); err != nil {
		return err
	}
	if err := s.runAddGroup(g); err != nil {
		return err
	}
	return s.confirmAdded(passwd.Groups, g.Name)
}

func (s System) runAddGroup(g NewGroup) error {
	var f flags
	f.addText("-g", g.GID)
	if s.hasShadowUtils() {
		f.addIf(g.System, "-r")
		f.addIf(g.NonUnique && g.GID != "", "-o")
		return s.run("groupadd", g.Name, f...)
	}

	if g.NonUnique {
		return errNeedsShadowUtils("non_unique")
	}
	f.addIf(g.System, "-S")
	return s.runBusyBox("addgroup", g.Name, f...)
}

// DeleteGroup removes a group.
func (s System) DeleteGroup(name string) error {
	var err error
	if s.hasShadowUtils() {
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
	if err := s.setID(group.Name, field{passwd.Groups, idField, "groupmod", "-g"}, gid, nonUnique); err != nil {
		return err
	}
	if s.hasShadowUtils() {
		return nil // groupmod has seen to the users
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

// ChangeGroups adds a user to some groups, and takes the user out of others. One who only leaves need not exist.
func (s System) ChangeGroups(user string, join, leave []string) error {
	groups := slices.Concat(join, leave)
	for _, name := range groups {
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

	for i, group := range groups {
		if err := s.setMember(group, user, i < len(join)); err != nil {
			return err
		}
	}
	return nil
}

func (s System) setMember(name, user string, member bool) error {
	group, err := s.ExistingGroup(name)
	if err != nil {
		return err
	}
	if slices.Contains(group.Members, user) == member {
		return nil
	}

	if err := s.writeMember(name, user, member); err != nil {
		return err
	}
	return s.confirm(passwd.Groups, name, func(entry []string) bool {
		return slices.Contains(passwd.Members(entry), user) == member
	})
}

func (s System) writeMember(group, user string, member bool) error {
	if s.hasShadowUtils() {
		if member {
			return s.run("gpasswd", group, "-a", user)
		}
		return s.run("gpasswd", group, "-d", user)
	}

	return s.editEntry(passwd.Groups, group, func(entry []string) {
		members := Without(passwd.Members(entry), user)
		if member {
			members = append(members, user)
		}
		entry[membersField] = strings.Join(members, ",")
	})
}
