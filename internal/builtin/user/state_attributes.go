package user

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/brinemesh/brine/internal/host/accounts"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
)

const missingHome = "homeDoesNotExist"

// attributeSteps returns the changes to a user's entry, home and groups.
func (w *wish) attributeSteps(user *accounts.User) (steps []step, err error) {
	system, name, wanted := w.system, user.Name, w.user
	add := func(key, shown string, apply func() error) { steps = append(steps, step{key, value.Str(shown), apply}) }
	if wanted.UID != "" && wanted.UID != strconv.Itoa(user.UID) {
		if !w.Bool("allow_uid_change") {
			return nil, errGuarded("uid", user.UID, wanted.UID)
		}
		add("uid", wanted.UID, func() error { return system.SetUID(name, wanted.UID, wanted.NonUnique) })
	}
	oldPrimary, primary, err := w.primaryGroups(user)
	if err != nil {
		return nil, err
	}
	if primary.GID != user.GID {
		if !w.Bool("allow_gid_change") {
			return nil, errGuarded("gid", user.GID, primary.Name)
		}
		add("gid", primary.Name, func() error { return system.SetPrimaryGroup(name, primary.Name) })
	}
	home := cmp.Or(wanted.Home, user.Home)
	if home != user.Home {
		add("home", home, func() error { return system.SetHome(name, home, false) })
	}
	if wanted.MakeHome && home != "" && !fileops.Exists(home) {
		add(missingHome, home, w.makeHome)
	}
	if wanted.Shell != "" && wanted.Shell != user.Shell {
		add("shell", wanted.Shell, func() error { return system.SetShell(name, wanted.Shell) })
	}
	gecos := user.Gecos
	for i, key := range accounts.GecosKeys {
		if w.Has(key) && gecos[i] != wanted.Gecos[i] {
			gecos[i] = wanted.Gecos[i]
			soFar := gecos
			add(key, gecos[i], func() error { return system.SetGecos(name, soFar) })
		}
	}

	current := user.Groups
	if !slices.Contains(oldPrimary.Members, name) {
		current = accounts.Without(current, oldPrimary.Name)
	}
	join := accounts.Without(accounts.Without(wanted.Groups, primary.Name), current...)
	var leave []string
	if w.Bool("remove_groups") && (w.Has("groups") || len(wanted.Groups) > 0) {
		leave = accounts.Without(accounts.Without(current, primary.Name, name), wanted.Groups...)
	}
	if len(join)+len(leave) > 0 {
		steps = append(steps, step{"groups", value.StrList(wanted.Groups), func() error { return system.Join(name, join, leave) }})
	}
	return steps, nil
}

func errGuarded(id string, from int, to string) error {
	return fmt.Errorf("changing the %s from %d to %s needs allow_%[1]s_change, as files keep their old owner", id, from, to)
}

// primaryGroups returns the user's primary group as it is, and as it should be.
func (w *wish) primaryGroups(user *accounts.User) (current, wanted *accounts.Group, err error) {
	if current, err = w.system.FindGroup(strconv.Itoa(user.GID)); err != nil {
		return nil, nil, err
	}
	current = cmp.Or(current, &accounts.Group{GID: user.GID})
	switch gid := w.user.GID; {
	case gid == "" && w.user.OwnGroup:
		wanted, err = w.system.Group(user.Name)
	case gid != "" && gid != strconv.Itoa(user.GID):
		if wanted, err = w.system.FindGroup(gid); wanted == nil && w.Test { // an earlier state may add it
			wanted = &accounts.Group{Name: gid, GID: -1}
		} else if wanted == nil && err == nil {
			err = fmt.Errorf("group '%s' does not exist", gid)
		}
	}
	return current, cmp.Or(wanted, current), err
}

func (w *wish) makeHome() error {
	user, err := w.system.ExistingUser(w.user.Name)
	if err != nil {
		return err
	}
	return fileops.MakeHome(user.Home, fileops.OwnedBy(user.UID, user.GID, 0o755))
}
