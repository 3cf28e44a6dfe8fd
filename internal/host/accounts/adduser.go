package accounts

import (
	"cmp"
	"slices"
	"strings"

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

// Check returns an *InvalidError for a user whom passwd cannot hold.
func (u NewUser) Check() error {
	return cmp.Or(CheckName(u.Name), u.Gecos.Check(), CheckField("home", u.Home), CheckField("shell", u.Shell))
}

// AddUser adds a user.
func (s System) AddUser(u NewUser) error {
	if err := u.Check(); err != nil {
		return err
	}
	u, err := s.resolveGroups(u)
	if err != nil {
		return err
	}

	add := s.addWithBusyBox
	if s.hasShadowUtils() {
		add = s.addWithUseradd
	}
	if err := add(u); err != nil {
		return err
	}
	return s.confirmAdded(passwd.Users, u.Name)
}

// resolveGroups checks that the user's groups exist, and settles which is the primary one.
func (s System) resolveGroups(u NewUser) (NewUser, error) {
	for _, name := range u.Groups {
		if _, err := s.ExistingGroup(name); err != nil {
			return u, err
		}
	}

	// The tools would fail to add a group with the user's name if there is one.
	if u.GID == "" && (u.OwnGroup || slices.Contains(u.Groups, u.Name)) {
		own, err := s.Group(u.Name)
		if err != nil {
			return u, err
		}
		if own != nil {
			u.GID = own.Name
		}
	}

	// Salt lists a user among the members of the primary group only if there are other groups too.
	if len(u.Groups) == 1 && u.GID != "" {
		primary, err := s.primaryGroup(u.GID)
		if err != nil {
			return u, err
		}
		if primary.Name == u.Groups[0] {
			u.Groups = nil
		}
	}
	return u, nil
}

func (s System) addWithUseradd(u NewUser) error {
	var f flags
	f.addText("-u", u.UID)
	f.addText("-s", u.Shell)
	f.addText("-g", u.GID)
	f.addText("-G", strings.Join(u.Groups, ","))
	f.addText("-d", u.Home)
	f.addText("-c", u.Gecos.String())

	f.addIf(u.OwnGroup && u.GID == "", "-U")
	f.addIf(u.NoOwnGroup, "-N")
	f.addIf(u.MakeHome, "-m")
	f.addIf(!u.MakeHome, "-M")
	f.addIf(u.NoLogInit, "-l")
	f.addIf(u.NonUnique && u.UID != "", "-o")
	f.addIf(u.System, "-r")
	return s.run("useradd", u.Name, f...)
}

func (s System) addWithBusyBox(u NewUser) error {
	switch {
	case u.NonUnique:
		return errNeedsShadowUtils("unique=False")
	case u.GID == "" && u.NoOwnGroup:
		u.GID = "users"
	case u.GID == "" && u.OwnGroup && u.System: // adduser would choose nogroup
		if err := s.AddGroup(NewGroup{Name: u.Name, System: true}); err != nil {
			return err
		}
		u.GID = u.Name
	}

	var f flags
	f.addText("-u", u.UID)
	f.addText("-s", u.Shell)
	if u.GID != "" {
		primary, err := s.primaryGroup(u.GID)
		if err != nil {
			return err
		}
		f.addText("-G", primary.Name)
	}
	f.addText("-h", u.Home)
	f.addIf(!u.MakeHome, "-H")
	f.addIf(u.System, "-S")

	// -D asks for no password. adduser takes no further groups.
	if err := s.runBusyBox("adduser", u.Name, append(f, "-D", "-g", u.Gecos.String())...); err != nil {
		return err
	}
	return s.ChangeGroups(u.Name, u.Groups, nil)
}
