package accounts

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/passwd"
)

// NewUser describes a user to add. What is empty is left to the system's defaults.
type NewUser struct {
	// GID is a group's name or number.
	Name, UID, GID, Home, Shell string
	Gecos                       Gecos
	Groups                      []string
	// OwnGroup asks for a primary group with the user's name, and NoOwnGroup against one.
	OwnGroup, NoOwnGroup                   bool
	System, NonUnique, MakeHome, NoLogInit bool
}

// NewUserOf reads the arguments that user.add and user.present share.
func NewUserOf(c *function.Call) (NewUser, error) {
	u := NewUser{
		Name: c.Str("name"), UID: c.Str("uid"), GID: c.Str("gid"), Home: c.Str("home"), Shell: c.Str("shell"), Groups: SplitNames(c.Strings("groups")),
		OwnGroup: c.Bool("usergroup"), NoOwnGroup: c.Has("usergroup") && !c.Bool("usergroup"),
		System: c.Bool("system"), NonUnique: !c.Bool("unique"), MakeHome: c.Bool("createhome"), NoLogInit: c.Bool("nologinit"),
	}
	for i, key := range GecosKeys {
		u.Gecos[i] = c.Str(key)
	}
	if u.UID != "" {
		uid, err := strconv.ParseUint(u.UID, 10, 32)
		if err != nil {
			return u, function.BadArgument("uid must be a whole number, and not negative")
		}
		u.UID = strconv.FormatUint(uid, 10)
	}
	return u, cmp.Or(CheckName(u.Name), u.Gecos.Check(), CheckField("home", u.Home), CheckField("shell", u.Shell))
}

// CheckName refuses what cannot be the name of an account.
func CheckName(name string) error {
	if name == "" || name[0] == '-' || strings.Contains(name, ",") {
		return function.BadArgument("a name cannot be empty, start with a dash or hold a comma")
	}
	return CheckField("a name", name)
}

// AddUser adds a user.
func (s System) AddUser(u NewUser) error {
	if err := s.runAddUser(u); err != nil {
		return err
	}
	return s.confirmAdded(passwd.Users, u.Name)
}

func (s System) runAddUser(u NewUser) error {
	for _, name := range u.Groups {
		if _, err := s.ExistingGroup(name); err != nil {
			return err
		}
	}
	if u.GID == "" && (u.OwnGroup || slices.Contains(u.Groups, u.Name)) {
		if own, err := s.Group(u.Name); err != nil {
			return err
		} else if own != nil {
			u.GID = own.Name
		}
	}
	// Salt lists a user among the members of the primary group only if there are other groups too.
	if len(u.Groups) == 1 && u.GID != "" {
		if primary, err := s.primaryGroup(u.GID); err != nil {
			return err
		} else if primary.Name == u.Groups[0] {
			u.Groups = nil
		}
	}
	var f flags
	f.text("-u", u.UID)
	f.text("-s", u.Shell)
	if !hasShadowUtils() {
		return s.addWithBusyBox(u, f)
	}
	f.text("-g", u.GID)
	f.text("-G", strings.Join(u.Groups, ","))
	f.text("-d", u.Home)
	f.text("-c", u.Gecos.String())
	f.on(u.OwnGroup && u.GID == "", "-U")
	f.on(u.NoOwnGroup, "-N")
	f.on(u.MakeHome, "-m")
	f.on(!u.MakeHome, "-M")
	f.on(u.NoLogInit, "-l")
	f.on(u.NonUnique && u.UID != "", "-o")
	f.on(u.System, "-r")
	return s.run("useradd", u.Name, f...)
}

func (s System) addWithBusyBox(u NewUser, f flags) error {
	switch {
	case u.NonUnique:
		return errNeedsShadowUtils("unique=False")
	case u.GID == "" && u.NoOwnGroup:
		u.GID = "users"
	case u.GID == "" && u.OwnGroup && u.System: // adduser would choose nogroup
		if err := s.AddGroup(u.Name, "", true, false); err != nil {
			return err
		}
		u.GID = u.Name
	}
	if u.GID != "" {
		primary, err := s.primaryGroup(u.GID)
		if err != nil {
			return err
		}
		f.text("-G", primary.Name)
	}
	f.text("-h", u.Home)
	f.on(!u.MakeHome, "-H")
	f.on(u.System, "-S")
	if err := s.runBusyBox("adduser", u.Name, append(f, "-D", "-g", u.Gecos.String())...); err != nil {
		return err
	}
	return s.Join(u.Name, u.Groups, nil)
}

func (s System) primaryGroup(nameOrID string) (*Group, error) {
	group, err := s.FindGroup(nameOrID)
	if group == nil && err == nil {
		err = refusef("group '%s' does not exist", nameOrID)
	}
	return group, err
}

// DeleteUser removes a user, with purge the home too, and with force even one who is logged in.
func (s System) DeleteUser(name string, purge, force bool) error {
	var f flags
	var err error
	if hasShadowUtils() {
		f.on(purge, "-r")
		f.on(force, "-f")
		err = s.run("userdel", name, f...)
	} else { // deluser does not look for logins, so it needs no force
		f.on(purge, "--remove-home")
		err = s.runBusyBox("deluser", name, f...)
	}
	if err != nil {
		return err
	}
	return s.confirmRemoved(passwd.Users, name)
}

// SetUID changes a user's number. With nonUnique, another user may have it too.
func (s System) SetUID(name, uid string, nonUnique bool) error {
	return s.setID(name, field{passwd.Users, 2, "usermod", "-u"}, uid, nonUnique)
}

func (s System) setID(name string, f field, text string, nonUnique bool) error {
	id, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return function.BadArgument("an id must be a whole number, and not negative")
	}
	if nonUnique {
		f.flag = "-o" + f.flag[1:]
	} else if holder, err := f.list.LookupID(s.ctx, s.root, int(id)); err != nil {
		return err
	} else if holder != nil && holder[0] != name {
		return refusef("the id %d is already taken by %s", id, holder[0])
	}
	return s.set(name, f, strconv.FormatUint(id, 10))
}

// SetPrimaryGroup takes a group's name or number.
func (s System) SetPrimaryGroup(name, group string) error {
	primary, err := s.primaryGroup(group)
	if err != nil {
		return err
	}
	return s.set(name, field{passwd.Users, 3, "usermod", "-g"}, strconv.Itoa(primary.GID))
}

// SetGecos changes a user's comment field.
func (s System) SetGecos(name string, gecos Gecos) error {
	if err := gecos.Check(); err != nil {
		return err
	}
	return s.set(name, field{passwd.Users, 4, "usermod", "-c"}, gecos.String())
}

// SetHome changes where a user's home is, and with move takes the files along.
func (s System) SetHome(name, home string, move bool) error {
	f := field{passwd.Users, 5, "usermod", "-d"}
	if move {
		if !hasShadowUtils() {
			return errNeedsShadowUtils("moving a home")
		}
		f.flag = "-md"
	}
	return s.set(name, f, home)
}

// SetShell changes a user's shell.
func (s System) SetShell(name, shell string) error {
	return s.set(name, field{passwd.Users, 6, "usermod", "-s"}, shell)
}

// Rename changes a user's name.
func (s System) Rename(name, newName string) error {
	if !hasShadowUtils() {
		return errNeedsShadowUtils("renaming a user")
	}
	if err := function.CheckWords("new_name", newName); err != nil {
		return err
	}
	holder, err := s.User(newName)
	if holder != nil || err != nil {
		return cmp.Or(err, fmt.Errorf("user '%s' already exists", newName))
	}

	if err := s.run("usermod", name, "-l", newName); err != nil {
		return err
	}
	return s.confirmAdded(passwd.Users, newName)
}
